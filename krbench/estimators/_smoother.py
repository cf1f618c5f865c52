"""Estimators whose predictions are linear in y. Each only says which system it solves."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from krbench._solvers.plan import refusals, schedule
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape, System
from krbench._solvers.solve import shifted, solve
from krbench.estimators._base import Context
from krbench.estimators._kernel_model import KernelModel


@dataclass(frozen=True, eq=False)
class LinearSmoother(KernelModel):
    """Its test predictions are Sy, so its bias and its variance over the noise are exact."""

    _axes: ClassVar[tuple[str, ...]] = ("ridge", "ridge_decay")
    _off_axis = 0.0
    _gives = frozenset(
        {"noise_gain", "loo_mse", "gcv_mse", "dof", "system", "forecast", "variance_bound"}
    )

    @abstractmethod
    def _systems(self, context: Context) -> dict[int, System]:
        """Each system, under the least n that it serves. Costly parts are built on first use."""

    def _system_at(self, context: Context, n: int) -> System:
        return next(self._assign(context, [Cell(n, 0.0)]))[0]

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        for system, served in self._assign(context, cells):
            yield from solve(system, problem, served)

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        schedules = [
            schedule(system, shifted(system, served), shape, memory)
            for cells in sets
            for system, served in self._assign(context, cells)
        ]
        by_route = defaultdict(list)
        for step in (step for each in schedules for step in each.steps):
            by_route[step.route.name].append(step)
        plan = tuple(f"{name}: {steps[0].route.summary(steps)}" for name, steps in by_route.items())
        remedy = "For more rows, use estimator=nystrom or estimator=linearized."
        if "features" in by_route:
            remedy = "Or use fewer features or centres."
        largest = sets[0][-1].n
        least_shift = min(cell for cell in sets[0] if cell.n == largest)
        if why := refusals(self._system_at(context, largest), least_shift, shape, direct=False):
            remedy += f" Past memory, {why}"
        flops, need = sum(each.flops for each in schedules), max(each.bytes for each in schedules)
        return Cost(flops, need, plan, remedy)

    def _assign(
        self, context: Context, cells: Collection[Cell]
    ) -> Iterator[tuple[System, list[Cell]]]:
        for least, system in sorted(self._systems(context).items(), reverse=True):
            if served := [cell for cell in cells if cell.n >= least]:
                yield system, served
            cells = [cell for cell in cells if cell.n < least]
