"""Kernel ridge regression with a lengthscale for each feature, by maximum marginal likelihood."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._solvers.blas import one_scipy_thread
from krbench._solvers.matrices import Matrices
from krbench._solvers.panels import Lower, panel_width
from krbench._solvers.plan import evaluation_bytes
from krbench._solvers.problem import Cell, Cost, Fit, KernelFunction, Problem, Shape, System
from krbench._solvers.route import (
    CALL,
    CHOLESKY,
    matrix_flops,
    prediction_bytes,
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
from krbench.estimators._gp.intercept import solve_with_intercept
from krbench.estimators._gp.prefixes import Prefixes
from krbench.estimators._guarded import failed
from krbench.estimators._kernel_model import KernelModel
from krbench.kernels import Radial
from krbench.kernels._bound import BoundKernel
from krbench.kernels._distances import squared_distances
from krbench.kernels._stationary import Stationary

MOST_ROWS = 100_000
# The start, the least and the most: in median distances, and in the mean of K's diagonal.
_LENGTHSCALE = (1, 0.01, 1000)
_SHIFT = (0.1, 1e-7, 10)
_MOST_STEPS = 300
_USUAL_STEPS = 60
_LEAST_GAIN = 1e-6  # of one step, in the objective

WithSlopes = Callable[[Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class ARD(KernelModel):
    """Kernel ridge regression with an intercept and a lengthscale for each feature.

    Each fit chooses those and the shift by maximum marginal likelihood, on its first `rows`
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
        notes, given = [], context.kernel.given
        if isinstance(given, Stationary) and given.lengthscale != "auto":
            notes.append(Note("estimator=ard ignores kernel.lengthscale, and chooses its own."))
        if context.source.grouped:
            text = (
                "estimator=ard cannot respect data.group: its likelihood takes a group's rows as "
                "independent, so it may overfit. Its test error is still on unseen groups. "
                "estimator=tuned leaves out whole groups."
            )
            notes.append(Note(text, warning=True))
        return {}, notes

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        kernel, d = context.kernel, context.source.d
        units = np.array([median(context)] * d + [mean_diagonal(context)])
        if isinstance(kernel.spec, Stationary):
            kernel = kernel.with_lengthscale(1.0)
        else:
            units[:d] /= math.sqrt(d)  # so that the profile's argument starts near 1
        for rows in sorted({min(cell.n, self.rows) for cell in cells}):
            served = sorted(cell for cell in cells if min(cell.n, self.rows) == rows)
            x, y = problem.x[:rows], problem.targets[:rows]
            chosen, notes = _most_likely(partial(kernel.spec._with_slopes, d=d), x, y, units)
            yield from self._solved(kernel, problem, served, chosen, notes)

    def _solved(
        self,
        kernel: BoundKernel,
        problem: Problem,
        cells: list[Cell],
        chosen: Array,
        notes: tuple[Note, ...],
    ) -> Iterator[Fit]:
        lengthscales, shift = chosen[:-1], float(chosen[-1])
        scaled = partial(_scaled, kernel, problem.x[0].clone(), kernel.tensor(lengthscales))
        system, largest = System(scaled, kernel.semidefinite), cells[-1].n
        matrix = Matrices(system, problem, largest, keep=False).gram(largest)
        fits = Prefixes(matrix, shift, [cell.n for cell in cells], problem, kernel.semidefinite)
        for cell in cells[len(fits.sizes) :]:
            yield failed(self, problem, cell, "the kernel is not positive definite on its rows.")
        route = "prefix" if len(fits.sizes) > 1 else "cholesky"
        columns, choices = {"route": route, "chosen_lengthscales": lengthscales}, {}
        for cell in cells[: len(fits.sizes)]:
            imprecise = {"imprecise": cell.n >= fits.imprecise_from}
            choices[cell] = Choice(fits.process(cell.n, scaled), columns | imprecise, notes)
        del matrix, fits
        yield from chosen_fits(problem, choices)

    def _cost(
        self, context: Context, shape: Shape, folds: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        flops, searches = 0.0, 0
        for cells in folds:
            for rows, n in {min(cell.n, self.rows): cell.n for cell in cells}.items():
                step = 2 * CALL + 3 * CHOLESKY * rows**3 + (500 + 4 * shape.d) * rows**2
                flops += _USUAL_STEPS * step + CHOLESKY * n**3 + matrix_flops(n, shape)
                searches += 1
            flops += sum(deviation_flops(cell.n, shape) for cell in cells)
        n, rows = folds[0][-1].n, min(folds[0][-1].n, self.rows)
        search = 2 * triangle_bytes(rows) + 8 * rows * (6 * shape.d + 5 * panel_width(rows))
        solve = triangle_bytes(n) + evaluation_bytes(n, shape, None)
        solve += prediction_bytes(n, len(folds[0]), shape)
        plan = (
            f"ard: {sum(map(len, folds)):,} fits up to n = {n:,}, from {searches:,} searches of "
            f"about {_USUAL_STEPS} steps on up to {rows:,} rows"
        )
        remedy = "Or lower estimator.rows." if search > solve else ""
        return Cost(flops, max(search, solve, reference_bytes(context)), (plan,), remedy)


def _scaled(kernel: KernelFunction, origin: Tensor, scales: Tensor, *pair: Tensor) -> Tensor:
    return kernel(*((x - origin).div_(scales) for x in pair))


def _most_likely(
    with_slopes: WithSlopes, x: Tensor, y: Tensor, units: Array
) -> tuple[Array, tuple[Note, ...]]:
    """The lengthscales, then the shift. Every search starts afresh, whatever the other sizes."""
    start, *bounds = np.log(np.array([_LENGTHSCALE] * x.shape[1] + [_SHIFT]).T * units)
    if (y == y[0]).all():  # every choice gives this constant
        return np.exp(start), ()
    y = y - y.mean(0)
    with one_scipy_thread():
        found = minimize(
            partial(objective, with_slopes, x - x.mean(0), y / y.norm() * math.sqrt(len(y))),
            start,
            method="L-BFGS-B",
            jac=True,
            bounds=np.transpose(bounds),
            options={"maxiter": _MOST_STEPS, "ftol": _LEAST_GAIN},
        )
    text = f"estimator=ard stopped some searches at {_MOST_STEPS} steps, while still improving."
    return np.exp(found.x), (Note(text),) * (found.nit >= _MOST_STEPS)


def objective(with_slopes: WithSlopes, x: Tensor, y: Tensor, logs: Array) -> tuple[float, Array]:
    """log(yᵀPy/n) + log det(K + sI)/n, and its gradient in the logs of the lengthscales and of s.

    The gradient is Σ W_ij ∂K_ij/n, with W = G − n (Py)(Py)ᵀ/yᵀPy.
    """
    n, shift = len(x), math.exp(logs[-1])
    z = x / x.new_tensor(np.exp(logs[:-1]))
    matrix, slopes = Lower.empty(x, n, panel_width(n)), []
    for start, stop, panel in matrix:
        values, slope = with_slopes(squared_distances(z[start:stop], z[start:]).T)
        panel.copy_(values)
        # Where rows coincide the slope may be infinite, but no lengthscale moves them apart.
        slopes.append(slope.nan_to_num_(0, 0, 0))
    factor = matrix.factor_(shift)
    if factor.n < n:
        return math.inf, np.zeros_like(logs)
    solution = solve_with_intercept(factor, y, [n])
    value = (solution.fit.sum() / n).log() + 2 * factor.diagonal().log().mean()

    w, weights = (
        _own_product_(factor.invert_()),
        solution.weights[:, 0] * (n / solution.fit.sum()).sqrt(),
    )
    w.subtract_(weights, weights)
    by_shift = shift * w.diagonal().sum()
    for panel, slope in zip(w.panels, slopes, strict=True):
        panel.mul_(slope)
    # With M = W ⊙ slopes, Σ M_ij (z_i − z_j)² is 2 (z²)ᵀM1 − 2 zᵀMz for each feature's column z.
    sums = w.symmetric_product(torch.cat([z, z.new_ones(n, 1)], 1))
    by_lengthscale = -4 * (z * (z * sums[:, -1:] - sums[:, :-1])).sum(0)
    return value.item(), torch.cat([by_lengthscale, by_shift[None]]).cpu().numpy() / n


def _own_product_(inverse: Lower) -> Lower:
    """The lower half of G = L⁻ᵀL⁻¹, in the place of L⁻¹."""
    for index, (start, _, panel) in enumerate(inverse):
        for later in inverse.panels[index:]:
            below = panel[inverse.n - len(later) - start :]
            below[: later.shape[1]] = (below.T @ later).T
    return inverse
