"""What a data set's curves are read against: the mean's error, expected peaks, and a bound."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.metrics import TARGETS
from krbench._analysis.table import RATIO
from krbench._results.columns import PARAMETER_COUNTS, PEAKS

PEAK = "theory's peaks"
# From the variance of the test labels to a metric's value for predicting their mean.
_OF_MEAN: dict[str, Any] = {
    "test_mse": np.positive,
    "test_rmse": np.sqrt,
    "test_nrmse": np.sign,
}


def level(data: DataSet, metric: str) -> tuple[str, pd.Series] | None:
    """The name and the heights of a line to judge by, if one line holds for all the curves."""
    if metric in TARGETS:
        return f"the promised {TARGETS[metric]:.0%}", pd.Series([TARGETS[metric]])
    known = [c.pooled("label_variance")["median"] for c in data.curves if c.has("label_variance")]
    if metric not in _OF_MEAN or not known:
        return None
    variances = pd.concat(known).groupby(level=0)
    if not ((variances.min() > 0) & (variances.max() <= 1.25 * variances.min())).all():
        return None
    return "predicting the mean", _OF_MEAN[metric](variances.median())


def _sizes(data: DataSet, x: str) -> Iterator[tuple[str, float]]:
    """The sizes at which peaks are expected, by name and in the units of x."""
    rows = pd.concat(curve.rows.reset_index() for curve in data.curves)
    ranks = rows.reindex(columns=["d", "feature_rank"]).groupby("d")["feature_rank"].max()
    for d, rank in zip(ranks.index, ranks, strict=True):
        name, size = ("n = rank", rank) if rank < d else ("n = d", d)
        yield name, size / d if x == RATIO else size
    for curve in data.curves:
        if curve.has(PEAKS):
            peaks = curve.listed(PEAKS).div(curve.rows["d"] if x == RATIO else 1, axis=0)
            yield from ((PEAK, size) for size in np.unique(peaks) if size > 0)


def thresholds(data: DataSet, x: str, steps: list[Any]) -> dict[str, list[float]]:
    """By name, the places on the axis where there are as many rows as parameters."""
    found: set[tuple[str, float]] = set()
    if x in ("n", RATIO):
        found = set(_sizes(data, x))
    elif x in PARAMETER_COUNTS:
        sizes = {curve.settings.get("n") for curve in data.curves} - {None}
        found = {(f"{x.rpartition('.')[2]} = n", size) for size in sizes}  # type: ignore[misc]
    if any(name == PEAK for name, _ in found):  # the first of them stands for n = d
        found = {(name, place) for name, place in found if name == PEAK}
    result: dict[str, list[float]] = {}
    for name, place in sorted(found):
        if steps[0] <= place <= steps[-1]:
            result.setdefault(name, []).append(place)
    return result


def bound_constant(curve: Curve, metric: str, bound: str) -> float | None:
    """The median ratio of the metric to its bound, over the points where both are positive."""
    if not (curve.has(metric) and curve.has(bound)):
        return None
    medians = pd.concat([curve.pooled(name)["median"] for name in (metric, bound)], axis=1)
    usable = medians[(np.isfinite(medians) & (medians > 0)).all(axis=1)].to_numpy()
    return float(np.median(usable[:, 0] / usable[:, 1])) if len(usable) else None


def best_first(data: DataSet) -> list[Curve]:
    """By the median test MSE at the last step that all the measured curves share."""
    risks = {c: c.pooled("test_mse")["median"] for c in data.curves if c.has("test_mse")}
    shared = pd.DataFrame(dict(enumerate(risks.values()))).sort_index().dropna().to_numpy()
    return [list(risks)[place] for place in shared[-1].argsort()] if len(shared) else []
