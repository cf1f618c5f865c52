"""The fits to the first n rows, for many n, from one factor."""

import math
from collections.abc import Sequence

from krbench._solvers import rank
from krbench._solvers.leave_out import left_out_mse
from krbench._solvers.panels import Lower
from krbench._solvers.problem import KernelFunction, Problem
from krbench.estimators._gp.intercept import solve_with_intercept
from krbench.estimators._gp.process import Process


class Prefixes:
    """`matrix` is K, and is overwritten. `sizes` keeps those at which K + shift·I has a factor."""

    def __init__(self, matrix: Lower, shift: float, sizes: Sequence[int], rows: Problem) -> None:
        self._shift, self._rows = shift, rows
        self._diagonal, factor = matrix.diagonal(), matrix.factor_(shift)
        self.sizes = [n for n in sizes if n <= factor.n]
        if self.sizes:
            self._factor = factor.leading(self.sizes[-1])
            self._solution = solve_with_intercept(self._factor, rows.targets, self.sizes)

    def imprecise_from(self, semidefinite: bool) -> float:
        """The least size whose fit may have fewer than four digits, or infinity."""
        if not self.sizes:
            return math.inf
        entries = (self._diagonal + self._shift).cummax(0).values.tolist()
        floors = {n: rank.precise_floor(n, entries[n - 1]) for n in self.sizes}
        known = self._shift * semidefinite
        count = rank.count_clear(self._factor, self.sizes, floors.__getitem__, known)
        return [*self.sizes, math.inf][count]

    def left_out_mse(self) -> dict[int, float]:
        """At each size, summed over the outputs. It uses up the factor."""
        if not self.sizes:
            return {}
        weights, _, border, _ = self._solution
        inverse = vars(self).pop("_factor").invert_()
        errors = left_out_mse(inverse, self.sizes, weights, self._rows.groups, border)
        return dict(zip(self.sizes, errors.sum(1).tolist(), strict=True))

    def process(self, n: int, kernel: KernelFunction) -> Process:
        (weights, intercepts, border, fit), index = self._solution, self.sizes.index(n)
        own = weights[:n, index].clone(), intercepts[index], border[:n, index].clone(), fit[index]
        groups = None if self._rows.groups is None else self._rows.groups[:n]
        return Process(kernel, self._rows.x[:n], self._shift, *own, groups)
