"""Kernel ridge regression that chooses its shift and lengthscale by exact leave-one-out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Self

from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._solvers.plan import evaluation_bytes
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench._solvers.route import (
    CALL,
    CHOLESKY,
    leave_out_bytes,
    matrix_flops,
    prediction_bytes,
    prediction_flops,
    triangle_bytes,
)
from krbench.estimators import _walk
from krbench.estimators._base import Context
from krbench.estimators._candidates import UNSCORED, Candidate, Candidates
from krbench.estimators._chosen import Choice, chosen_fits, deviation_flops, reference_bytes
from krbench.estimators._guarded import failed
from krbench.estimators._kernel_model import KernelModel
from krbench.kernels._bound import BoundKernel
from krbench.kernels._stationary import Stationary

MOST_CANDIDATES = 200
# Scores this close are a tie, which the smoother candidate wins whatever the rounding.
_TIE = 1e-9
# What "auto" stands for beside a grid that is given.
_USUAL = {"lengthscales": "log:0.125:8:7", "shifts": "log:1e-7:10:9"}
_WALKED = 14  # about how many candidates a search scores on all rows


@dataclass(frozen=True)
class Tuned(KernelModel):
    """Kernel ridge regression with an intercept, tuned in each fit by exact leave-one-out.

    `lengthscales` are in multiples of the median distance between training rows, and `shifts`
    (nλ) in multiples of the mean of K's diagonal. With both at "auto" it searches a wide range.
    A number, a list or a grid is scored whole. Only the shift is chosen if the kernel has no
    lengthscale, or one other than "auto".
    """

    lengthscales: float | str | Sequence[float | str] = "auto"
    shifts: float | str | Sequence[float | str] = "auto"

    _gives = frozenset({"loo_mse", "deviation"})
    _chooses_lengthscale: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for name in ("lengthscales", "shifts"):
            if not isinstance(getattr(self, name), str):
                object.__setattr__(self, name, grid.items(getattr(self, name)))
            self._grid(name)

    def _grid(self, name: str) -> tuple[float, ...]:
        """From the smoothest candidate down."""
        key, given = self._prefix + name, getattr(self, name)
        values = grid.numbers(key, _USUAL[name] if given == "auto" else given, least=None)
        if not 1e-50 <= values[0] <= values[-1] <= 1e50:
            raise bad_value(key, given, "give numbers above 0, from 1e-50 to 1e50.")
        if len(values) > MOST_CANDIDATES:
            raise bad_value(key, given, f"give at most {MOST_CANDIDATES} values.")
        return values[::-1]

    def _resolve(self, kernel: BoundKernel) -> Self:
        resolved, given = replace(self), kernel.given
        free = isinstance(given, Stationary) and given.lengthscale == "auto"
        object.__setattr__(resolved, "_chooses_lengthscale", free)
        return resolved

    @property
    def _names(self) -> list[str]:
        """The settings that it uses."""
        return ["lengthscales"] * self._chooses_lengthscale + ["shifts"]

    @property
    def _searches(self) -> bool:
        return all(getattr(self, name) == "auto" for name in self._names)

    def _settings(self) -> dict[str, Any]:
        return {
            self._prefix + name: "auto" if self._searches else self._grid(name)[::-1]
            for name in self._names
        }

    def _kernel_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        chosen = {"kernel.lengthscale"} if self._chooses_lengthscale else set()
        return {key: value for key, value in settings.items() if key not in chosen}

    @property
    def _whole_grid(self) -> list[Candidate]:
        lengthscales = self._grid("lengthscales") if self._chooses_lengthscale else [1.0]
        return list(map(Candidate._make, product(lengthscales, self._grid("shifts"))))

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        by_size = {cell.n: cell for cell in cells}
        scanned = {n: _walk.scanned_rows(n, problem.groups) for n in by_size if self._searches}
        sizes = {*by_size, *scanned.values()}
        candidates = Candidates(context, problem, sizes, self._chooses_lengthscale)
        served = defaultdict(list)
        for n in sorted(by_size, reverse=True):  # whose factors serve the smaller sizes too
            best = self._walked(candidates, n, scanned[n]) if scanned else self._best(candidates, n)
            served[best].append(n)

        choices = {}
        for best, its_sizes in sorted(served.items()):
            for n, choice in candidates.solved(best, its_sizes[::-1]).items():
                choices[by_size[n]] = self._described(candidates, best, n, choice)
        del candidates
        for cell in cells:
            if cell not in choices:
                cause = "no shift makes the matrix positive definite. Raise estimator.shifts."
                yield failed(self, problem, cell, cause)
        yield from chosen_fits(problem, choices)

    def _best(self, candidates: Candidates, n: int) -> Candidate:
        best, *others = self._whole_grid
        for other in others:
            if candidates.error(best, n) * (1 - _TIE) > candidates.error(other, n):
                best = other
        return best

    def _walked(self, candidates: Candidates, n: int, scanned: int) -> Candidate:
        def error(point: _walk.Point, rows: int) -> float:
            return candidates.error(Candidate(*_walk.multiples(point)), rows)

        spacing = candidates.spacing if self._chooses_lengthscale else None
        return Candidate(*_walk.multiples(_walk.best_point(error, spacing, n, scanned)))

    def _described(self, candidates: Candidates, best: Candidate, n: int, choice: Choice) -> Choice:
        who = f"estimator={self.name} with kernel={candidates.kernel(best).spec.name}"
        columns, texts = {**choice.columns, "loo_mse": candidates.error(best, n)}, []
        if columns["loo_mse"] == UNSCORED:
            columns["loo_mse"] = math.nan
            texts.append(
                f"{who} had a single row or group in some fits, and so none to leave out. It took "
                "the smoothest candidate there."
            )
        elif not self._searches:
            for name in self._names:
                (largest, *rest), multiple = self._grid(name), getattr(best, name[:-1])
                if rest and multiple in (largest, rest[-1]):
                    end = "largest" if multiple == largest else "least"
                    texts.append(
                        f"{who} chose the edge of its grid in some fits: the {end} of "
                        f"estimator.{name}, {multiple:g}. A wider grid may do better."
                    )
        if n >= candidates.indefinite_from:
            texts.append(
                f"{who} passed over the shifts that are too small to make the kernel matrix "
                "positive definite."
            )
        return replace(choice, columns=columns, notes=tuple(map(Note, texts)))

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        whole, flops = self._whole_grid, 0.0
        kernels = len({candidate.lengthscale for candidate in whole})
        walked = _WALKED if self._chooses_lengthscale else _WALKED // 3
        for cells in sets:
            n, sides = cells[-1].n, len(cells) * (shape.columns + 1)
            stages = [(len(whole), n)]
            if self._searches:
                stages = [(len(whole), _walk.scanned_rows(n)), (walked, n)]
            for count, rows in stages:
                flops += count * (3 * CALL + 2 * CHOLESKY * rows**3 + rows**2 * (200 + sides))
            flops += kernels * matrix_flops(n, replace(shape, n_test=0)) + CHOLESKY * n**3
            flops += matrix_flops(n, shape) + prediction_flops(n, len(cells), shape)
            flops += sum(deviation_flops(cell.n, shape) for cell in cells)
        n, count = sets[0][-1].n, len(sets[0])
        need = 2 * triangle_bytes(n) + evaluation_bytes(n, shape, None)
        need += leave_out_bytes(n, count, shape) + 2 * prediction_bytes(n, count, shape)
        factors = (walked if self._searches else len(whole)) * len(sets)
        how = "by a search" if self._searches else f"among {len(whole):,} candidates"
        plan = (
            f"prefix: {sum(map(len, sets)):,} fits, each chosen {how}, "
            f"from about {factors:,} factors, up to n = {n:,}"
        )
        remedy = "For more rows, give what it chose at a smaller n to estimator=krr or nystrom."
        return Cost(flops, max(need, reference_bytes(context)), (plan,), remedy)
