"""`krbench.plot`: check its arguments, and put the rows of panels on a figure."""

import os
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krbench._analysis.curves import QUARTILES
from krbench._analysis.labels import counted
from krbench._analysis.table import tidy
from krbench._base.checks import choice, number
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note, say
from krbench._figures import arguments, spectra
from krbench._figures.layout import Row, draw, draw_into
from krbench._figures.scales import SCALES
from krbench._figures.style import image_path, save

_MOST_ROWS = 32
_WIDTHS = (2, 50)  # inches


def _band(band: object) -> tuple[float, float] | None:
    match band:
        case None:
            return None
        case [Real() as low, Real() as high] if 0 <= float(low) <= 0.5 <= float(high) <= 1:
            return float(low), float(high)
    raise bad_value("band", band, "give two quantiles around the median, as (0.1, 0.9), or None.")


def _refuse_given(what: str, **values: object) -> None:
    if given := [name for name, value in values.items() if value is not None]:
        raise KrbenchError(f"{', '.join(given)}: these do not apply to {what}. Leave them out.")


def _users_axes(ax: object) -> list[Axes]:
    all_axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all_axes or not all(isinstance(axes, Axes) for axes in all_axes):
        raise bad_value("ax", ax, "give matplotlib Axes, or a list with one for each panel.")
    return all_axes


def _figure(rows: list[Row], all_axes: list[Axes], width: float | None) -> Figure:
    if not all_axes:
        if len(rows) > _MOST_ROWS:
            remark = f"This figure holds the first {_MOST_ROWS} of {len(rows)} rows of panels."
            say(Note(f"{remark} Filter the table, or use the report, which has all.", warning=True))
            rows = rows[:_MOST_ROWS]
            rows[-1].remarks = [*rows[-1].remarks, remark]
        return draw(rows, width)
    if (count := sum(row.panels for row in rows)) != len(all_axes):
        raise KrbenchError(
            f"ax: this figure has {counted([count], 'panel')}, and you gave {len(all_axes)}. Give "
            'Axes for each, filter the table, or draw data sets together with hue="data".'
        )
    draw_into(rows, all_axes)
    for remark in dict.fromkeys(remark for row in rows for remark in row.remarks):
        say(Note(remark))
    figure: Any = all_axes[0].figure
    return figure.figure  # the whole figure, if the axes lie in a subfigure


def plot(
    table: pd.DataFrame,
    *,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    kind: str = "curves",
    band: tuple[float, float] | None = QUARTILES,
    path: str | os.PathLike[str] | None = None,
    hue: str | None = None,
    style: str | None = None,
    yscale: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    width: float | None = None,
) -> Figure:
    """Draw a table from `run` or `load`, so that what was swept can be compared.

    Lines are medians over seeds and trials; a resampled bias is a mean. Whatever else varies gets
    a curve of its own. Past eight curves, a setting parts them over panels, beside a ranking.
    Your rcParams win over this function's style. A table of spectra is drawn against the index.

    Args:
        x: The horizontal axis: "n", "n/d", a setting such as "ridge" or "kernel", or any numeric
            column, such as "seconds". By default n, or the number that varies most at one n.
        y: A numeric column, or one for each panel. By default test MSE, with bias and variance
            where there is room.
        kind: "curves"; "heatmap", for x against the ridge with the metric as colour; or
            "chosen", for what tuning chose: lengthscales, λ, weights and relevances.
        band: The two quantiles that the band spans, or None for no band.
        path: A .png, .pdf or .svg file to save the figure in.
        hue: The column that sets the colour. "data" puts all data sets on the same axes.
        style: The column that sets the dashes.
        yscale: "linear", "log" or "symlog". By default it suits the values.
        ax: Matplotlib Axes to draw on, or a list with one for each panel.
        width: Of the whole figure with its legend, in inches.
    """
    choice("kind", kind, ("curves", "heatmap", "chosen"))
    band, target = _band(band), None if path is None else image_path(path)
    all_axes = [] if ax is None else _users_axes(ax)
    if all_axes:
        _refuse_given("axes of your own", width=width)
    if width is not None and not _WIDTHS[0] <= (width := number("width", width)) <= _WIDTHS[1]:
        raise bad_value("width", width, f"give from {_WIDTHS[0]} to {_WIDTHS[1]} inches.")
    if yscale is not None:
        choice("yscale", yscale, SCALES)
    if isinstance(table, pd.DataFrame) and "eigenvalue" in (*table, *table.index.names):
        other_kind = None if kind == "curves" else kind
        _refuse_given("a table of spectra", x=x, y=y, kind=other_kind, hue=hue, style=style)
        rows = [spectra.row(table, band, yscale)]
    else:
        if kind == "heatmap":
            _refuse_given("a heat map", hue=hue, style=style, yscale=yscale)
        looks: Any = {"band": band, "hue": hue, "style": style, "yscale": yscale}
        rows = arguments.rows(tidy(table), x=x, y=y, kind=kind, given_axes=len(all_axes), **looks)
    figure = _figure(rows, all_axes, width)
    if target:
        save(figure, target)
    return figure
