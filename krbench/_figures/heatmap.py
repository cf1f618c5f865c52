"""Heat maps of a metric over n and the ridge: a panel for each model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LogNorm, Normalize, SymLogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from krbench._analysis.bias import mean_bias, resampled
from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, counted, joined, metric_name
from krbench._analysis.landmarks import thresholds
from krbench._figures import style
from krbench._figures.layout import Entries, Row
from krbench._figures.scales import label_cells, label_log_axis, scale_for
from krbench._figures.traces import FLAGS
from krbench._figures.wording import axis_name, decomposition_note, heading, remarks, sentences
from krbench._results.columns import FORECASTS

_PANELS_A_ROW = 3
_EMPTY = "0.85"
_MARKS: dict[str, dict[str, Any]] = {
    "lowest in its column": {"marker": "o", "markersize": 3.5, "color": "white", "mec": "black"},
    "extrapolated": {"marker": "x", "markersize": 3, "color": style.COLOURS[3], "mew": 0.7},
    **{text: mark | {"color": style.COLOURS[1], "mew": 1} for text, mark in FLAGS.values()},
}
_LOWEST, _EXTRAPOLATED, *_ = _MARKS
_THRESHOLD: dict[str, Any] = {"color": style.COLOURS[1], "linewidth": 1.1}


def _colours() -> Colormap:
    import seaborn  # noqa: F401 (registers mako; it takes seconds, and only heat maps need it)

    return colormaps.get_cmap(style.rc("image.cmap", "mako")).with_extremes(bad=_EMPTY)


def _values(curve: Curve, metric: str) -> pd.Series:
    if not resampled(curve, metric):
        return curve.pooled(metric)["median"]
    bias = mean_bias(curve)
    return bias["mean"].where(bias["resolved"])


def _marked(curve: Curve, x: str, metric: str, medians: pd.Series) -> dict[str, pd.Index]:
    choices = medians[medians.groupby(level=x).transform("size") > 1].dropna()
    past = curve.extrapolated(medians.index) & (metric in FORECASTS.values())
    flagged = {text: medians.index.isin(curve.flagged(flag)) for flag, (text, _) in FLAGS.items()}
    return {
        _LOWEST: pd.Index(choices.groupby(level=x).idxmin()),
        **{text: medians.index[at] for text, at in {_EXTRAPOLATED: past, **flagged}.items()},
    }


def _draw_panel(
    axes: Axes, data: DataSet, x: str, metric: str, norm: Normalize
) -> dict[str, Artist]:
    """Draw the cells of the data set's one curve, and return the legend's keys."""
    (curve,) = data.curves
    medians = _values(curve, metric)
    cells = medians.unstack(x)
    steps, ridges = list(cells.columns), list(cells.index)
    edges = (np.arange(len(each) + 1) - 0.5 for each in (steps, ridges))
    axes.grid(False)
    axes.pcolormesh(*edges, cells, norm=norm, cmap=_colours(), edgecolors="face", linewidth=0.1)
    keys: dict[str, Artist] = {}
    for text, points in _marked(curve, x, metric, medians).items():
        if len(points):
            places = zip(*((steps.index(at), ridges.index(r)) for at, r in points), strict=True)
            look: dict[str, Any] = {"linestyle": "none", "mew": 0.5} | _MARKS[text]
            (keys[text],) = axes.plot(*places, **look)
    for name, sizes in thresholds(data, x, steps).items():
        for place in np.interp(np.log(sizes), np.log(steps), range(len(steps))):
            axes.axvline(place, **_THRESHOLD)
        keys[name] = Line2D([], [], **_THRESHOLD)
    if not np.isfinite(cells).all(axis=None):
        keys["no value"] = Patch(color=_EMPTY)
    label_cells(axes.xaxis, steps, int(np.clip(axes.xaxis.get_tick_space() - 1, 2, 6)))
    label_cells(axes.yaxis, ridges, 10)
    axes.set_xlabel(axis_name(x), parse_math=False)
    axes.set_ylabel("ridge")
    return keys


def _row(data: DataSet, x: str, metric: str, caption: str, said: list[str]) -> Row:
    """A data set's models, on one colour scale."""
    medians = np.concatenate([_values(curve, metric) for curve in data.curves])
    medians = medians[np.isfinite(medians)]
    shared = common([curve.label for curve in data.curves])

    def paint(panels: list[Axes]) -> Entries:
        name, options = scale_for(medians)
        norm = {"linear": Normalize, "log": LogNorm, "symlog": SymLogNorm}[name](**options)
        norm.autoscale_None(medians if len(medians) else [0, 1])
        keys: dict[str, Artist] = {}
        for axes, curve in zip(panels, data.curves, strict=True):
            keys |= _draw_panel(axes, replace(data, curves=[curve]), x, metric, norm)
            axes.set_title(joined(curve.label, shared) or axes.get_title(), parse_math=False)
        bar = panels[0].figure.colorbar(panels[0].collections[-1], ax=panels, pad=0.02)
        bar.set_label(metric_name(metric, data.units), parse_math=False)
        if name == "log":
            label_log_axis(bar.ax.yaxis, medians)
        return [(artist, text) for text, artist in keys.items()]

    count = len(data.curves)
    columns = 2 if count == 4 else min(count, _PANELS_A_ROW)
    return Row(heading(data, shared), caption, said, count, columns, paint, 3.2 + 0.8 / columns)


def _caption(curves: Sequence[Curve], metrics: Sequence[str]) -> str:
    drawn = [(curve, metric) for curve in curves for metric in metrics if curve.has(metric)]
    counts = [n for curve, metric in drawn for n in curve.pooled(metric)["trials"]]
    parts = [f"Each cell is the median of {counted(counts or [0], 'trial')}."]
    if any(resampled(curve, metric) for curve, metric in drawn):
        parts.append("The resampled bias is a mean, and has no value where it is too noisy.")
    return sentences([*parts, decomposition_note(curves, metrics)])


def rows(all_data: Sequence[DataSet], x: str, metrics: Sequence[str]) -> list[Row]:
    caption = _caption([curve for data in all_data for curve in data.curves], metrics)
    return [
        _row(replace(data, curves=curves), x, metric, caption, remarks(all_data))
        for data in all_data
        for metric in metrics
        if (curves := [curve for curve in data.curves if curve.has(metric)])
    ]
