"""The fits to the first n rows, for many n, from one factor."""

from collections.abc import Sequence

from torch import Tensor

from krbench._solvers import rank
from krbench._solvers.leave_out import left_out_mse
from krbench._solvers.panels import Lower
from krbench._solvers.problem import KernelFunction, Problem
from krbench.estimators._gp.intercept import solve_with_intercept
from krbench.estimators._gp.process import Process


class Prefixes:
    """`matrix` is K, and is overwritten. `sizes` keeps those at which K + shift·I has a factor."""

    def __init__(
        self, matrix: Lower, shift: float, sizes: Sequence[int], rows: Problem, semidefinite: bool
    ) -> None:
        self._shift, self._rows = shift, rows
        diagonal, factor = matrix.diagonal(), matrix.factor_(shift)
        self.sizes = [n for n in sizes if n <= factor.n]
        if self.sizes:
            self._factor = factor = factor.leading(self.sizes[-1])
            self.imprecise_from = rank.imprecise_from(
                factor, self.sizes, diagonal, shift, semidefinite
            )
            self._solution = solve_with_intercept(factor, rows.targets, self.sizes)

    def left_out_mse(self) -> Tensor:
        """For each size and output. It uses up the factor."""
        weights, _, border, _ = self._solution
        inverse = vars(self).pop("_factor").invert_()
        return left_out_mse(inverse, self.sizes, weights, self._rows.groups, border)

    def process(self, n: int, kernel: KernelFunction) -> Process:
        (weights, intercepts, border, fit), index = self._solution, self.sizes.index(n)
        own = weights[:n, index], intercepts[index], border[:n, index], fit[index]
        x, groups = self._rows.x[:n], self._rows.groups
        groups = None if groups is None else groups[:n]
        return Process(kernel, x, self._shift, *(part.clone() for part in own), groups)
