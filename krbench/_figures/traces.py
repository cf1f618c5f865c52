"""The lines, bands and marks that a data set's curves give in one panel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.bias import mean_bias, resampled
from krbench._analysis.curves import QUARTILES, Curve, DataSet
from krbench._analysis.landmarks import bound_constant
from krbench._results.columns import FORECASTS, column

OVERLAYS: dict[str, dict[str, Any]] = {
    "forecast": {"linestyle": "--"},
    "forecast, extrapolated": {"linestyle": ":"},
    "bound × fitted constant": {"linestyle": "-.", "linewidth": 0.9},
}
_FORECAST, _EXTRAPOLATED, _BOUND = OVERLAYS
# By the column that flags a point: the legend's text, and the mark.
FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "imprecise": ("imprecise", {"marker": "o", "markersize": 8, "markerfacecolor": "none"}),
    "left_out": ("some trials left out", {"marker": "x", "markersize": 7}),
}
INTERVAL, QUANTILES, MEAN = "forecast's 80% interval", "quantiles", "the mean's interval"


@dataclass(frozen=True)
class View:
    """What all panels of curves in a figure share."""

    x: str = "n"
    along: str = "n"  # the setting that changes along a curve: x, unless that is measured
    band: tuple[float, float] | None = QUARTILES
    yscale: str | None = None

    @property
    def measured(self) -> bool:
        return self.x != self.along


@dataclass
class Trace:
    """One line of a panel: a curve's measurement, or one of the overlays."""

    curve: Curve
    overlay: str | None
    points: pd.DataFrame  # by step: `x`, `value`, `low`, `high` and `trials`
    band: str = ""  # what `low` and `high` are, if they are drawn
    scaling: str = ""  # of a bound

    @property
    def mean(self) -> bool:
        """Whether it is a mean, which has a `value` only where it is resolved, or a median."""
        return "mean" in self.points

    def unresolved(self) -> np.ndarray:
        points = self.points.reindex(columns=["mean", "value"])
        return (points["mean"].notna() & points["value"].isna()).to_numpy()

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The values that an axis must spread out, and the edges that it must hold."""
        drawn = self.points[self.points["value"].notna()]
        edges = drawn[["low", "high"] if self.band else []].to_numpy(float).ravel()
        # An interval that lies above all the rest must reach into view.
        above = self.points.loc[self.unresolved(), "low"]
        return drawn["value"].to_numpy(), np.append(edges, above[above > drawn["value"].max()])


def shows(curve: Curve, metric: str) -> bool:
    return curve.has(metric) or curve.has(FORECASTS.get(metric, ""))


def has_overlay(curve: Curve) -> bool:
    return curve.has(FORECASTS["test_mse"]) or curve.has("variance_bound")


def _pooled(curve: Curve, metric: str, band: tuple[float, float] | None = None) -> pd.DataFrame:
    return curve.pooled(metric, band or QUARTILES).rename(columns={"median": "value"})


def _measured(curve: Curve, metric: str, band: tuple[float, float] | None) -> Trace:
    if resampled(curve, metric):
        points, kind = mean_bias(curve), MEAN
        points["value"] = points["mean"].where(points.pop("resolved"))
    else:
        points, kind = _pooled(curve, metric, band), QUANTILES
    # The line breaks where every trial was left out.
    points = points.reindex(points.index.union(curve.flagged("left_out")))
    return Trace(curve, None, points, kind if band and curve.varies(metric) else "")


def _forecast(
    curve: Curve, name: str, band: tuple[float, float] | None, alone: bool
) -> list[Trace]:
    """Without an interval, it gets quantiles where no measurement's would lie under them."""
    points, interval = _pooled(curve, name, band), column(name).interval
    kind = QUANTILES if band and alone and curve.varies(name) else ""
    if band and interval and all(map(curve.has, interval)):
        low, high = (curve.pooled(edge)["median"] for edge in interval)
        points, kind = points.assign(low=low, high=high), INTERVAL
    past = curve.extrapolated(points.index)
    # The second starts at the last point inside the pilot, so that the line has no gap.
    parts = {_FORECAST: ~past, _EXTRAPOLATED: past | np.append(past[1:], False)}
    return [Trace(curve, overlay, points[at], kind) for overlay, at in parts.items() if at.any()]


def _bound(curve: Curve, metric: str, named: bool) -> list[Trace]:
    bound, symbol = column(metric).bound or ("", "")
    if (constant := bound_constant(curve, metric, bound)) is None:
        return []
    points = _pooled(curve, bound)
    scaling = f"{symbol} × {constant:.3g}" + f" for {curve.name}" * named
    return [Trace(curve, _BOUND, points.assign(value=constant * points["value"]), scaling=scaling)]


def traces(data: DataSet, metric: str, view: View) -> Iterator[Trace]:
    forecast = metric if metric in FORECASTS.values() else FORECASTS.get(metric, "")
    measured = [curve for curve in data.curves if metric != forecast and curve.has(metric)]
    for curve in data.curves:
        own = [_measured(curve, metric, view.band)] if curve in measured else []
        if curve.has(forecast):
            own += _forecast(curve, forecast, view.band, alone=not measured)
        for trace in (*own, *_bound(curve, metric, named=len(data.curves) > 1)):
            x = curve.pooled(view.x)["median"] if view.measured else trace.points.index
            yield replace(trace, points=trace.points.assign(x=x))
