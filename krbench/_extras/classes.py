"""The share of test rows that a fit misclassifies."""

from collections.abc import Callable

import numpy as np

from krbench._base.rows import Array, Indices
from krbench._solvers.rank import EPS

_ROUNDING = EPS**0.5  # in a prediction, as a share of the largest that it could be


def misclassified(predictions: Array, labels: Array, reach: Callable[[Indices], Array]) -> Array:
    """For each row. Classes whose scores tie up to rounding count as a fair draw among them.

    `reach` gives, for some test rows, about the largest that their predictions could be, from 0 to
    1. Far from every training row the predictions are tiny, and still have all their digits.
    """
    scores, truth = _by_class(predictions), _by_class(labels).argmax(1)
    gaps = scores.max(1, keepdims=True) - scores
    slack = 4 * EPS * np.abs(scores).max(1, keepdims=True)
    if len(close := np.flatnonzero((gaps <= _ROUNDING).sum(1) > 1)):
        slack[close, 0] += _ROUNDING * reach(close)
    tied = gaps <= slack
    return 1 - tied[np.arange(len(tied)), truth] / tied.sum(1)


def _by_class(scores: Array) -> Array:
    """Two classes are stored as one column of ±1."""
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
