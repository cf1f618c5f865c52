"""Whether a model brings what it has already learned of the data into each new fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from krbench._base.isolation import interruptible, seeded
from krbench._base.rows import Array
from krbench.estimators._guarded import predicted
from krbench.estimators._regressors import Regressors, together

ROWS, _FEW_ROWS = 200, 5


def remembers(make: Callable[[], Any], x: Any, y: Array) -> bool:
    """It predicts the labels before any fit, and `fit` goes on from where the last one ended.

    A formula that learns nothing does only the first, and random initial weights only the second.
    """
    half = len(y) // 2

    def predictions(*lessons: Array) -> Array:
        model = make()
        for labels in lessons:
            with seeded(0):
                model.fit(x[: len(labels)].copy(), *together(labels.copy()))
        with seeded(0):
            return predicted(Regressors([model]), x[half:], y.shape[1])

    def explained(*lessons: Array) -> float:
        errors = np.square(predictions(*lessons) - y[half:]).mean(0).sum()
        return 1 - errors / y[half:].var(0).sum()

    with interruptible(), np.errstate(all="ignore"):
        try:
            if not (unfitted := explained()) > 0.05 or unfitted < explained(y[:half]) / 2:
                return False
            few = y[:_FEW_ROWS]  # on many, it might converge from any start
            return not np.array_equal(predictions(few), predictions(-y[:half], few))
        except Exception:  # most cannot predict before a fit
            return False
