"""Regression with the kernel's high-dimensional linearization."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._solvers.problem import Cell, Cost, Features, Fit, Problem, Shape, System
from krbench._solvers.rank import EPS
from krbench._solvers.solve import solve
from krbench.estimators._base import Context
from krbench.estimators._exact import exact_system
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels._bound import BoundKernel

_ERROR_ROWS = 500
_CHECK_ROWS, _CHECK_TEST_ROWS = 1000, 200
_WIDE_GAP = 0.04  # a fifth, in root mean squares
_STRAYS = Note(
    "The linearization is far from the kernel on this data: the mean squared gap between their "
    f"predictions is above {_WIDE_GAP:.0%} of the kernel's own error. These curves describe K_lin, "
    "not K. Run estimator=krr beside it to see how they differ.",
    warning=True,
)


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
        self.input_weight = terms.beta / self.d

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
    _needs_features: ClassVar[bool] = True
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
        indefinite, gamma = features.signs is not None, float(self.gamma)
        return {1: System(features.kernel, not indefinite, features, gamma, indefinite=indefinite)}

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        """Every fit carries the warning, so that any of them brings it along when it is reused."""
        sizes, d = sorted({cell.n for cell in cells}), problem.shape.d
        telling = set() if context.resample else {min(sizes, key=lambda n: abs(n - d)), sizes[-1]}
        checked = (min(cell for cell in cells if cell.n == n) for n in sorted(telling))
        notes = (_STRAYS,) * any(self._strays(context, problem, cell) for cell in checked)
        for fit in super()._fits(context, problem, cells):
            yield replace(fit, notes=(*fit.notes, *notes))

    def _strays(self, context: Context, problem: Problem, asked: Cell) -> bool:
        """Whether the two predictors differ by much of the exact one's error, as GCV gives it."""
        n = min(asked.n, _CHECK_ROWS)
        cell = Cell(n, asked.shift * n / asked.n)  # the same λ
        y, x_test = problem.targets[:n, : problem.outputs], problem.x_test[:_CHECK_TEST_ROWS]
        small = Problem(problem.x[:n], y, x_test, centred=problem.centred)
        [fit] = solve(self._system_at(context, n), small, [cell])
        scored = replace(small, wants=frozenset({"gcv_mse"}))
        [exact] = solve(exact_system(context.kernel), scored, [cell])
        gaps = fit.predictions - exact.predictions
        error = (
            exact.columns["gcv_mse"] + EPS * small.labels.at(n).square().sum().item()
        )  # which may be rounding
        return bool((gaps**2).sum(1).mean() > _WIDE_GAP * error)

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        """With room to compare K_lin with K, which does not depend on n."""
        cost = super()._cost(context, shape, sets, memory)
        rows = min(_ERROR_ROWS, context.source.pool or _ERROR_ROWS)
        n = min(sets[0][-1].n, _CHECK_ROWS)
        fitting = cost.bytes + 8 * n * (4 * n + 3 * shape.d)
        return replace(cost, bytes=max(fitting, 8 * rows * 6 * (rows + shape.d)))

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        x, terms = context.inputs(_ERROR_ROWS), context.kernel.linearization
        exact = context.kernel(x, x)
        difference = exact - LinearizedFeatures(context.kernel).kernel(x, x)
        difference.diagonal().sub_(float(self.gamma))
        gap, size = (torch.linalg.eigvalsh(matrix).abs().max() for matrix in (difference, exact))
        columns = {
            "alpha": terms.alpha,
            "beta": terms.beta,
            "gamma": float(self.gamma),
            "linearization_error": (gap / size).item(),
        }
        return columns, []
