"""Eigenvalues against their index: a panel for each model, and a curve for each matrix."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from krbench._analysis.curves import data_sets
from krbench._analysis.labels import counted
from krbench._analysis.spectra import decay_text, pooled
from krbench._analysis.table import identifying, tidy
from krbench._base.notes import Note, say
from krbench._figures import style
from krbench._figures.layout import Entries, Row, legend_below
from krbench._figures.scales import set_scale
from krbench._results.columns import MATRICES, NEVER_NULL, REPEATS

# The matrices often coincide, so each is drawn thinner than the one below it.
_LOOKS: list[dict[str, Any]] = [
    {"color": style.COLOURS[5], "linewidth": 4},
    {"color": style.COLOURS[1], "linewidth": 2},
    {"color": style.COLOURS[6], "linestyle": "--"},
    {"color": style.COLOURS[2], "linestyle": ":"},
    {"color": style.COLOURS[4], "linestyle": "-."},
]
_MOST_PANELS, _COLUMNS, _PANEL_WIDTH = 24, 3, 4.2


def _panels(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    labels = ["experiment", *REPEATS, *identifying(table.columns)]
    for data in data_sets(table[labels].drop_duplicates().assign(index=1), ("index",)):
        for curve in data.curves:
            rows = table[table["experiment"].isin(curve.experiments)]
            once = rows.drop_duplicates([*REPEATS, "matrix", "index"])
            yield f"{data.title}: {curve.name}", once


def _draw_panel(
    axes: Axes, rows: pd.DataFrame, band: tuple[float, float] | None, yscale: str
) -> None:
    drawn = []
    for (matrix, name), look in zip(MATRICES.items(), cycle(_LOOKS)):
        own = rows[rows["matrix"] == matrix]
        if own.empty:
            continue
        low, median, high = (column for _, column in pooled(own, band or (0.5, 0.5)).items())
        marker = "o" if len(median) == 1 else ""
        axes.plot(median.index, median, label=f"{name}: {decay_text(own)}", marker=marker, **look)
        drawn.append(median)
        if (high > low).any():
            axes.fill_between(median.index, low, high, color=look["color"], alpha=0.2, linewidth=0)
    if any(len(median) for median in drawn):
        every = pd.concat(drawn)
        set_scale(axes.xaxis, every.index, name="log")
        set_scale(axes.yaxis, every, name=yscale)
    axes.set(xlabel="index", ylabel="eigenvalue")
    legend_below(axes)


def row(table: pd.DataFrame, band: tuple[float, float] | None, yscale: str | None = None) -> Row:
    table = tidy(table, (*NEVER_NULL["spectra"], "decay_first"))
    # A matrix of very low rank has no fitted law, so these may be empty or gone.
    table = table.reindex(columns=list(dict.fromkeys([*table, "decay", "decay_rate", "decay_r2"])))
    panels, remarks = list(_panels(table)), []
    trials = counted((len(rows.drop_duplicates(list(REPEATS))) for _, rows in panels), "trial")
    caption = (
        f"Median of {trials}. Left out: the mean's eigenvalue, and those that are negative or at "
        "rounding level. The fitted laws are i^(−2a), harmonic near a = 0.5, and e^(−ai)."
    )
    if len(panels) > _MOST_PANELS:
        remarks.append(f"This figure holds the first {_MOST_PANELS} of {len(panels)} spectra.")
        say(Note(f"{remarks[0]} Filter the table to see the others.", warning=True))
        panels = panels[:_MOST_PANELS]

    def paint(all_axes: list[Axes]) -> Entries:
        for axes, (title, rows) in zip(all_axes, panels, strict=True):
            axes.set_title(title, parse_math=False)
            _draw_panel(axes, rows, band, yscale or "log")
        return []

    return Row("", caption, remarks, len(panels), min(len(panels), _COLUMNS), paint, _PANEL_WIDTH)
