"""One metric of one data set's curves, drawn on one pair of axes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import metric_name, shown_apart
from krbench._analysis.table import RATIO
from krbench._figures import style
from krbench._figures.scales import set_scale
from krbench._figures.traces import FLAGS, INTERVAL, OVERLAYS, PEAK, Trace, thresholds, traces
from krbench._figures.wording import axis_name
from krbench._results.columns import LISTS

_THRESHOLD: dict[str, Any] = {"color": "0.6", "linewidth": 0.9, "zorder": 1}
_FLAG: dict[str, Any] = {"linestyle": "none", "markeredgewidth": 0.8}
_HOLLOW = {"markerfacecolor": "none", "markeredgewidth": 0.9, "markersize": 7}


class Panel:
    def __init__(
        self,
        data: DataSet,
        x: str,
        metric: str,
        band: tuple[float, float] | None,
        yscale: str | None,
    ) -> None:
        self.data, self.x, self.metric, self.yscale = data, x, metric, yscale
        self.traces = list(traces(data, metric, band))
        self.medians = np.concatenate([trace.points["median"] for trace in self.traces])
        # Every panel of a data set spans the same steps.
        self.steps = sorted({step for c in data.curves for step in c.rows.index.unique(level=0)})
        self.named_steps = any(isinstance(step, str | bool) for step in self.steps)

    def remarks(self) -> Iterator[str]:
        if self.yscale == "log" and (self.medians <= 0).any():
            yield "A logarithmic axis cannot show the values at or below 0."
        for curve in self.data.curves:
            if self.metric in LISTS and curve.has(self.metric):
                last = curve.listed(self.metric).groupby(level=self.x).median().iloc[-1]
                least = ", ".join(map(str, last.nsmallest(3).index))
                yield f"The lowest lines of {curve.name} end as features {least}, counting from 0."

    def _draw_trace(self, axes: Axes, trace: Trace, look: dict[str, Any]) -> dict[str, Artist]:
        points, curves = trace.points.where(np.isfinite(trace.points)), self.data.curves
        x, place = points.index.to_numpy(), curves.index(trace.curve)
        apart = self.named_steps or len(points) == 1
        if self.named_steps:  # side by side, so that no bar hides another
            shift = (place + 0.5) / len(curves) - 0.5
            x = np.array([self.steps.index(step) for step in x]) + shift / 2
        if trace.overlay:
            # Where dashes tell curves apart, an overlay needs the marker to show whose it is.
            marked = apart or "linestyle" in look
            look = look | OVERLAYS[trace.overlay] | (_HOLLOW if marked else {"marker": ""})
        look = {"markeredgewidth": 0} | look | ({"linestyle": "none"} if apart else {})
        # Curves take turns to carry a marker, so that one lying under another still shows.
        turns = min(len(x) // 5, 4) if len(curves) > 3 else 1
        step = 1 if apart or points["median"].hasnans else max(turns, -(-len(x) // 30))
        every = (place % step, step)
        axes.plot(x, points["median"], markevery=every, label=trace.curve.name, **look)

        keys: dict[str, Artist] = {}
        alpha = 0.2 if len(curves) <= 4 and trace.band != INTERVAL else 0.11
        if trace.band and apart:
            axes.vlines(x, points["low"], points["high"], color=look["color"], linewidth=1)
        elif trace.band:
            low, high = points["low"], points["high"]
            axes.fill_between(x, low, high, color=look["color"], alpha=alpha, linewidth=0)
        if trace.overlay:
            keys[trace.overlay] = Line2D([], [], color=style.GREY, **OVERLAYS[trace.overlay])
        if trace.band == INTERVAL:
            keys[INTERVAL] = Patch(color=style.GREY, alpha=2 * alpha, linewidth=0)
        for flag, (text, mark) in FLAGS.items() if trace.overlay is None else ():
            at = points.index.isin(trace.curve.flagged(flag)) & points["median"].notna().to_numpy()
            if at.any():
                ink = style.rc("text.color", "black")
                (keys[text],) = axes.plot(x[at], points["median"][at], color=ink, **_FLAG, **mark)
        return keys

    def _set_scales(self, axes: Axes) -> None:
        edges = [t.points[edge] for t in self.traces if t.band for edge in ("low", "high")]
        set_scale(axes.yaxis, self.medians, np.concatenate([[], *edges]), self.yscale)
        if self.named_steps:
            texts = shown_apart(self.steps)
            names = [texts[step] for step in self.steps]
            crowded = len(names) * max(map(len, names)) > 4 * axes.xaxis.get_tick_space()
            slant: Any = {"rotation": 30, "ha": "right"} if crowded else {}
            axes.set_xticks(range(len(names)), names, parse_math=False, **slant)
            axes.set_xlim(-0.5, len(names) - 0.5)
        else:
            set_scale(axes.xaxis, self.steps)
            axes.update_datalim([(self.steps[0], 1), (self.steps[-1], 1)], updatey=False)

    def draw(
        self, axes: Axes, looks: Mapping[Curve, dict[str, Any]], state_sizes: bool
    ) -> dict[str, Artist]:
        """Draw the panel, and return the legend's keys to all but the curves themselves."""
        self._set_scales(axes)
        keys: dict[str, Artist] = {}
        for trace in self.traces:
            keys |= self._draw_trace(axes, trace, looks[trace.curve])
        for name, places in thresholds(self.data, self.x, self.steps).items():
            for place in places:
                axes.axvline(place, **_THRESHOLD)
            if state_sizes and self.x != RATIO:
                texts = shown_apart(places)
                name += f"{': n' * (name == PEAK)} = {', '.join(texts[place] for place in places)}"
            keys[name] = Line2D([], [], marker="|", markersize=10, linestyle="none", **_THRESHOLD)
        axes.set_xlabel(axis_name(self.x), parse_math=False)
        axes.set_ylabel(metric_name(self.metric, self.data.units), parse_math=False)
        return keys
