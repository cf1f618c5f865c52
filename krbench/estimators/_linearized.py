"""Regression with the kernel's high-dimensional linearization."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._solvers.problem import Features, System
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels._bound import BoundKernel

_ERROR_ROWS = 500
_POOR_ERROR = 0.1


class LinearizedFeatures(Features):
    """K_lin − γI = βXXᵀ/d + U M Uᵀ, with U = [1, ψ, ψ²] for radial kernels and [1] otherwise."""

    def __init__(self, kernel: BoundKernel) -> None:
        self.terms = terms = kernel.linearization
        self.d = kernel.source.d
        middle = [
            [terms.alpha, terms.slope, terms.curvature / 2],
            [terms.slope, terms.curvature, 0],
            [terms.curvature / 2, 0, 0],
        ]
        size = 3 if terms.slope or terms.curvature else 1
        matrix = torch.tensor(middle, dtype=torch.float64, device=kernel.device)
        # ψ is measured in τ, or the units of x would decide which entries round away.
        units = matrix.new_tensor([(terms.tau or 1.0) ** power for power in range(size)])
        values, vectors = torch.linalg.eigh(matrix[:size, :size] * units * units[:, None])
        self._root = vectors * values.abs().sqrt() / units[:, None]
        signs = torch.cat([values.new_full((self.d,), terms.beta), values]).sign()
        self.signs = None if signs.min() >= 0 else signs
        self.count, self.row_flops = self.d + size, 150 * self.d

    def __call__(self, x: Tensor) -> Tensor:
        psi = torch.linalg.vector_norm(x, dim=1).square_() / self.d - self.terms.tau
        powers = torch.stack([torch.ones_like(psi), psi, psi**2][: len(self._root)], 1)
        return torch.cat([x, powers], 1)

    def mix(self, phi: Tensor) -> Tensor:
        scale = math.sqrt(abs(self.terms.beta) / self.d)
        return torch.cat([phi[:, : self.d] * scale, phi[:, self.d :] @ self._root], 1)


@dataclass(frozen=True)
class Linearized(LinearSmoother):
    """Ridge regression with K_lin = α11ᵀ + βXXᵀ/d + γI + T in place of K.

    `gamma` is γ, the implicit ridge: "auto" for the kernel's own, or a number in its place.
    """

    name = "linearized"
    gamma: float | str = "auto"

    def __post_init__(self) -> None:
        if not isinstance(self.gamma, str):
            self._check("gamma", checks.number)
        elif self.gamma != "auto":
            raise bad_value("estimator.gamma", self.gamma, "give a number or auto.")

    def _resolve(self, kernel: BoundKernel) -> Self:
        own = kernel.linearization.gamma
        # The last bits differ between processors, and the experiment's id must not.
        return replace(self, gamma=float(f"{own:.12g}")) if self.gamma == "auto" else self

    def _systems(self, context: Context) -> dict[int, System]:
        features = LinearizedFeatures(context.kernel)
        return {1: System(features.kernel, features.signs is None, features, float(self.gamma))}

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        x, terms = context.inputs(_ERROR_ROWS), context.kernel.linearization
        exact = context.kernel(x, x)
        difference = exact - LinearizedFeatures(context.kernel).kernel(x, x)
        difference.diagonal().sub_(float(self.gamma))
        gap, size = (torch.linalg.eigvalsh(matrix).abs().max() for matrix in (difference, exact))
        error = (gap / size).item()
        columns = {
            "alpha": terms.alpha,
            "beta": terms.beta,
            "gamma": float(self.gamma),
            "linearization_error": error,
        }
        text = (
            f"The linearization is far from the kernel on this data: ‖K − K_lin‖₂/‖K‖₂ is above "
            f"{_POOR_ERROR} (see linearization_error). These curves describe K_lin, not K."
        )
        return columns, [Note(text, warning=True)] if error > _POOR_ERROR else []
