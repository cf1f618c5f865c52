"""Where a risk curve peaks."""

import numpy as np
import pandas as pd


def peak(points: pd.DataFrame) -> int | None:
    """The n of the highest local maximum that stands clear of the curve on both sides.

    Its median is a tenth above the lowest on each side, and its lower quartile is above the
    upper quartile there. Fewer than three trials show no spread, so they must rise by half.
    """
    median, low, high = (points[name].to_numpy() for name in ("median", "low", "high"))
    if np.isposinf(median).any():
        return int(points.index[int(median.argmax())])
    rise = np.where(points["trials"] >= 3, 1.1, 1.5)
    rounding = 1e-15 * median.max()  # an exact fit's risk wanders about below this
    for top in 1 + np.argsort(-median[1:-1], kind="stable"):
        feet = [np.argmin(median[:top]), top + 1 + np.argmin(median[top + 1 :])]
        highest = median[top] >= max(median[top - 1], median[top + 1], rounding)
        if (
            highest
            and median[top] >= rise[top] * median[feet].max()
            and low[top] > high[feet].max()
        ):
            return int(points.index[top])
    return None
