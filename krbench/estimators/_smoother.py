"""Estimators whose predictions are linear in y. Each only says which system it solves."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from krbench._base.device import free_bytes
from krbench._solvers.batch import Batch, Sets, batch_cost, batches, solve_batch
from krbench._solvers.plan import Schedule, refusals, schedule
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

    def _batched_fits(
        self, context: Context, shape: Shape, sets: Sets, problem: Callable[[int, int], Problem]
    ) -> Iterator[tuple[int, Problem, Fit]]:
        """Fits for some cells of all the sets at once. `problem` gives a set's first n rows."""
        for system, batch in self._batches(context, shape, sets, free_bytes(shape.device)):
            problems = {index: problem(index, cells[-1].n) for index, cells in batch.items()}
            for index, fit in solve_batch(system, problems, batch):
                yield index, problems[index], fit

    def _batches(
        self, context: Context, shape: Shape, sets: Sets, memory: float
    ) -> list[tuple[System, Batch]]:
        """Only the kernel itself is the same for every set. It serves the least sizes, if any."""
        system, *others = sorted(self._systems(context).items())
        own = [[cell for cell in cells if not others or cell.n < others[0][0]] for cells in sets]
        return [(system[1], batch) for batch in batches(system[1], own, shape, memory)]

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        batched = [batch for _, batch in self._batches(context, shape, sets, memory)]
        taken = {index: set(cells) for batch in batched for index, cells in batch.items()}
        left = Counter(frozenset(cells) - taken.get(i, set()) for i, cells in enumerate(sets))
        schedules = [
            each
            for cells, count in left.items()
            for system, served in self._assign(context, cells)
            for each in [schedule(system, shifted(system, served), shape, memory)] * count
        ]
        by_route = defaultdict(list)
        for step in (step for each in schedules for step in each.steps):
            by_route[step.route.name].append(step)
        plan = tuple(f"{name}: {steps[0].route.summary(steps)}" for name, steps in by_route.items())
        if taken:
            fits, n = sum(map(len, taken.values())), max(map(max, taken.values())).n
            plan += (f"batch: {fits:,} fits of {len(taken):,} training sets, up to n = {n:,}",)
        remedy = "For more rows, use estimator=nystrom or estimator=linearized."
        if "features" in by_route:
            remedy = "Or use fewer features or centres."
        largest = sets[0][-1].n
        least_shift = min(cell for cell in sets[0] if cell.n == largest)
        if why := refusals(self._system_at(context, largest), least_shift, shape, direct=False):
            remedy += f" Past memory, {why}"
        costs: list[Schedule | Cost] = [*schedules, *(batch_cost(each, shape) for each in batched)]
        flops, need = sum(each.flops for each in costs), max(each.bytes for each in costs)
        return Cost(flops, need, plan, remedy)

    def _assign(
        self, context: Context, cells: Collection[Cell]
    ) -> Iterator[tuple[System, list[Cell]]]:
        for least, system in sorted(self._systems(context).items(), reverse=True):
            if served := [cell for cell in cells if cell.n >= least]:
                yield system, served
            cells = [cell for cell in cells if cell.n < least]
