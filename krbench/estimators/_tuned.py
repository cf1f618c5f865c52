"""Kernel ridge regression that chooses its shift and lengthscale by exact leave-one-out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._solvers.matrices import Matrices
from krbench._solvers.plan import evaluation_bytes
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape, System
from krbench._solvers.route import (
    CALL,
    CHOLESKY,
    leave_out_bytes,
    matrix_flops,
    prediction_bytes,
    prediction_flops,
    triangle_bytes,
)
from krbench.estimators._base import Context
from krbench.estimators._chosen import (
    Choice,
    chosen_fits,
    deviation_flops,
    mean_diagonal,
    median,
    reference_bytes,
)
from krbench.estimators._gp.prefixes import Prefixes
from krbench.estimators._guarded import failed
from krbench.estimators._kernel_model import KernelModel
from krbench.kernels._bound import BoundKernel
from krbench.kernels._stationary import MEDIAN_ROWS, Stationary

MOST_CANDIDATES = 200
# Scores this close are a tie, which the smoother candidate wins whatever the rounding.
_TIE = 1e-9


@dataclass(frozen=True)
class Tuned(KernelModel):
    """Kernel ridge regression with an intercept, tuned in each fit by exact leave-one-out.

    `lengthscales` are in multiples of the median distance between training rows, and `shifts`
    (nλ) in multiples of the mean of K's diagonal. Each is a number, a list or a grid. Only the
    shift is chosen if the kernel has no lengthscale, or one other than "auto".
    """

    lengthscales: float | str | Sequence[float | str] = "log:0.125:8:7"
    shifts: float | str | Sequence[float | str] = "log:1e-7:10:9"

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
        values = grid.numbers(key, given, least=None)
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

    def _settings(self) -> dict[str, Any]:
        names = ["lengthscales"] * self._chooses_lengthscale + ["shifts"]
        return {self._prefix + name: self._grid(name)[::-1] for name in names}

    def _kernel_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        chosen = {"kernel.lengthscale"} if self._chooses_lengthscale else set()
        return {key: value for key, value in settings.items() if key not in chosen}

    def _kernels(self, context: Context) -> Iterator[tuple[BoundKernel, dict[str, float]]]:
        """Each candidate, with its multiple of the median."""
        spec = context.kernel.spec
        if not (self._chooses_lengthscale and isinstance(spec, Stationary)):
            yield context.kernel, {}
            return
        unit = median(context.source.reference(MEDIAN_ROWS), spec._norm)
        for multiple in self._grid("lengthscales"):
            yield context.kernel.with_lengthscale(multiple * unit), {"lengthscales": multiple}

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        sizes, unit = sorted(cell.n for cell in cells), mean_diagonal(context)
        best: dict[int, tuple[float, Choice, dict[str, float]]] = {}
        all_factored_to = sizes[-1]
        for kernel, multiples in self._kernels(context):
            matrices = Matrices(System(kernel, kernel.semidefinite), problem, sizes[-1], keep=True)
            for multiple in self._grid("shifts"):
                matrix = matrices.gram(sizes[-1])
                fits = Prefixes(matrix, multiple * unit, sizes, problem, kernel.semidefinite)
                all_factored_to = min(all_factored_to, max(fits.sizes, default=0))
                if not fits.sizes:
                    continue
                scores = fits.left_out_mse().sum(1).nan_to_num(math.inf).tolist()
                for n, score in zip(fits.sizes, scores, strict=True):
                    if n not in best or score < best[n][0] * (1 - _TIE):
                        columns = {"imprecise": n >= fits.imprecise_from}
                        choice = Choice(fits.process(n, kernel), columns)
                        best[n] = score, choice, multiples | {"shifts": multiple}
                del matrix
            del matrices

        choices = {}
        for cell in cells:
            if cell.n in best:
                whole = cell.n <= all_factored_to
                choices[cell] = self._described(context, *best[cell.n], whole)
            else:
                cause = "no shift makes the matrix positive definite. Raise estimator.shifts."
                yield failed(self, problem, cell, cause)
        yield from chosen_fits(problem, choices)

    def _described(
        self,
        context: Context,
        score: float,
        choice: Choice,
        multiples: dict[str, float],
        whole_grid: bool,
    ) -> Choice:
        who = f"estimator={self.name} with kernel={context.kernel.spec.name}"
        columns, texts = {**choice.columns, "route": "prefix", "loo_mse": score}, []
        if self._chooses_lengthscale:
            columns["chosen_lengthscale"] = choice.process.kernel.spec.lengthscale  # type: ignore[attr-defined]
        if score == math.inf:
            columns["loo_mse"], multiples = math.nan, {}
            texts.append(
                f"{who} had a single row or group in some fits, and so none to leave out. It took "
                "the smoothest candidate there."
            )
        for name, multiple in multiples.items():
            largest, *rest = self._grid(name)
            if rest and multiple in (largest, rest[-1]):
                end = "largest" if multiple == largest else "least"
                texts.append(
                    f"{who} chose the edge of its grid in some fits: the {end} of "
                    f"estimator.{name}, {multiple:g}. A wider grid may do better."
                )
        if not whole_grid:
            texts.append(
                f"{who} passed over the shifts that are too small to make the kernel matrix "
                "positive definite."
            )
        return replace(choice, columns=columns, notes=tuple(map(Note, texts)))

    def _cost(
        self, context: Context, shape: Shape, folds: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        kernels = len(self._grid("lengthscales")) if self._chooses_lengthscale else 1
        candidates, flops = kernels * len(self._grid("shifts")), 0.0
        for cells in folds:
            n, sides = cells[-1].n, len(cells) * (shape.columns + 1)
            each = 3 * CALL + 2 * CHOLESKY * n**3 + n**2 * (200 + sides)
            flops += candidates * each + kernels * matrix_flops(n, replace(shape, n_test=0))
            flops += matrix_flops(n, shape) + prediction_flops(n, len(cells), shape)
            flops += sum(deviation_flops(cell.n, shape) for cell in cells)
        n, count = folds[0][-1].n, len(folds[0])
        need = 2 * triangle_bytes(n) + evaluation_bytes(n, shape, None)
        need += leave_out_bytes(n, count, shape) + 2 * prediction_bytes(n, count, shape)
        plan = (
            f"prefix: {sum(map(len, folds)):,} fits, each chosen among {candidates:,} candidates, "
            f"from {candidates * len(folds):,} factors, up to n = {n:,}"
        )
        remedy = "For more rows, give what it chose at a smaller n to estimator=krr or nystrom."
        return Cost(flops, max(need, reference_bytes(context)), (plan,), remedy)
