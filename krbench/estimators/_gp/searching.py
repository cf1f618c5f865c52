"""The search for the likeliest lengthscales of a radial kernel, and its noise."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy
import torch
from torch import Tensor

from krbench._base.rows import Array
from krbench._solvers.blas import one_scipy_thread
from krbench.estimators._gp.likelihood import WithSlopes, precisions
from krbench.estimators._gp.process import NotDefinite, Process, solve
from krbench.estimators._gp.radial import objective
from krbench.kernels._distances import spacing, squared_distances

# The start, the least and the most. Noise is in units of K's diagonal.
_LENGTHSCALE = (1, 1e-4, 1000)
_SHIFT = (0.1, 1e-7, 10)
_SHARED = (0.1, 1e-7, 10)
_ASIDE = 3  # the other features' lengthscale, at a start that favours one
_BEYOND_CHANCE = 4  # standard errors
MOST_STEPS = 300
# Of one step, in twice the log likelihood of a row. float32 cannot resolve the finer.
_LEAST_GAIN = {torch.float64: 1e-6, torch.float32: 1e-5}
_CURVATURE_PAIRS = 30  # that L-BFGS keeps. Its default of 10 takes more steps


@dataclass(frozen=True, eq=False)
class Found:
    lengthscales: Array
    shift: float
    shared: float = 0.0  # the noise that the rows of a group share
    stopped: bool = False  # at the most steps, while still improving


def search(with_slopes: WithSlopes, x: Tensor, y: Tensor, groups: Tensor | None) -> Found:
    """Rows of x should lie about 1 apart near the origin, and K's diagonal be 1.

    The rows of a group are not independent evidence. One search reads a single row of each, which
    suits near copies. Another gives each group a noise of its own, which suits a few large groups.
    Left-out groups decide between the two.
    """
    n = len(y)
    if groups is None or len(groups.unique()) in (1, n):
        return _climb(with_slopes, x, y)
    _, firsts, codes = np.unique(groups.cpu().numpy(), return_index=True, return_inverse=True)
    one_each = _climb(with_slopes, x[firsts], y[firsts])
    # m copies of a row, each with m times the noise, tell as much as the row alone.
    one_each = replace(one_each, shift=one_each.shift * n / len(firsts))
    if all(torch.equal(part, part[firsts[codes]]) for part in (x, y)):
        return one_each

    def left_out_error(found: Found) -> float:
        """With each output in its own scale."""
        try:
            residuals = _solved(with_slopes, x, y, groups, found).left_out.residuals
        except NotDefinite:
            return math.inf
        return residuals.square().mean(0).log().sum().nan_to_num(math.inf).item()

    return min(one_each, _climb(with_slopes, x, y, groups), key=left_out_error)


def _standardised(y: Tensor) -> Tensor:
    """The outputs that vary. Every kernel fits the others exactly."""
    y = (y - y[0])[:, (y != y[0]).any(0)]
    y = y / y.abs().amax(0)  # so that no square overflows
    y -= y.mean(0)
    return y / y.square().mean(0).sqrt()


def _climb(with_slopes: WithSlopes, x: Tensor, y: Tensor, groups: Tensor | None = None) -> Found:
    """From a long lengthscale a fast signal looks like noise, and no slope leads to it.

    So shorter starts are tried too: in all features, and then in any one along which the residuals
    are still alike.
    """
    (n, d), y = x.shape, _standardised(y)
    if not y.shape[1] or n < 3:  # two rows have one contrast, which σ² explains alone
        return Found(np.ones(d), _SHIFT[0])
    usual, *bounds = np.log([_LENGTHSCALE] * d + [_SHIFT] + [_SHARED] * (groups is not None)).T
    together = None if groups is None else groups[:, None] == groups
    cost = partial(objective, with_slopes, x, y, together)
    least_gain = _LEAST_GAIN[precisions(n, _SHIFT[0])[0]]
    options = {"maxiter": MOST_STEPS, "ftol": least_gain, "maxcor": _CURVATURE_PAIRS}

    def climbed(features: list[int], scales: Array) -> tuple[float, Found]:
        """From the likeliest of these scales for the features."""
        starts = np.tile(usual, (len(scales), 1))
        starts[:, :d] = math.log(_ASIDE)
        starts[:, features] = np.log(scales)[:, None]
        start = min(starts, key=lambda logs: cost(logs)[0]) if len(starts) > 1 else starts[0]
        end = scipy.optimize.minimize(
            cost, start, method="L-BFGS-B", jac=True, bounds=np.transpose(bounds), options=options
        )
        shift, *shared = np.exp(end.x[d:]).tolist()
        return end.fun, Found(np.exp(end.x[:d]), shift, sum(shared), end.nit >= MOST_STEPS)

    with one_scipy_thread(), suppress(NotDefinite):
        reached, found = climbed(list(range(d)), _shorter(1, spacing(x)))
        if missed := missed_feature(x, _solved(with_slopes, x, y, groups, found).weights):
            column = x[:, missed]
            value, other = climbed(missed, _shorter(column.std().item() / 4, spacing(column)))
            found = other if value < reached else found
    return found


def _shorter(longest: float, least: float) -> Array:
    """Lengthscales by factors of 4, of which the first is always taken."""
    scales = np.clip(longest, *_LENGTHSCALE[1:]) / 4.0 ** np.arange(6)
    return scales[: max(1, np.sum(scales >= max(least, _LENGTHSCALE[1])))]


def missed_feature(x: Tensor, residuals: Tensor) -> list[int]:
    """The feature in whose order neighbouring residuals correlate most, if beyond chance."""
    residuals = residuals / residuals.norm(dim=0)
    ordered = (residuals[column.argsort(stable=True)] for column in x.T)
    correlations = torch.stack([(each[1:] * each[:-1]).sum(0).max() for each in ordered])
    return (
        [int(correlations.argmax())] if correlations.max() * len(x) ** 0.5 > _BEYOND_CHANCE else []
    )


def _solved(
    with_slopes: WithSlopes, x: Tensor, y: Tensor, groups: Tensor | None, found: Found
) -> Process:
    def kernel(z1: Tensor, z2: Tensor) -> Tensor:
        return with_slopes(squared_distances(z1, z2))[0]

    z = x / x.new_tensor(found.lengthscales)
    return solve(kernel, z, _standardised(y), found.shift, groups, shared=found.shared)
