"""Regression on the span of a few training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from krbench._base import checks
from krbench._solvers.eigh import check_size
from krbench._solvers.problem import Cell, Cost, Features, Shape, System
from krbench._solvers.rank import cutoff
from krbench.estimators._base import Context
from krbench.estimators._exact import exact_system
from krbench.estimators._smoother import LinearSmoother


class _NystromFeatures(Features):
    whitened = True

    def __init__(self, context: Context, count: int) -> None:
        self._context, self.rows = context, count
        self.count, self.row_flops = count, count * (2.5 * context.kernel.source.d + 350)
        self.held = count * (count + context.kernel.source.d)

    @cached_property
    def _centers(self) -> Tensor:
        return self._context.inputs(self.count)

    @cached_property
    def _spectrum(self) -> tuple[Tensor, Tensor]:
        """The kept eigenvalues of k(C, C), and the map that whitens k(x, C)."""
        values, vectors = torch.linalg.eigh(self(self._centers))
        kept = values.abs() > cutoff(self.count, values.abs().max().item())
        return values[kept], vectors[:, kept] / values[kept].abs().sqrt()

    def __call__(self, x: Tensor) -> Tensor:
        return self._context.kernel(x, self._centers)

    def mix(self, phi: Tensor) -> Tensor:
        return phi @ self._spectrum[1]

    @cached_property
    def signs(self) -> Tensor | None:  # type: ignore[override]
        values = self._spectrum[0]
        return values.sign() if (values < 0).any() else None

    @cached_property
    def truncated(self) -> bool:  # type: ignore[override]
        return len(self._spectrum[0]) < self.count


@dataclass(frozen=True)
class Nystrom(LinearSmoother):
    """Ridge regression with k(X, C) k(C, C)⁺ k(C, X) in place of K.

    The centres C are the first `centers` rows of the training set. Up to that size every row is
    a centre, and the fit is the exact one.
    """

    name = "nystrom"
    centers: int = 500

    def __post_init__(self) -> None:
        self._check("centers", checks.integer, most=1_000_000)

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        if sets[0][-1].n > self.centers:
            check_size("estimator.centers", self.centers, context.kernel.device)
        return super()._cost(context, shape, sets, memory)

    def _systems(self, context: Context) -> dict[int, System]:
        features = _NystromFeatures(context, self.centers)
        exact = exact_system(context.kernel)
        reduced = System(features.kernel, exact.semidefinite, features, indefinite=exact.indefinite)
        return {1: exact, self.centers + 1: reduced}
