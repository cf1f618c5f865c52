"""The most probable parameters, by Newton's method. A climb takes about seven steps."""

import math
from dataclasses import replace

import torch

from krbench.estimators._blend.family import Setting
from krbench.estimators._blend.posterior import Point, Posterior
from krbench.estimators._gp.searching import missed_feature

_MOST_STEPS = 12
_LEAST_GAIN = 0.1  # that a step must promise, in the log posterior, for every 300 labels
_LONGEST = 2.5  # step, in the log of any weight
_SHORT_WEIGHTS = (4, 64, 1024)


def search(posterior: Posterior, restarts: bool) -> tuple[Setting, float]:
    """The setting, and how many parameters the labels have in effect chosen.

    From a long lengthscale a fast signal looks like noise, and no slope leads to it. With
    `restarts`, a feature along which the residuals are still alike gets a start at a short one.
    """
    family, y = posterior.family, posterior.y[:, (posterior.y != posterior.y[0]).any(0)]
    posterior, start = replace(posterior, y=y), y.new_zeros(len(family.precision))
    if len(y) < 3 or not y.shape[1]:  # two rows have one contrast, which σ² explains alone
        return family.at(start), 0
    ends = [_climb(posterior, posterior.at(start))]
    likelihood = ends[0][0].likelihood
    for feature in (
        missed_feature(posterior.z, likelihood.weights) if restarts and likelihood else ()
    ):
        relevance = torch.zeros_like(start).index_fill_(0, family.design[feature].nonzero()[-1], 1)
        starts = [relevance * (math.log(short) - family.start[feature]) for short in _SHORT_WEIGHTS]
        ends.append(_climb(posterior, min(map(posterior.at, starts), key=lambda at: at.cost)))
    point, freedom = min(ends, key=lambda end: end[0].cost)
    return point.setting, freedom / y.shape[1]


def _climb(posterior: Posterior, point: Point) -> tuple[Point, float]:
    design, precision = posterior.family.design, posterior.family.precision
    least_gain = _LEAST_GAIN * max(1, posterior.y.numel() / 300)
    for steps_left in reversed(range(_MOST_STEPS + 1)):
        by_weight, information = posterior.derivatives(point)
        gradient = design.T @ by_weight + precision @ point.parameters
        # The information vanishes with a weight, faster than the true curvature in its logarithm.
        damping = (design.T * by_weight.abs() / 2) @ design
        step = -torch.linalg.solve(information + damping + precision, gradient)
        if not steps_left or -(gradient @ step) / 2 < least_gain:
            break
        step *= min(1, _LONGEST / (design @ step).abs().max().item())
        tries = (posterior.at(point.parameters + step / by) for by in (1, 3, 9))
        if not (better := next((each for each in tries if each.cost < point.cost), None)):
            break
        point = better
    return point, torch.linalg.solve(information + precision, information).trace().item()
