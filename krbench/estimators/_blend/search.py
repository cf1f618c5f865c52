"""The most probable parameters of a family, by Newton's method with the average information.

With V = ∂K·Py/σ, the restricted likelihood's curvature is close to VᵀPV/2 (Gilmour, Thompson and
Cullis, 1995). That costs a few matrix products, and a search then takes about seven steps.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from krbench.estimators._blend.family import Family
from krbench.estimators._blend.kernel import Kernel
from krbench.estimators._gp.likelihood import Restricted, restricted

_MOST_STEPS = 12
_LEAST_GAIN = 0.1  # that a step must promise, in the log posterior, for every 300 labels
_LONGEST = 2.5  # step, in the log of any weight
# float32 halves the time. On fewer rows there is none to save, and under this shift its rounding
# would stall the search.
_SINGLE_ROWS, _SINGLE_SHIFT = 150, 2e-4


class Found(NamedTuple):
    kernel: Kernel
    shift: float
    freedom: float  # how many parameters the labels have in effect chosen


class _Point(NamedTuple):
    cost: float  # minus the log posterior
    parameters: Tensor
    slopes: Tensor
    likelihood: Restricted | None


def search(family: Family, z: Tensor, y: Tensor, noise: Tensor) -> Found:
    """Row i's shift is `noise[i]` times the one that is found."""
    start, y = z.new_zeros(len(family.precision)), y[:, (y != y[0]).any(0)]
    if len(y) < 3 or not y.shape[1]:  # two rows have one contrast, which σ² explains alone
        return Found(*family.at(start), 0)
    point = _evaluated(family, z, y, noise, start)
    for steps_left in reversed(range(_MOST_STEPS + 1)):
        by_weight, information = _derivatives(family, z, y, noise, point)
        gradient = family.design.T @ by_weight + family.precision @ point.parameters
        # The information vanishes with a weight, faster than the true curvature in its logarithm.
        damping = (family.design.T * by_weight.abs() / 2) @ family.design
        step = -torch.linalg.solve(information + damping + family.precision, gradient)
        if not steps_left or -(gradient @ step) / 2 < _LEAST_GAIN * max(1, y.numel() / 300):
            break
        step *= min(1, _LONGEST / (family.design @ step).abs().max().item())
        tries = (_evaluated(family, z, y, noise, point.parameters + step / by) for by in (1, 3, 9))
        if not (better := next((each for each in tries if each.cost < point.cost), None)):
            break
        point = better
    freedom = torch.linalg.solve(information + family.precision, information).trace().item()
    return Found(*family.at(point.parameters), freedom / y.shape[1])


def _evaluated(family: Family, z: Tensor, y: Tensor, noise: Tensor, parameters: Tensor) -> _Point:
    kernel, shift = family.at(parameters)
    single = len(y) >= _SINGLE_ROWS and shift >= _SINGLE_SHIFT
    for dtype in [torch.float32] * single + [torch.float64]:
        matrix, slopes = kernel.with_slopes(z.to(dtype), z.to(dtype))
        matrix.diagonal().add_(noise, alpha=shift)
        if found := restricted(matrix, y):
            cost = found.value * y.numel() + (parameters @ family.precision @ parameters).item()
            return _Point(cost / 2, parameters, slopes, found)
    return _Point(math.inf, parameters, slopes, None)


def _derivatives(
    family: Family, z: Tensor, y: Tensor, noise: Tensor, point: _Point
) -> tuple[Tensor, Tensor]:
    """Minus the log likelihood's gradient in the logs of the weights, and the information.

    The first output's information stands for each one's.
    """
    assert point.likelihood is not None
    (n, outputs), (kernel, shift) = y.shape, family.at(point.parameters)
    _, upper, weights = point.likelihood
    p = upper.triu_() + upper.T
    p.diagonal().div_(2)
    w = torch.addmm(p, weights, weights.T, alpha=-1 / outputs, out=upper)
    first, shifts = weights[:, 0].contiguous(), (shift * noise).to(p)
    sums, moves = family.derivatives(kernel, z.to(p), point.slopes, shifts, w, first)
    # What a move shares with a change of σ² is already taken up by σ².
    of_scale = (first @ moves).double()
    information = (moves.T @ (p @ moves)).double() - of_scale.outer(of_scale) / (n - 1)
    return sums * outputs / 2, information * outputs / 2
