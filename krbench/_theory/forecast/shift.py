"""Whether the test inputs are like the pilot's. A forecast takes them to be."""

import math

import numpy as np

from krbench._base.notes import Note
from krbench._extras.base import Context
from krbench._solvers.matrices import diagonal_of
from krbench.data._base import Array

COMPARED_ROWS = 500  # on each side
_MOST_FEATURES = 1000
_LEAST_GAP = 0.2  # between two distribution functions; a smaller shift is let pass
_FALSE_ALARMS = 1e-4


def check_shift(context: Context, x: Array) -> list[Note]:
    """Kolmogorov-Smirnov tests on each feature, and on the distance to the nearest pilot row."""
    kernel, source = context.kernel, context.source
    count = min(COMPARED_ROWS, source.test_pool or COMPARED_ROWS)
    test = source.test(context.seed, context.trial, count).x
    # Half of the pilot's rows stand in for test rows, and both are measured from the other half.
    x = x[:: math.ceil(len(x) / (2 * COMPARED_ROWS))]
    anchors, rows = kernel.tensor(x[::2]), np.concatenate([x[1::2], test])
    inputs = kernel.tensor(rows)
    nearest = (diagonal_of(kernel, anchors) - 2 * kernel(inputs, anchors)).amin(1)
    scores = (diagonal_of(kernel, inputs) + nearest).cpu().numpy()[:, None]
    if source.has_features:
        scores = np.hstack([scores, rows[:, :: math.ceil(source.d / _MOST_FEATURES)]])
    trained = len(rows) - len(test)
    odds = math.log(2 * scores.shape[1] / _FALSE_ALARMS)
    if _largest_gap(scores, trained) <= max(
        _LEAST_GAP, math.sqrt(odds / 2 * (1 / trained + 1 / len(test)))
    ):
        return []
    text = (
        "The test inputs differ from the training inputs. The forecast and its interval are for "
        "rows like the training rows, and may be far from the test error. Measure the curve."
    )
    return [Note(text, warning=True)]


def _largest_gap(scores: Array, first: int) -> float:
    """Between the distribution functions of the first rows and of the rest, over all columns."""
    order = scores.argsort(axis=0)
    gaps = np.where(order < first, 1 / first, -1 / (len(scores) - first)).cumsum(axis=0)
    distinct = np.diff(np.take_along_axis(scores, order, axis=0), axis=0) > 0
    return float(np.abs(gaps[:-1][distinct]).max(initial=0))
