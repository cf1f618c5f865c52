"""Kernel ridge regression with a lengthscale for each feature, by maximum marginal likelihood."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._solvers.plan import evaluation_bytes
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench._solvers.route import CALL, CHOLESKY, matrix_flops, prediction_bytes, triangle_bytes
from krbench.estimators._chosen import (
    Choice,
    chosen_fits,
    deviation_flops,
    mean_diagonal,
    median,
    reference_bytes,
)
from krbench.estimators._gp.prefixes import Prefixes
from krbench.estimators._gp.process import Process, gram
from krbench.estimators._gp.relevance import by_column, gradients
from krbench.estimators._gp.searching import MOST_STEPS, Found, search
from krbench.estimators._guarded import failed
from krbench.estimators._kernel_model import KernelModel
from krbench.estimators._training import Context
from krbench.kernels import Radial
from krbench.kernels._bound import BoundKernel
from krbench.kernels._distances import squared_distances
from krbench.kernels._stationary import MEDIAN_ROWS, Stationary

MOST_ROWS = 100_000
_USUAL_STEPS = 45
_SLOPED_ROWS = 256  # at which `relevance` takes the fit's slopes
_STOPPED = Note(
    f"estimator=ard stopped some searches at {MOST_STEPS} steps, while still improving."
)


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map of the inputs. Far from the origin, dividing first would round differences away."""

    origin: Array
    scales: Array

    @classmethod
    def of(cls, x: Array) -> Self:
        """Each feature in its own spread, and the rows then about 1 apart.

        The spread is the upper quartile of its distances from the median, among those that are not
        0. An outlier cannot stretch that, and a feature that is rarely set cannot shrink it.
        """
        origin = np.quantile(x, 0.5, axis=0, method="lower")
        gaps = (np.abs(column[column != 0]) for column in (x - origin).T)
        spreads = np.array([np.quantile(each, 0.75) if len(each) else 1.0 for each in gaps])
        return cls(origin, spreads * median((x - origin) / spreads))

    def __call__(self, x: Tensor) -> Tensor:
        return (x - x.new_tensor(self.origin)).div_(x.new_tensor(self.scales))


@dataclass(frozen=True)
class ARD(KernelModel):
    """Kernel ridge regression with an intercept and a lengthscale for each feature.

    Each fit chooses those and the shift by the restricted marginal likelihood, on its first `rows`
    training rows at most, and then solves on all n. The kernel must be radial.
    """

    rows: int = 2000
    _gives = frozenset({"deviation"})
    _needs_features: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._check("rows", checks.integer, least=2, most=MOST_ROWS)

    def _resolve(self, kernel: BoundKernel) -> Self:
        spec = kernel.spec
        if isinstance(spec, Stationary) and spec._built_in and spec._norm == 2:
            return self
        if isinstance(spec, Radial):
            kernel.check_slopes()
            return self
        remedy = (
            "estimator=ard needs a function of the Euclidean distance: rbf, laplace with norm=2, "
            "matern, rq or a subclass of kb.kernels.Radial. estimator=tuned takes any kernel."
        )
        raise bad_value("kernel", spec._described, remedy)

    def _kernel_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        if "kernel.fingerprint" in settings:  # a user's own kernel keeps its parameters
            return settings
        return {key: value for key, value in settings.items() if key != "kernel.lengthscale"}

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        given = context.kernel.given
        if isinstance(given, Stationary) and given.lengthscale != "auto":
            return {}, [Note("estimator=ard ignores kernel.lengthscale, and chooses its own.")]
        return {}, []

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        kernel, start = context.kernel, Scaling.of(context.source.reference(MEDIAN_ROWS))
        unit, d, names = mean_diagonal(context), len(start.scales), context.source.feature_columns
        if isinstance(kernel.spec, Stationary):
            kernel, stretch = kernel.with_lengthscale(1.0), 1
        else:  # a profile takes r²/d, which should start near 1
            stretch = d

        def with_slopes(squares: Tensor) -> tuple[Tensor, Tensor]:
            if stretch == unit == 1:
                return kernel.spec._with_slopes(squares, d)
            values, slopes = kernel.spec._with_slopes(squares * stretch, d)
            return values / unit, slopes * (stretch / unit)

        # Every search starts afresh, whatever the other sizes.
        for rows in sorted({min(cell.n, self.rows) for cell in cells}):
            groups = None if problem.groups is None else problem.groups[:rows]
            found = search(with_slopes, start(problem.x[:rows]), problem.targets[:rows], groups)
            found = replace(found, shift=found.shift * unit, shared=found.shared * unit)
            inputs = replace(start, scales=start.scales * found.lengthscales / math.sqrt(stretch))
            served = sorted(cell for cell in cells if min(cell.n, self.rows) == rows)
            yield from self._solved(kernel, inputs, found, problem, served, names)

    def _solved(
        self,
        kernel: BoundKernel,
        inputs: Scaling,
        found: Found,
        problem: Problem,
        cells: list[Cell],
        names: Sequence[str],
    ) -> Iterator[Fit]:
        mapped, sizes = replace(problem, x=inputs(problem.x[: cells[-1].n])), [c.n for c in cells]
        matrix = gram(kernel, mapped.x, problem.groups, found.shared)
        fits = Prefixes(matrix, found.shift, sizes, mapped)
        doubt = fits.imprecise_from(kernel.semidefinite)
        for cell in cells[len(fits.sizes) :]:
            yield failed(self, problem, cell, "the kernel is not positive definite on its rows.")
        route = "prefix" if len(fits.sizes) > 1 else "cholesky"
        columns: dict[str, Any] = {"route": route, "chosen_lengthscales": inputs.scales}
        if problem.groups is not None:
            columns["shared_noise"] = found.shared
        choices = {}
        for cell in cells[: len(fits.sizes)]:
            process = replace(fits.process(cell.n, kernel), inputs=inputs, shared=found.shared)
            own = {"imprecise": cell.n >= doubt, "relevance": _relevance(kernel, process, names)}
            choices[cell] = Choice(process, columns | own, (_STOPPED,) * found.stopped)
        del matrix, fits
        yield from chosen_fits(problem, choices)

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        flops, searches = 0.0, 0
        for cells in sets:
            for rows, n in {min(cell.n, self.rows): cell.n for cell in cells}.items():
                step = CALL + 1.5 * CHOLESKY * rows**3 + (300 + 3 * shape.d) * rows**2
                flops += _USUAL_STEPS * step + CHOLESKY * n**3 + matrix_flops(n, shape)
                searches += 1
            flops += sum(deviation_flops(cell.n, shape) for cell in cells)
        n, rows = sets[0][-1].n, min(sets[0][-1].n, self.rows)
        searching = (3 + 3 * (shape.group_rows > 1)) * triangle_bytes(rows) + 64 * rows * shape.d
        inverts = "deviation" in shape.wants and shape.group_rows > 1
        solving = (1 + inverts) * triangle_bytes(n) + evaluation_bytes(n, shape, None)
        solving += prediction_bytes(n, len(sets[0]), shape) + 8 * n * shape.d
        plan = (
            f"ard: {sum(map(len, sets)):,} fits up to n = {n:,}, from {searches:,} searches of "
            f"about {_USUAL_STEPS} steps on up to {rows:,} rows"
        )
        remedy = "Or lower estimator.rows." if searching > solving else ""
        return Cost(flops, max(searching, solving, reference_bytes(context)), (plan,), remedy)


def _relevance(kernel: BoundKernel, process: Process, names: Sequence[str]) -> dict[str, float]:
    """Each column's share of the mean squared slope, in deviations of a feature.

    The lengthscales alone would not do: a strong but straight effect has a long one.
    """
    z = process.x
    at = z[:: math.ceil(len(z) / _SLOPED_ROWS)]
    slopes = kernel.spec._with_slopes(squared_distances(at, z), z.shape[1])[1].nan_to_num(0, 0, 0)
    squares = gradients(slopes, at, z, process.weights).square().mean(0).T * z.var(0, correction=0)
    shares = (squares / squares.sum(1, keepdim=True)).nan_to_num(0).sum(0)  # outputs count alike
    return by_column(zip(names, (shares / shares.sum()).nan_to_num(0).tolist(), strict=True))
