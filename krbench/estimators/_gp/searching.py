"""The search for the likeliest kernel of a family, and its shift."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from krbench._solvers.blas import one_scipy_thread
from krbench._solvers.problem import KernelFunction
from krbench.estimators._gp.families import Family
from krbench.estimators._gp.likelihood import Array, objective
from krbench.estimators._gp.process import NotDefinite, solve

# From a family's parameters to minus their log density, and its gradient.
Prior = Callable[[Array], tuple[float, Array]]

FIRST_SHIFT, LEAST_SHIFT, MOST_SHIFT = 0.1, 1e-7, 10
MOST_STEPS = 300
# Where one row of each group keeps this share of the rows, a search on all could add little.
_MOST_OF_THE_ROWS = 0.75


@dataclass(frozen=True)
class Spread:
    """A normal prior on the parameters, about their own mean."""

    deviation: float

    def __call__(self, logs: Array) -> tuple[float, Array]:
        scores = (logs - logs.mean()) / self.deviation
        return scores @ scores / 2, scores / self.deviation


@dataclass(frozen=True, eq=False)
class Found:
    family: Family
    logs: Array
    shift: float
    evaluations: int = 0
    stopped: bool = False  # at the most steps, while still improving

    @property
    def kernel(self) -> KernelFunction:
        return self.family.kernel(self.logs)


def search(
    family: Family,
    x: Tensor,
    y: Tensor,
    groups: Tensor | None = None,
    prior: Prior | None = None,
    starts: Sequence[Array] | None = None,
    least_gain: float = 1e-5,
) -> Found:
    """Climb from the likeliest of `starts`, each of which ends in the log of a shift.

    The climb ends at a step that gains less than `least_gain`, in twice the log likelihood of a
    row. The likelihood takes rows to be independent, and those of one group are not. So with groups
    it reads one row of each, and all rows too if that leaves few; left-out groups then decide.
    """
    if starts is None:
        starts = [np.append(np.zeros(len(family.bounds)), math.log(FIRST_SHIFT))]

    def climb(rows: Tensor | slice) -> Found:
        return _climb(family, x[rows], y[rows], prior, starts, least_gain)

    if groups is None:
        return climb(slice(None))
    firsts = np.sort(np.unique(groups.cpu().numpy(), return_index=True)[1])
    if len(firsts) in (1, len(x)):
        return climb(slice(None))
    one_each = climb(torch.from_numpy(firsts))
    # m copies of a row, each with m times the noise, tell as much as the row alone.
    one_each = replace(one_each, shift=one_each.shift * len(x) / len(firsts))
    if len(firsts) >= _MOST_OF_THE_ROWS * len(x):
        return one_each
    return min([one_each, climb(slice(None))], key=lambda found: _error(found, x, y, groups))


def _error(found: Found, x: Tensor, y: Tensor, groups: Tensor) -> float:
    """On left-out groups, with each output in its own scale."""
    try:
        residuals = solve(found.kernel, x, _standardised(y), found.shift, groups).left_out.residuals
    except NotDefinite:
        return math.inf
    return residuals.square().mean(0).log().sum().nan_to_num(math.inf).item()


def _standardised(y: Tensor) -> Tensor:
    """The outputs that vary. Every kernel fits the others exactly."""
    y = y[:, (y != y[0]).any(0)] - y[0, (y != y[0]).any(0)]
    y = y / y.abs().amax(0)
    return (y - y.mean(0)) / (y - y.mean(0)).square().mean(0).sqrt()


def _climb(
    family: Family,
    x: Tensor,
    y: Tensor,
    prior: Prior | None,
    starts: Sequence[Array],
    least_gain: float,
) -> Found:
    y = _standardised(y)
    if not y.shape[1] or len(y) < 3:  # two rows have one contrast, which σ² explains alone
        return Found(family, starts[0][:-1], math.exp(starts[0][-1]))
    gram, weight = family.on(x), 2 / y.numel()

    def penalised(logs: Array) -> tuple[float, Array]:
        value, gradient = objective(gram, y, logs)
        if prior is None:
            return value, gradient
        cost, slope = prior(logs[:-1])
        return value + weight * cost, gradient + weight * np.append(slope, 0)

    bounds = np.vstack([family.bounds, np.log([LEAST_SHIFT, MOST_SHIFT])])
    with one_scipy_thread():
        start = starts[0] if len(starts) == 1 else min(starts, key=lambda at: penalised(at)[0])
        options = {"maxiter": MOST_STEPS, "ftol": least_gain, "maxcor": 30, "maxls": 8}
        end = minimize(
            penalised, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        )
    return Found(family, end.x[:-1], math.exp(end.x[-1]), end.nfev, end.nit >= MOST_STEPS)
