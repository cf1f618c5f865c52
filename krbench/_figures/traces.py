"""The lines, bands and marks that a data set's curves give in one panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.curves import QUARTILES, Curve, DataSet
from krbench._analysis.table import RATIO
from krbench._results.columns import FORECASTS, LISTS, PARAMETER_COUNTS, PEAKS, column

OVERLAYS: dict[str, dict[str, Any]] = {
    "forecast": {"linestyle": "--"},
    "forecast, extrapolated": {"linestyle": ":"},
    "bound × fitted constant": {"linestyle": "-.", "linewidth": 0.9},
    "one for each feature": {"linewidth": 0.7, "alpha": 0.7},
}
_FORECAST, _EXTRAPOLATED, _BOUND, _FEATURE = OVERLAYS
# By the column that flags a point: the legend's text, and the mark.
FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "imprecise": ("imprecise", {"marker": "o", "markersize": 8, "markerfacecolor": "none"}),
    "left_out": ("some trials left out", {"marker": "x", "markersize": 7}),
}
INTERVAL, QUANTILES = "forecast's 80% interval", "quantiles"
PEAK = "theory's peaks"


@dataclass
class Trace:
    """One line of a panel: a curve's measurement, or one of the overlays."""

    curve: Curve
    overlay: str | None
    points: pd.DataFrame  # as from `Curve.pooled`
    band: str = ""  # what `low` and `high` are, if they are drawn
    scaling: str = ""  # of a bound


def shows(curve: Curve, metric: str) -> bool:
    return curve.has(metric) or curve.has(FORECASTS.get(metric, ""))


def _forecast(
    curve: Curve, name: str, band: tuple[float, float] | None, alone: bool
) -> list[Trace]:
    """Without an interval, it gets quantiles where no measurement's would lie under them."""
    points, interval = curve.pooled(name, band or QUARTILES), column(name).interval
    kind = QUANTILES if band and alone and curve.varies(name) else ""
    if band and interval and all(map(curve.has, interval)):
        low, high = (curve.pooled(edge)["median"] for edge in interval)
        points, kind = points.assign(low=low, high=high), INTERVAL
    past = curve.extrapolated(points.index)
    # The second starts at the last point inside the pilot, so that the line has no gap.
    parts = {_FORECAST: ~past, _EXTRAPOLATED: past | np.append(past[1:], False)}
    return [Trace(curve, overlay, points[at], kind) for overlay, at in parts.items() if at.any()]


def _bound(curve: Curve, metric: str) -> list[Trace]:
    """Scaled by the median ratio of the metric to it, over the points where both are positive."""
    bound, symbol = column(metric).bound or ("", "")
    if not (curve.has(metric) and curve.has(bound)):
        return []
    points = curve.pooled(bound)
    medians = pd.concat([curve.pooled(metric)["median"], points["median"]], axis=1)
    usable = medians[(np.isfinite(medians) & (medians > 0)).all(axis=1)].to_numpy()
    if not len(usable):
        return []
    constant = np.median(usable[:, 0] / usable[:, 1])
    scaled = points.assign(median=constant * points["median"])
    return [Trace(curve, _BOUND, scaled, scaling=f" ({symbol} × {constant:.3g})")]


def traces(data: DataSet, metric: str, band: tuple[float, float] | None) -> Iterator[Trace]:
    forecast = metric if metric in FORECASTS.values() else FORECASTS.get(metric, "")
    measured = [curve for curve in data.curves if metric != forecast and curve.has(metric)]
    for curve in data.curves:
        if curve in measured and metric in LISTS:
            values = curve.listed(metric).groupby(level=curve.axes)
            for _, medians in values.median().items():
                points = pd.DataFrame({"median": medians, "trials": values.size()})
                yield Trace(curve, _FEATURE, points)
        elif curve in measured:
            points = curve.pooled(metric, band or QUARTILES)
            # The line breaks where every trial was left out.
            points = points.reindex(points.index.union(curve.flagged("left_out")))
            yield Trace(curve, None, points, QUANTILES if band and curve.varies(metric) else "")
        if curve.has(forecast):
            yield from _forecast(curve, forecast, band, alone=not measured)
        yield from _bound(curve, metric)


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
