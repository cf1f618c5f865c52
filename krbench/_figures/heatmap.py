"""Heat maps of a metric over n and the ridge: a panel for each model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from krbench._figures import style
from krbench._figures.curves import Curve, DataSet
from krbench._figures.labels import common, counted, joined, metric_name, shown_apart
from krbench._figures.wording import axis_name, decomposition_note, heading
from krbench._results.columns import FORECASTS

_PANELS_A_ROW = 3
_EMPTY = "0.85"
_MARKS: dict[str, dict[str, Any]] = {
    "lowest in its column": {"marker": "o", "markersize": 3.5, "color": "white", "mec": "black"},
    "extrapolated": {"marker": "x", "markersize": 3, "color": style.COLOURS[3], "mew": 0.7},
}
_LOWEST, _EXTRAPOLATED = _MARKS
_THRESHOLD: dict[str, Any] = {"color": style.COLOURS[1], "linewidth": 1.1}


def _label_cells(axis: Axis, steps: Sequence[Any], most: int) -> None:
    texts = shown_apart(steps)
    places = range(0, len(steps), -(-len(steps) // most))
    axis.set_ticks(places, [texts[steps[place]] for place in places], parse_math=False)


class Row:
    """Up to three models of a data set. `medians` are all those that share its colour scale."""

    def __init__(self, data: DataSet, x: str, metric: str, medians: np.ndarray) -> None:
        self.data, self.x, self.metric = data, x, metric
        self.medians = medians[np.isfinite(medians)]
        self.shared = common([curve.label for curve in data.curves])
        self.width = max(len(data.curves) * style.PANEL_WIDTH + 0.8, 5.2)

    def _norm(self) -> Normalize:
        name, options = style.scale_for(self.medians)
        norm = {"linear": Normalize, "log": LogNorm, "symlog": SymLogNorm}[name](**options)
        norm.autoscale_None(self.medians)
        return norm

    def title(self) -> str:
        return heading(self.data, self.shared)

    def caption(self) -> str:
        counts = (n for curve in self.data.curves for n in curve.pooled(self.metric)["trials"])
        pooling = f"Each cell is the median of {counted(counts, 'trial')}."
        note = decomposition_note(self.data.curves, [self.metric])
        return style.sentences([pooling, note, *self.data.remarks])

    def _panel_title(self, curve: Curve) -> list[str]:
        return style.title_lines(joined(curve.label, self.shared), style.PANEL_WIDTH)

    def height(self, width: float) -> float:
        lines = style.title_lines(self.title(), width) + style.wrapped(self.caption(), width)
        above = max(len(self._panel_title(curve)) for curve in self.data.curves)
        return style.PANEL_HEIGHT + (len(lines) + above + 3) * style.LINE_HEIGHT

    def _marked(self, curve: Curve, medians: pd.Series) -> dict[str, pd.Index]:
        choices = medians[medians.groupby(level=self.x).transform("size") > 1].dropna()
        past = curve.extrapolated(medians.index) & (self.metric in FORECASTS.values())
        return {
            _LOWEST: pd.Index(choices.groupby(level=self.x).idxmin()),
            _EXTRAPOLATED: medians.index[past],
        }

    def _draw_panel(self, axes: Axes, curve: Curve, norm: Normalize) -> dict[str, Artist]:
        """Draw the cells, and return the legend's entries."""
        medians = curve.pooled(self.metric)["median"]
        cells = medians.unstack(self.x)
        steps, ridges = list(cells.columns), list(cells.index)
        colours = sns.color_palette("mako", as_cmap=True).with_extremes(bad=_EMPTY)
        edges = (np.arange(len(each) + 1) - 0.5 for each in (steps, ridges))
        axes.grid(False)
        axes.pcolormesh(*edges, cells, norm=norm, cmap=colours, edgecolors="face", linewidth=0.1)
        entries: dict[str, Artist] = {}
        for text, points in self._marked(curve, medians).items():
            if len(points):
                x, y = zip(*((steps.index(at), ridges.index(r)) for at, r in points), strict=True)
                look: dict[str, Any] = {"linestyle": "none", "mew": 0.5} | _MARKS[text]
                (entries[text],) = axes.plot(x, y, **look)
        if self.x == "n" and steps[0] <= (d := curve.rows["d"].iloc[0]) <= steps[-1]:
            place = np.interp(np.log(d), np.log(steps), range(len(steps)))
            axes.axvline(place, **_THRESHOLD)
            entries["n = d"] = Line2D([], [], **_THRESHOLD)
        if not np.isfinite(cells).all(axis=None):
            entries["no value"] = Patch(color=_EMPTY)
        _label_cells(axes.xaxis, steps, 6)
        _label_cells(axes.yaxis, ridges, 10)
        axes.set_xlabel(axis_name(self.x), parse_math=False)
        axes.set_ylabel("ridge")
        axes.set_title("\n".join(self._panel_title(curve)), parse_math=False)
        return entries

    def draw(self, part: SubFigure, width: float) -> None:
        panels = list(part.subplots(1, len(self.data.curves), squeeze=False).flat)
        norm, entries = self._norm(), dict[str, Artist]()
        for axes, curve in zip(panels, self.data.curves, strict=True):
            entries |= self._draw_panel(axes, curve, norm)
        bar = part.colorbar(panels[0].collections[0], ax=panels, pad=0.02)
        bar.set_label(metric_name(self.metric, self.data.units), parse_math=False)
        if isinstance(norm, LogNorm):
            style.label_log_axis(bar.ax.yaxis, self.medians)
        style.add_title(part, style.title_lines(self.title(), width))
        keys = [(artist, text) for text, artist in entries.items()]
        style.add_legend(part, keys, style.wrapped(self.caption(), width), width)


def rows(all_data: Sequence[DataSet], x: str, metrics: Sequence[str]) -> list[Row]:
    result = []
    for data in all_data:
        for metric in metrics:
            if curves := [curve for curve in data.curves if curve.has(metric)]:
                medians = np.concatenate([curve.pooled(metric)["median"] for curve in curves])
                size = 2 if len(curves) == 4 else _PANELS_A_ROW
                for start in range(0, len(curves), size):
                    part = replace(data, curves=curves[start : start + size])
                    result.append(Row(part, x, metric, medians))
    return result
