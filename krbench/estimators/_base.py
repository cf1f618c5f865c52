"""The contract that every estimator meets: say which linear system it solves."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from torch import Tensor

from krbench._base.component import Component
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench._solvers.problem import Cell, Fit, Problem, Shape, System
from krbench._solvers.solve import Schedule, schedule, shifted, solve
from krbench.kernels._bound import BoundKernel


@dataclass(frozen=True)
class Context:
    """The kernel and the training set that an estimator works with."""

    kernel: BoundKernel
    seed: int
    trial: int
    fold: int = 0

    def inputs(self, n: int) -> Tensor:
        """The first n training inputs, or the whole pool if it is smaller."""
        source = self.kernel.source
        rows = source.train(self.seed, self.trial, min(n, source.pool or n), self.fold)
        return self.kernel.tensor(rows.x)

    def generator(self, purpose: str) -> np.random.Generator:
        """Draws that every training set of the trial shares."""
        return generator(self.seed, self.trial, purpose)


@dataclass(frozen=True, eq=False)
class Estimator(Component, ABC):
    _prefix: ClassVar[str] = "estimator."
    _takes_ridge: ClassVar[bool] = True

    @abstractmethod
    def _systems(self, context: Context) -> dict[int, System]:
        """Each system, under the least n that it serves. Costly parts are built on first use."""

    def _resolve(self, kernel: BoundKernel) -> Self:
        """Replace `auto` with its value, and refuse a kernel that does not suit."""
        return self

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        """Columns that hold for a whole trial, and what the user should know of them."""
        return {}, []

    def _system_at(self, context: Context, n: int) -> System:
        return next(self._assign(context, [Cell(n, 0.0)]))[0]

    def _fit(self, context: Context, problem: Problem, cells: Collection[Cell]) -> Iterator[Fit]:
        for system, served in self._assign(context, cells):
            yield from solve(system, problem, served)

    def _schedules(
        self, context: Context, shape: Shape, cells: Collection[Cell], memory: float
    ) -> list[Schedule]:
        return [
            schedule(system, shifted(system, served), shape, memory)
            for system, served in self._assign(context, cells)
        ]

    def _assign(
        self, context: Context, cells: Collection[Cell]
    ) -> Iterator[tuple[System, list[Cell]]]:
        for least, system in sorted(self._systems(context).items(), reverse=True):
            if served := [cell for cell in cells if cell.n >= least]:
                yield system, served
            cells = [cell for cell in cells if cell.n < least]
