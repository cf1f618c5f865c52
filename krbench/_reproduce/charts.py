"""Panels of measured curves, with theory and published points over them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krbench._analysis.curves import QUARTILES
from krbench._analysis.labels import counted
from krbench._figures import scales, style
from krbench._figures.layout import framed, legend_below
from krbench._figures.wording import axis_name, sentences
from krbench._reproduce.measures import fitted_scale, medians

_PANEL_WIDTH = 3.7


@contextmanager
def panels(
    table: pd.DataFrame, title: str, shape: tuple[int, int], caption: str = ""
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Once they are drawn, each panel gets its scales and its own legend."""
    trials = counted([len(table.drop_duplicates(["seed", "trial"]))], "trial")
    with style.paper_style():
        size = (max(shape[1] * _PANEL_WIDTH, 5.2), 4)
        figure = style.NotebookFigure(figsize=size, layout="constrained")
        part = figure.add_subfigure(figure.add_gridspec()[0])
        all_axes = list(part.subplots(*shape, squeeze=False).flat)
        yield figure, all_axes
        for axes in all_axes:
            _finish(axes)
        caption = sentences([f"Median and quartiles of {trials}.", caption])
        figure.set_figheight(framed(part, all_axes, title, caption, []))


def _finish(axes: Axes) -> None:
    curves = [line for line in axes.lines if line.get_transform() is axes.transData]
    x, y = np.concatenate([np.asarray(line.get_xydata()) for line in curves]).T
    for axis, values in ((axes.xaxis, x), (axes.yaxis, y)):
        # Logarithmic even over a short range, since the claims are about power laws.
        scales.set_scale(axis, values, name="log" if values.min() > 0 else None)
    axes.autoscale()
    legend_below(axes)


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
