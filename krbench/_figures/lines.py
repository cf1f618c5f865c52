"""Risk curves: a row of panels for each data set, with a panel for each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D

from krbench._figures import style
from krbench._figures.curves import QUARTILES, Curve, DataSet
from krbench._figures.labels import common, counted, grouped, joined, metric_name, shown_apart
from krbench._figures.wording import axis_name, decomposition_note, heading
from krbench._results.columns import FORECASTS, PARAMETER_COUNTS, column

MOST_CURVES = len(style.COLOURS)
_OVERLAYS: dict[str, dict[str, Any]] = {
    "forecast": {"linestyle": "--"},
    "forecast, extrapolated": {"linestyle": ":"},
    "bound × fitted constant": {"linestyle": "-.", "linewidth": 0.9},
}
_FORECAST, _EXTRAPOLATED, _BOUND = _OVERLAYS
_THRESHOLD: dict[str, Any] = {"color": "0.6", "linewidth": 0.9, "zorder": 1}


def _packed(bundles: list[list[Curve]], most: int) -> list[list[Curve]]:
    rows: list[list[Curve]] = []
    for bundle in bundles:
        if rows and len(rows[-1]) + len(bundle) <= most:
            rows[-1] = rows[-1] + bundle
        else:
            rows.append(bundle)
    return rows


def _readable(curves: list[Curve]) -> list[list[Curve]]:
    """At most twelve curves a row, in rows of like size, keeping related curves together."""
    if len(curves) <= MOST_CURVES:
        return [curves]
    key = next(k for k in curves[0].settings if len({c.settings[k] for c in curves}) > 1)
    bundles = [
        part for same in grouped(curves, lambda c: c.settings[key]) for part in _readable(same)
    ]
    return min((_packed(bundles, most) for most in range(1, MOST_CURVES + 1)), key=len)


def _bound_constant(curve: Curve, metric: str, bound: str) -> float | None:
    """The median ratio of a metric to its bound, over the points where both are positive."""
    if not (curve.has(metric) and curve.has(bound)):
        return None
    medians = pd.concat([curve.pooled(m)["median"] for m in (metric, bound)], axis=1)
    usable = medians[(np.isfinite(medians) & (medians > 0)).all(axis=1)].to_numpy()
    return float(np.median(usable[:, 0] / usable[:, 1])) if len(usable) else None


def _shows(curve: Curve, metric: str) -> bool:
    return curve.has(metric) or curve.has(FORECASTS.get(metric, ""))


@dataclass
class _Trace:
    """One line of a panel: a curve's measurement, or one of the overlays."""

    curve: int
    overlay: str | None
    points: pd.DataFrame
    scaling: str = ""  # of a bound


def _traces(curve: Curve, index: int, metric: str, band: tuple[float, float]) -> list[_Trace]:
    traces = []
    forecast = metric if metric in FORECASTS.values() else FORECASTS.get(metric, "")
    if metric != forecast and curve.has(metric):
        traces.append(_Trace(index, None, curve.pooled(metric, band)))
    if curve.has(forecast):
        points = curve.pooled(forecast, band)
        past = curve.extrapolated(points.index)
        if not past.all():
            traces.append(_Trace(index, _FORECAST, points[~past]))
        if past.any():  # from the last point inside the pilot, so that the line has no gap
            traces.append(_Trace(index, _EXTRAPOLATED, points[past | np.append(past[1:], False)]))
    bound, symbol = column(metric).bound or ("", "")
    if constant := _bound_constant(curve, metric, bound):
        scaled = curve.pooled(bound, band).assign(median=lambda rows: constant * rows["median"])
        traces.append(_Trace(index, _BOUND, scaled, f" ({symbol} × {constant:.3g})"))
    return traces


class Row:
    """A data set's panels with their title and legend, measured before they are drawn."""

    def __init__(
        self,
        data: DataSet,
        x: str,
        metrics: Sequence[str],
        band: tuple[float, float] | None,
        looks: dict[str, int],
    ) -> None:
        self.data, self.x, self.band = data, x, band
        self.shared = common([curve.label for curve in data.curves])
        self.looks = [looks.get(joined(c.label), i) for i, c in enumerate(data.curves)]
        self.panels = {
            metric: [
                trace
                for index, curve in enumerate(data.curves)
                for trace in _traces(curve, index, metric, band or QUARTILES)
            ]
            for metric in metrics
            if any(_shows(curve, metric) for curve in data.curves)
        }
        self.traces = [trace for traces in self.panels.values() for trace in traces]
        self.steps = sorted({step for trace in self.traces for step in trace.points.index})
        self.named_steps = any(isinstance(step, str | bool) for step in self.steps)
        self.columns = len(self.panels) if len(self.panels) <= 4 else 3
        self.grid_rows = -(-len(self.panels) // self.columns)
        self.width = max(self.columns * style.PANEL_WIDTH, 5.2)

    def _look(self, curve: int, overlay: str | None) -> dict[str, Any]:
        look = {"color": style.COLOURS[self.looks[curve]], "linewidth": 1.3, "markersize": 4.5}
        marker = {"marker": style.MARKERS[self.looks[curve]], "markeredgewidth": 0}
        return look | (marker if overlay is None else _OVERLAYS[overlay])

    def _thresholds(self) -> tuple[str, list[float]]:
        """Where on the axis the number of rows equals that of the parameters, and its name."""
        if self.x == "n":
            name, places = "n = d", self.data.sizes()
        elif self.x in PARAMETER_COUNTS:
            name = f"{self.x.rpartition('.')[2]} = n"
            places = sorted({curve.settings["n"] for curve in self.data.curves})
        else:
            return "", []
        return name, [place for place in places if self.steps[0] <= place <= self.steps[-1]]

    def _entries(self, width: float) -> list[tuple[Artist, str]]:
        entries: list[tuple[Artist, str]] = []
        for index, curve in enumerate(self.data.curves):
            overlays = [trace.overlay for trace in self.traces if trace.curve == index]
            text = joined(curve.label, self.shared) or ("measured" if None in overlays else "")
            text += "".join(trace.scaling for trace in self.traces if trace.curve == index)
            if text or len(self.data.curves) > 1:
                entries.append((Line2D([], [], **self._look(index, overlays[0])), text))
        drawn = {trace.overlay for trace in self.traces}
        for overlay, look in _OVERLAYS.items():
            if overlay in drawn:
                entries.append((Line2D([], [], color=style.GREY, **look), overlay))
        name, places = self._thresholds()
        if places:
            texts = shown_apart(places)
            mark = Line2D([], [], marker="|", markersize=10, linestyle="none", **_THRESHOLD)
            entries.append((mark, f"{name} = {', '.join(texts[place] for place in places)}"))
        return [(line, "\n".join(style.wrapped(text, width - 0.8))) for line, text in entries]

    def _banded(self, trace: _Trace) -> bool:
        """Forecasts get a band where no measurement's would lie under it."""
        alone = all(other.overlay for other in self.traces)
        return bool(
            self.band and (trace.overlay is None or alone) and trace.points["trials"].max() > 1
        )

    def caption(self) -> str:
        trials = counted((n for trace in self.traces for n in trace.points["trials"]), "trial")
        pooling = "One trial." if trials == "1 trial" else f"Median of {trials}."
        if self.band and any(map(self._banded, self.traces)):
            low, high = (f"{100 * share:g}%" for share in self.band)
            pooling = f"Median and {low} to {high} quantiles of {trials}."
        note = decomposition_note(self.data.curves, self.panels)
        return style.sentences([pooling, note, *self.data.remarks])

    def title(self) -> str:
        return heading(self.data, self.shared)

    def height(self, width: float) -> float:
        _, legend = style.legend_shape([text for _, text in self._entries(width)], width)
        lines = len(style.title_lines(self.title(), width) + style.wrapped(self.caption(), width))
        return self.grid_rows * style.PANEL_HEIGHT + (lines + legend + 1.5) * style.LINE_HEIGHT

    def _draw_trace(self, axes: Axes, trace: _Trace) -> None:
        points = trace.points.where(np.isfinite(trace.points))
        look = self._look(trace.curve, trace.overlay)
        x = points.index.to_numpy()
        apart = self.named_steps or len(points) == 1
        if self.named_steps:  # side by side, so that no bar hides another
            shift = (trace.curve + 0.5) / len(self.data.curves) - 0.5
            x = np.array([self.steps.index(step) for step in x]) + shift / 2
        if apart:
            hollow = {"markerfacecolor": "none", "markeredgewidth": 0.9, "markersize": 7}
            look |= {"marker": style.MARKERS[self.looks[trace.curve]], "linestyle": "none"}
            look |= hollow if trace.overlay else {"markersize": 5}
        label = joined(self.data.curves[trace.curve].label)
        # Curves take turns to carry a marker, so that one lying under another still shows.
        turns = min(len(x) // 5, 4) if len(self.data.curves) > 3 else 1
        step = 1 if apart else max(turns, -(-len(x) // 30))
        axes.plot(x, points["median"], markevery=(trace.curve % step, step), label=label, **look)
        if self._banded(trace) and apart:
            axes.vlines(x, points["low"], points["high"], color=look["color"], linewidth=1)
        elif self._banded(trace):
            alpha = 0.2 if len(self.data.curves) <= 4 else 0.11
            axes.fill_between(
                x, points["low"], points["high"], color=look["color"], alpha=alpha, linewidth=0
            )

    def _draw_panel(self, axes: Axes, metric: str) -> None:
        traces = self.panels[metric]
        edges = [t.points[edge] for t in traces if self._banded(t) for edge in ("low", "high")]
        medians = np.concatenate([trace.points["median"] for trace in traces])
        style.set_scale(axes.yaxis, medians, np.concatenate([[], *edges]))
        if self.named_steps:
            texts = shown_apart(self.steps)
            names = [texts[step] for step in self.steps]
            slant: Any = {"rotation": 30, "ha": "right"} if len("".join(names)) > 28 else {}
            axes.set_xticks(range(len(names)), names, parse_math=False, **slant)
            axes.set_xlim(-0.5, len(names) - 0.5)
        else:
            style.set_scale(axes.xaxis, self.steps)
            # Every panel of the row spans the same steps.
            axes.update_datalim([(self.steps[0], 1), (self.steps[-1], 1)], updatey=False)
        for trace in traces:
            self._draw_trace(axes, trace)
        for place in self._thresholds()[1]:
            axes.axvline(place, **_THRESHOLD)
        axes.set_xlabel(axis_name(self.x), parse_math=False)
        axes.set_ylabel(metric_name(metric, self.data.units), parse_math=False)

    def draw(self, part: SubFigure, width: float) -> None:
        grid = part.add_gridspec(self.grid_rows, self.columns)
        for place, metric in enumerate(self.panels):
            self._draw_panel(part.add_subplot(grid[place]), metric)
        style.add_title(part, style.title_lines(self.title(), width))
        style.add_legend(part, self._entries(width), style.wrapped(self.caption(), width), width)


def rows(
    all_data: Sequence[DataSet], x: str, metrics: Sequence[str], band: tuple[float, float] | None
) -> list[Row]:
    parts = [
        replace(data, curves=curves)
        for data in all_data
        for curves in _readable([c for c in data.curves if any(_shows(c, m) for m in metrics)])
        if curves
    ]
    # A curve keeps its look from row to row, where there are looks enough.
    names = list(dict.fromkeys(joined(curve.label) for part in parts for curve in part.curves))
    looks = {name: look for look, name in enumerate(names)} if len(names) <= MOST_CURVES else {}
    return [Row(part, x, metrics, band, looks) for part in parts]
