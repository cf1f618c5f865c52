"""Eigenvalues against their index: a panel for each model, and a curve for each matrix."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note, say
from krbench._figures import style
from krbench._figures.curves import data_sets, identifying
from krbench._figures.labels import counted, joined
from krbench._results.columns import MATRICES, NEVER_NULL, REPEATS

# The matrices often coincide, so each is drawn thinner than the one below it.
_LOOKS: list[dict[str, Any]] = [
    {"color": style.COLOURS[5], "linewidth": 4},
    {"color": style.COLOURS[1], "linewidth": 2},
    {"color": style.COLOURS[6], "linestyle": "--"},
    {"color": style.COLOURS[2], "linestyle": ":"},
    {"color": style.COLOURS[4], "linestyle": "-."},
]
_NEEDED = (*NEVER_NULL["spectra"], "decay_first", "decay", "decay_rate", "decay_r2")
_MOST_PANELS, _COLUMNS, _WIDTH, _HEIGHT = 24, 3, 4.2, 4.2


def visible(rows: pd.DataFrame) -> pd.DataFrame:
    """The eigenvalues after the mean's and above rounding level, numbered from 1."""
    matrices = [rows[key] for key in ("experiment", "trial", "matrix")]
    largest = rows["eigenvalue"].abs().groupby(matrices).transform("max")
    clear = rows["eigenvalue"] > rows["n"] * np.finfo(np.float64).eps * largest
    numbered = rows.assign(index=rows["index"] - rows["decay_first"] + 1)
    return numbered[clear & (numbered["index"] > 0)]


def decay_text(rows: pd.DataFrame) -> str:
    """The law that most trials of one matrix chose, with its median rate and quality."""
    fits = rows.drop_duplicates(list(REPEATS))
    if fits["decay"].isna().all():
        return "no decay fitted"
    law = fits["decay"].mode()[0]
    same = fits[fits["decay"] == law]
    share = f" in {len(same)} of {len(fits)} trials" if len(same) < len(fits) else ""
    return (
        f"{law}{share}, a = {same['decay_rate'].median():.2f}, R² = {same['decay_r2'].median():.2f}"
    )


def _panels(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    labels = ["experiment", *REPEATS, *identifying(table.columns)]
    for data in data_sets(table[labels].drop_duplicates().assign(index=1), ("index",)):
        for curve in data.curves:
            rows = table[table["experiment"].isin(curve.experiments)]
            once = rows.drop_duplicates([*REPEATS, "matrix", "index"])
            yield f"{data.title}: {joined(curve.label)}", once


def _draw_panel(axes: Axes, rows: pd.DataFrame, band: tuple[float, float] | None) -> None:
    shown, drawn = visible(rows), []
    for (matrix, name), look in zip(MATRICES.items(), cycle(_LOOKS)):
        own = rows[rows["matrix"] == matrix]
        if own.empty:
            continue
        values = shown[shown["matrix"] == matrix].groupby("index")["eigenvalue"]
        # A median over just the trials that clear rounding level would be too high.
        whole = values.size() == len(own.drop_duplicates(list(REPEATS)))
        median = values.median()[whole]
        marker = "o" if len(median) == 1 else ""
        axes.plot(median.index, median, label=f"{name}: {decay_text(own)}", marker=marker, **look)
        drawn.append(median)
        if band:
            low, high = (values.quantile(share)[whole] for share in band)
            axes.fill_between(median.index, low, high, color=look["color"], alpha=0.2, linewidth=0)
    if any(len(median) for median in drawn):
        axes.set(xscale="log", yscale="log")
    axes.set(xlabel="index", ylabel="eigenvalue")
    axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.2), frameon=False, fontsize=7.5)


def draw(table: pd.DataFrame, band: tuple[float, float] | None) -> Figure:
    if table.empty or any(name not in table for name in _NEEDED):
        raise KrbenchError(
            'table: give rows from load(folder, table="spectra") or spectra.csv, with all their '
            "columns."
        )
    panels = list(_panels(table.reset_index(drop=True)))
    trials = counted((len(rows.drop_duplicates(list(REPEATS))) for _, rows in panels), "trial")
    caption = (
        f"Median of {trials}. Left out: the mean's eigenvalue, and those that are negative or at "
        "rounding level. The fitted laws are i^(−2a), harmonic near a = 0.5, and e^(−ai)."
    )
    if len(panels) > _MOST_PANELS:
        remark = f"This figure holds the first {_MOST_PANELS} of {len(panels)} spectra."
        say(Note(f"{remark} Filter the table to see the others.", warning=True))
        panels, caption = panels[:_MOST_PANELS], f"{caption} {remark}"
    columns = min(len(panels), _COLUMNS)
    lines, width = -(-len(panels) // columns), max(columns * _WIDTH, 5.2)
    with style.paper_style():
        figure, [part] = style.stacked(width, [lines * _HEIGHT + 0.6])
        for place, (title, rows) in enumerate(panels, 1):
            axes = part.add_subplot(lines, columns, place)
            axes.set_title("\n".join(style.wrapped(title, _WIDTH - 0.8)), parse_math=False)
            _draw_panel(axes, rows, band)
        style.add_legend(part, [], style.wrapped(caption, width), width)
    return figure
