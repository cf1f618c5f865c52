"""Panels of measured curves, with theory and published points over them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krbench._figures import style
from krbench._figures.curves import QUARTILES
from krbench._figures.labels import counted
from krbench._figures.wording import axis_name
from krbench._reproduce.measures import fitted_scale, medians

_WIDTH, _HEIGHT, _LEGEND_FONT = 3.7, 2.7, 8


@contextmanager
def panels(
    table: pd.DataFrame, title: str, shape: tuple[int, int], caption: str = ""
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Once they are drawn, each panel gets its scales and its own legend."""
    width = max(shape[1] * _WIDTH, 5.2)
    trials = counted([len(table.drop_duplicates(["seed", "trial"]))], "trial")
    lines = style.wrapped(style.sentences([f"Median and quartiles of {trials}.", caption]), width)
    with style.paper_style():
        figure, [part] = style.stacked(width, [1])
        all_axes = list(part.subplots(*shape, squeeze=False).flat)
        yield figure, all_axes
        entries = np.reshape([_finish(axes) for axes in all_axes], shape).max(axis=1).sum()
        figure.set_figheight(shape[0] * _HEIGHT + (entries + len(lines) + 3) * style.LINE_HEIGHT)
        style.add_title(part, [title])
        style.add_legend(part, [], lines, width)


def _finish(axes: Axes) -> int:
    curves = [line for line in axes.lines if line.get_transform() is axes.transData]
    x, y = np.concatenate([np.asarray(line.get_xydata()) for line in curves]).T
    for axis, values in ((axes.xaxis, x), (axes.yaxis, y)):
        style.set_scale(axis, values)
        if values.min() > 0:  # even over a short range, since the claims are about power laws
            axes.set(**{f"{axis.axis_name}scale": "log"})
            style.label_log_axis(axis, values)
    axes.autoscale()
    legend = axes.legend(
        loc="upper center", bbox_to_anchor=(0.45, -0.24), frameon=False, fontsize=_LEGEND_FONT
    )
    return len(legend.get_texts())


def measured(
    axes: Axes, rows: pd.DataFrame, metric: str, look: int, label: str, x: str = "n"
) -> pd.Series:
    """Draw the medians, and return them."""
    curve, colour = medians(rows, metric, x), style.COLOURS[look]
    axes.plot(curve, color=colour, linewidth=1.4, marker=".", markersize=4, label=label)
    low, high = (rows.groupby(x)[metric].quantile(share) for share in QUARTILES)
    axes.fill_between(curve.index, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.set_xlabel(axis_name(x))
    return curve


def theory(axes: Axes, curve: pd.Series, over: pd.Series, look: int, name: str) -> None:
    """A curve that holds up to a constant. The legend gives the one that was fitted."""
    scale = fitted_scale(over, curve)
    label = f"{name} × {scale:.3g} (fitted)"
    axes.plot(scale * curve, color=style.COLOURS[look], linewidth=1, linestyle="--", label=label)


def points(axes: Axes, published: pd.DataFrame, look: int, label: str) -> None:
    axes.errorbar(
        published.index,
        published["mean"],
        published["sd"],
        fmt="o",
        color=style.COLOURS[look],
        markerfacecolor="white",
        markersize=4,
        elinewidth=0.7,
        zorder=3,
        label=label,
    )


def thresholds(axes: Axes, places: Sequence[float]) -> None:
    for place in places:
        axes.axvline(place, color="0.6", linewidth=0.9, zorder=1)
