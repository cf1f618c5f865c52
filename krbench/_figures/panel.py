"""One metric of one data set's curves, drawn on one pair of axes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import metric_name, shown_apart
from krbench._analysis.landmarks import PEAK, best_first, level, thresholds
from krbench._analysis.table import RATIO
from krbench._figures import style
from krbench._figures.looks import MOST_BOLD, READABLE, Look
from krbench._figures.scales import set_metric_scale, set_scale
from krbench._figures.traces import FLAGS, INTERVAL, OVERLAYS, Trace, View, traces
from krbench._figures.wording import axis_name

_THRESHOLD: Look = {"color": "0.6", "linewidth": 0.9, "zorder": 1}
_LEVEL: Look = {"color": "0.35", "linewidth": 0.9, "linestyle": (0, (1, 1.5)), "zorder": 1}
_FLAG: Look = {"linestyle": "none", "markeredgewidth": 0.8}
_HOLLOW: Look = {"markerfacecolor": "none", "markeredgewidth": 0.9, "markersize": 7}
_FADED: Look = {"alpha": 0.35, "linewidth": 0.8, "markersize": 3, "zorder": 1.5}
_UNRESOLVED: Look = {"alpha": 0.3, "linewidth": 2.5}
_LAST: Look = {"markersize": 8}
_FAR_WORSE = 10


class Panel:
    def __init__(self, data: DataSet, metric: str, view: View, title: str, fade: bool) -> None:
        self.data, self.metric, self.view, self.title = data, metric, view, title
        self.peers = [self]  # the panels that share its scale
        self.alone = True  # whether its data set is the figure's only one
        self.traces = list(traces(data, metric, view))
        self.values = np.concatenate([trace.points["value"] for trace in self.traces])
        # Every panel of a data set spans the same steps.
        self.steps = sorted({step for c in data.curves for step in c.rows.index.unique(level=0)})
        self.places = self.steps  # on the horizontal axis
        if view.measured:
            self.places = sorted(pd.concat(t.points["x"] for t in self.traces).dropna())
        self.level = level(data, metric)
        self.named_steps = any(isinstance(step, str | bool) for step in self.places)
        self.faded = best_first(data)[MOST_BOLD:] if fade and len(data.curves) > READABLE else []

    def remarks(self) -> Iterator[str]:
        if self.view.yscale == "log" and (self.values <= 0).any():
            yield "A logarithmic axis cannot show the values at or below 0."
        if (self.values > self.ceiling()).any():
            yield f"The axis ends at {_FAR_WORSE} times the error of predicting the mean."
        if self.faded:
            yield f"All but the {MOST_BOLD} best at the last shared point are pale."
        if scalings := [trace.scaling for trace in self.traces if trace.scaling]:
            where = "" if self.alone else f" on {self.data.title}"
            yield f"The bound{where} is drawn as {'; '.join(scalings)}."

    def _draw_unresolved(
        self, axes: Axes, trace: Trace, look: Look, bottom: float, top: float
    ) -> dict[str, Artist]:
        """A pale bar over the interval, cut to the range of what is resolved."""
        at = trace.unresolved()
        ends = trace.points[["low", "high"]][at].fillna({"low": bottom, "high": top})
        low, high = ends.clip(bottom, top).to_numpy().T
        axes.vlines(self._x(trace)[at], low, high, color=look["color"], **_UNRESOLVED)
        key: Look = {"marker": "|", "markersize": 10, "markeredgewidth": 2.5, "linestyle": "none"}
        return {"too noisy to draw": Line2D([], [], color=style.GREY, **key, **_UNRESOLVED)}

    def _x(self, trace: Trace) -> Any:
        x, curves = trace.points["x"].to_numpy(), self.data.curves
        if not self.named_steps:
            return x
        shift = (curves.index(trace.curve) + 0.5) / len(curves) - 0.5  # so no bar hides another
        return np.array([self.steps.index(step) for step in x]) + shift / 2

    def _draw_trace(self, axes: Axes, trace: Trace, look: Look) -> dict[str, Artist]:
        points = trace.points[["value", "low", "high"]].replace([-np.inf, np.inf], np.nan)
        x, y, curves = self._x(trace), points["value"], self.data.curves
        apart, faded = self.named_steps or len(points) == 1, trace.curve in self.faded
        if trace.overlay:
            # Where dashes tell curves apart, an overlay needs the marker to show whose it is.
            marked = apart or "linestyle" in look
            look = look | OVERLAYS[trace.overlay] | (_HOLLOW if marked else {"marker": ""})
        look = {"markeredgewidth": 0} | look | ({"linestyle": "none"} if apart else {})
        # Curves take turns to carry a marker, so that one lying under another still shows.
        turns = min(len(x) // 4, 3) if len(curves) > 3 else 1
        every = apart or y.hasnans or self.view.measured
        step = 1 if every else max(turns, -(-len(x) // 30))
        look |= {"markevery": (curves.index(trace.curve) % step, step)} | (_FADED if faded else {})
        axes.plot(x, y, label=trace.curve.name, **look)

        keys: dict[str, Artist] = {}
        alpha = 0.2 if len(curves) <= 4 and trace.band != INTERVAL else 0.11
        if trace.band and not faded:
            low, high = (points[edge].where(y.notna()) for edge in ("low", "high"))
            bars = apart or self.view.measured  # which may run back and forth
            lone = (y.notna() & (bars | (y.shift(1).isna() & y.shift(-1).isna()))).to_numpy()
            if lone.any():
                axes.vlines(x[lone], low[lone], high[lone], color=look["color"], linewidth=1)
            if not bars:
                axes.fill_between(x, low, high, color=look["color"], alpha=alpha, linewidth=0)
        if self.view.measured:
            axes.plot(x[-1:], y.iloc[-1:], **look | _LAST)
        if trace.overlay:
            keys[trace.overlay] = Line2D([], [], color=style.GREY, **OVERLAYS[trace.overlay])
        if trace.band == INTERVAL:
            keys[INTERVAL] = Patch(color=style.GREY, alpha=2 * alpha, linewidth=0)
        for flag, (text, mark) in FLAGS.items() if trace.overlay is None else ():
            if (at := y.index.isin(trace.curve.flagged(flag)) & y.notna().to_numpy()).any():
                ink, heights = style.rc("text.color", "black"), y[at].clip(upper=self.ceiling())
                (keys[text],) = axes.plot(x[at], heights, color=ink, **_FLAG, **mark)
        return keys

    def ceiling(self) -> float:
        """Panels that share a scale cut off what is far worse than predicting the mean."""
        if len(self.peers) == 1 or self.metric != "test_mse" or self.view.yscale:
            return np.inf
        mean = max(peer.level[1].max() if peer.level else np.inf for peer in self.peers)
        return _FAR_WORSE * mean

    def _set_scales(self, axes: Axes) -> None:
        extents = [trace.extent() for peer in self.peers for trace in peer.traces]
        values, edges = (np.concatenate(each) for each in zip(*extents, strict=True))
        if not len(values):  # nothing is resolved, so the bars set the scale
            points = pd.concat(trace.points for peer in self.peers for trace in peer.traces)
            values = points.filter(["mean", "low", "high"]).stack().dropna().to_numpy()
        levels = [peer.level[1] for peer in self.peers if peer.level]
        values = np.concatenate([np.minimum(values, self.ceiling()), *levels])
        set_metric_scale(axes.yaxis, self.metric, values, edges, self.view.yscale)
        if any(trace.mean for peer in self.peers for trace in peer.traces):
            # Up to a tenth of it is noise, which would look like a shape on an axis cut short.
            values = np.concatenate([values, edges, [0] * (axes.get_yscale() == "linear")])
        elif len(self.peers) == 1:  # among several, one wild band would squeeze all the curves
            values = np.concatenate([values, edges])
        shown = values[values > 0] if axes.get_yscale() == "log" else values
        axes.update_datalim(np.column_stack([shown, shown]), updatex=False)
        if len(self.peers) > 1:
            axes.autoscale_view(scalex=False)
            axes.set_autoscaley_on(False)
        if self.named_steps:
            texts = shown_apart(self.steps)
            names = [texts[step] for step in self.steps]
            crowded = len(names) * max(map(len, names)) > 4 * axes.xaxis.get_tick_space()
            slant: Any = {"rotation": 30, "ha": "right"} if crowded else {}
            axes.set_xticks(range(len(names)), names, parse_math=False, **slant)
            axes.set_xlim(-0.5, len(names) - 0.5)
        else:
            places = [place for peer in self.peers for place in peer.places]
            set_scale(axes.xaxis, places)
            axes.update_datalim([(place, 1) for place in places], updatey=False)

    def _draw_marks(self, axes: Axes) -> dict[str, Artist]:
        keys: dict[str, Artist] = {}
        x = self.view.x
        if self.level:
            name, heights = self.level
            if heights.max() > 1.02 * heights.min() and not self.view.measured:
                places = range(len(heights)) if self.named_steps else heights.index
                (keys[name],) = axes.plot(places, heights, **_LEVEL)
            else:
                keys[name] = axes.axhline(heights.median(), **_LEVEL)
        marks = {} if self.view.measured else thresholds(self.data, x, self.steps)
        for name, sizes in marks.items():
            for size in sizes:
                axes.axvline(size, **_THRESHOLD)
            if self.alone and x != RATIO:
                texts = shown_apart(sizes)
                name += f"{': n' * (name == PEAK)} = {', '.join(texts[size] for size in sizes)}"
            keys[name] = Line2D([], [], marker="|", markersize=10, linestyle="none", **_THRESHOLD)
        return keys

    def draw(self, axes: Axes, looks: Mapping[Curve, Look]) -> dict[str, Artist]:
        """Draw the panel, and return the legend's keys to all but the curves themselves."""
        self._set_scales(axes)
        keys: dict[str, Artist] = {}
        for trace in self.traces:
            keys |= self._draw_trace(axes, trace, looks[trace.curve])
        keys |= self._draw_marks(axes)
        if noisy := [trace for trace in self.traces if trace.unresolved().any()]:
            limits = axes.get_ylim()
            for trace in noisy:
                keys |= self._draw_unresolved(axes, trace, looks[trace.curve], *limits)
            axes.set_ylim(limits, auto=None)
        axes.set_xlabel(axis_name(self.view.x), parse_math=False)
        if self is self.peers[0] or axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(metric_name(self.metric, self.data.units), parse_math=False)
        if self.title:
            axes.set_title(self.title, parse_math=False)
        return keys
