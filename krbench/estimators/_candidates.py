"""The leave-one-out errors of `tuned`'s candidates, each worked out when it is first asked for."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from krbench._solvers.panels import Lower, panel_width
from krbench._solvers.problem import Problem
from krbench.estimators._chosen import Choice, mean_diagonal, median
from krbench.estimators._gp.prefixes import Prefixes
from krbench.estimators._gp.process import gram
from krbench.estimators._training import Context
from krbench.kernels._bound import BoundKernel
from krbench.kernels._distances import spacing
from krbench.kernels._stationary import MEDIAN_ROWS

UNSCORED = sys.float_info.max  # the error of a fit that has nothing to leave out


class Candidate(NamedTuple):
    lengthscale: float  # in medians
    shift: float  # in mean diagonals


class Candidates:
    """One factor scores a candidate at its size and at all smaller ones, so ask from the top."""

    def __init__(
        self, context: Context, problem: Problem, sizes: Iterable[int], rescales: bool
    ) -> None:
        self._base, self._problem, self._sizes = context.kernel, problem, sorted(sizes)
        self._norm: int = getattr(context.kernel.spec, "_norm", 2)
        self._rescales, self._diagonal = rescales, mean_diagonal(context)
        self._median = median(context.source.reference(MEDIAN_ROWS), self._norm) if rescales else 1
        self._kernels: dict[float, BoundKernel] = {}
        self._errors: dict[tuple[Candidate, int], float] = {}
        self._kept: tuple[BoundKernel, Lower] | None = None
        self.indefinite_from = math.inf  # the least size at which some candidate had no factor

    def kernel(self, candidate: Candidate) -> BoundKernel:
        lengthscale = candidate.lengthscale * self._median
        if self._rescales and lengthscale not in self._kernels:
            self._kernels[lengthscale] = self._base.with_lengthscale(lengthscale)
        return self._kernels.get(lengthscale, self._base)

    def spacing(self, n: int) -> float:
        return spacing(self._problem.x[:n], self._norm) / self._median

    def error(self, candidate: Candidate, n: int) -> float:
        """It is infinite where the shifted matrix has no factor."""
        if (candidate, n) not in self._errors:
            sizes = [size for size in self._sizes if size <= n]
            errors = self._prefixes(candidate, sizes).left_out_mse()
            for size in sizes:
                if size not in errors:
                    self.indefinite_from = min(self.indefinite_from, size)
                    self._errors[candidate, size] = math.inf
                else:
                    error = errors[size] if errors[size] < UNSCORED else UNSCORED
                    self._errors.setdefault((candidate, size), error)
        return self._errors[candidate, n]

    def solved(self, candidate: Candidate, sizes: list[int]) -> dict[int, Choice]:
        """At those of the ascending sizes that have a fit."""
        kernel, fits = self.kernel(candidate), self._prefixes(candidate, sizes)
        doubt = fits.imprecise_from(kernel.semidefinite)
        columns: dict[str, object] = {"route": "prefix"}
        if self._rescales:
            columns["chosen_lengthscale"] = candidate.lengthscale * self._median
        return {
            n: Choice(fits.process(n, kernel), columns | {"imprecise": n >= doubt})
            for n in fits.sizes
        }

    def _prefixes(self, candidate: Candidate, sizes: list[int]) -> Prefixes:
        """The last kernel matrix is kept, for the next shift."""
        kernel, n = self.kernel(candidate), sizes[-1]
        if self._kept is None or self._kept[0] is not kernel or self._kept[1].n < n:
            self._kept = None
            self._kept = kernel, gram(kernel, self._problem.x[:n])
        kept = self._kept[1]
        matrix = kept.leading(n).copy(panel_width(kept.n))
        return Prefixes(matrix, candidate.shift * self._diagonal, sizes, self._problem)
