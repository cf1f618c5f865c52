"""The contract that every estimator meets: fit some cells, and say what that costs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from krbench._base.component import Component
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench.data._base import Source
from krbench.kernels._bound import BoundKernel


@dataclass(frozen=True)
class Context:
    """The kernel and the training set that an estimator works with."""

    kernel: BoundKernel
    seed: int
    trial: int
    fold: int = 0

    @property
    def source(self) -> Source:
        return self.kernel.source

    def inputs(self, n: int) -> Tensor:
        """The first n training inputs, or the whole pool if it is smaller."""
        source = self.source
        rows = source.train(self.seed, self.trial, min(n, source.pool or n), self.fold)
        return self.kernel.tensor(rows.x)

    def generator(self, purpose: str) -> np.random.Generator:
        """Draws that every training set of the trial shares."""
        return generator(self.seed, self.trial, purpose)


@dataclass(frozen=True, eq=False)
class Estimator(Component, ABC):
    _prefix: ClassVar[str] = "estimator."
    # The axes of the grid that it uses besides n, and what its rows hold for the others.
    _axes: ClassVar[tuple[str, ...]] = ()
    _off_axis: ClassVar[float | None] = None
    # What extras may ask of it. An extra that needs anything else is left empty.
    _gives: ClassVar[frozenset[str]] = frozenset()
    # Without it, the `kernel` column is "none" and the kernel is in no id.
    _uses_kernel: ClassVar[bool] = True
    # Whether it reads the inputs themselves, which a precomputed kernel does not have.
    _needs_features: ClassVar[bool] = False
    # Whether its cells share one computation, so that they cannot be timed one by one.
    _shares_work: ClassVar[bool] = False

    @abstractmethod
    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        """A fit for each cell, to the problem's first `cell.n` rows, in any order."""

    @abstractmethod
    def _cost(
        self, context: Context, shape: Shape, folds: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        """Of one trial, which fits the cells of each fold in turn, with `memory` bytes free."""

    def _resolve(self, kernel: BoundKernel) -> Self:
        """Replace `auto` with its value, and refuse a kernel that does not suit."""
        return self

    def _kernel_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The kernel's settings, less those that the estimator chooses itself."""
        return settings

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        """Columns that hold for a whole trial, and what the user should know of them."""
        return {}, []


def failed(estimator: Estimator, problem: Problem, cell: Cell, cause: str) -> Fit:
    predictions = np.full((len(problem.x_test), problem.targets.shape[1]), np.nan)
    text = f"estimator={estimator.name} failed in some fits, whose rows are empty: {cause}"
    return Fit(cell, predictions, status="failed", notes=(Note(text, warning=True),))
