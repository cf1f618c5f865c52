"""Curves: a row of panels for each data set, with a panel for each metric."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, counted, grouped, joined
from krbench._figures import style
from krbench._figures.layout import Entries, Row
from krbench._figures.looks import Looks
from krbench._figures.panel import Panel
from krbench._figures.traces import OVERLAYS, QUANTILES, shows
from krbench._figures.wording import decomposition_note, heading, sentences

MOST_CURVES = len(style.COLOURS)
_FEWEST_IN_GRID, _MOST_IN_GRID, _GRID_COLUMNS = 4, 40, 5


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


def _caption(panels: Sequence[Panel], band: tuple[float, float] | None) -> str:
    traces = [trace for panel in panels for trace in panel.traces]
    trials = counted((n for trace in traces for n in trace.points["trials"].dropna()), "trial")
    pooling = "One trial." if trials == "1 trial" else f"Median of {trials}."
    if band and any(trace.band == QUANTILES for trace in traces):
        low, high = (f"{100 * share:g}%" for share in band)
        pooling = f"Median and {low} to {high} quantiles of {trials}."
    elif band and trials != "1 trial" and all(trace.overlay is None for trace in traces):
        pooling = f"The {trials} are identical, so there is no band."
    metrics = [panel.metric for panel in panels]
    return sentences([pooling, decomposition_note((trace.curve for trace in traces), metrics)])


def _remarks(panels: Sequence[Panel]) -> list[str]:
    """Each once. One that holds for only some of the data sets names them."""
    titles: dict[str, dict[str, None]] = {}
    for panel in panels:
        for remark in (*panel.data.remarks, *panel.remarks()):
            titles.setdefault(remark, {})[panel.data.title] = None
    count = len({panel.data.title for panel in panels})
    return [
        remark if len(where) == count else f"{remark[:-1]} ({'; '.join(where)})."
        for remark, where in titles.items()
    ]


def _row(
    all_data: Sequence[DataSet], panels: Sequence[Panel], looks: Looks | None, caption: str
) -> Row:
    """One data set's metrics, or one metric of several data sets."""
    curves, grid = [curve for data in all_data for curve in data.curves], len(all_data) > 1
    if grid:
        curves.sort(key=lambda curve: curve.look)
    shared = common([curve.label for curve in curves])

    def paint(all_axes: list[Axes]) -> Entries:
        # On axes that hold curves already, ours take the next colours and their whole names.
        earlier = len(set(all_axes[0].get_legend_handles_labels()[1]))
        of = {c: looks.of(c) if looks else style.look(c.look + earlier) for c in curves}
        keys: dict[str, Artist] = {}
        for panel, axes in zip(panels, all_axes, strict=True):
            keys |= panel.draw(axes, of, state_sizes=not grid)
            if grid:
                axes.set_title(heading(panel.data, {}), parse_math=False)
        named = looks.legend(curves) if looks else _named(panels, of, {} if earlier else shared)
        lines = [(Line2D([], [], **look), text) for look, text in named]
        return [*lines, *((artist, text) for text, artist in keys.items())]

    if grid:
        columns = min(math.ceil(math.sqrt(len(panels))), _GRID_COLUMNS)
        return Row(joined(shared), caption, _remarks(panels), len(panels), columns, paint, 2.6)
    columns = len(panels) if len(panels) <= 4 else 3
    return Row(heading(all_data[0], shared), caption, _remarks(panels), len(panels), columns, paint)


def _named(
    panels: Sequence[Panel], looks: dict[Curve, dict[str, Any]], shared: dict[str, str]
) -> Iterator[tuple[dict[str, Any], str]]:
    """A key to each model."""
    traces = [trace for panel in panels for trace in panel.traces]
    order = [curve.name for curve in looks]
    traces.sort(key=lambda trace: order.index(trace.curve.name))
    models = grouped(traces, lambda trace: trace.curve.name)
    for same in models:
        curve, measured = same[0].curve, any(trace.overlay is None for trace in same)
        overlay = None if measured else same[0].overlay
        text = joined(curve.label, shared) or ("measured" if measured else "")
        if all(trace.curve is curve for trace in same):
            text += "".join(trace.scaling for trace in same)
        if text or len(models) > 1:
            yield looks[curve] | ({"marker": ""} | OVERLAYS[overlay] if overlay else {}), text


def rows(
    all_data: Sequence[DataSet],
    x: str,
    metrics: Sequence[str],
    band: tuple[float, float] | None,
    yscale: str | None = None,
    looks: Looks | None = None,
    split: bool = True,
) -> list[Row]:
    """With `split`, a data set's curves go on several rows if they are too many for one."""
    parts = []
    for data in all_data:
        shown = [curve for curve in data.curves if any(shows(curve, m) for m in metrics)]
        for curves in filter(None, _readable(shown) if split else [shown]):
            if len({curve.look % MOST_CURVES for curve in curves}) < len(curves):
                # The table has more models than there are colours, and two would meet here.
                curves = [replace(curve, look=look) for look, curve in enumerate(curves)]
            part = replace(data, curves=curves)
            drawn = [metric for metric in metrics if any(shows(c, metric) for c in curves)]
            parts.append((part, [Panel(part, x, metric, band, yscale) for metric in drawn]))
    models = {curve.look for data, _ in parts for curve in data.curves}
    single = len({panel.metric for _, panels in parts for panel in panels}) == 1
    grid = single and len(parts) >= _FEWEST_IN_GRID and (looks or len(models) <= MOST_CURVES)
    size, result = _MOST_IN_GRID if grid else 1, []
    for start in range(0, len(parts), size):
        some = parts[start : start + size]
        panels = [panel for _, own in some for panel in own]
        result.append(_row([data for data, _ in some], panels, looks, _caption(panels, band)))
    return result
