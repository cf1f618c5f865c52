"""Across data sets: each model's mean rank, and its ratio to the best, against n."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from krbench._analysis.labels import counted, span
from krbench._figures import layout, style
from krbench._figures.scales import set_scale
from krbench._figures.wording import axis_name

_MOST_TICKS = 8


def draw(table: pd.DataFrame, looks: Mapping[str, int], metric: str) -> Figure:
    """`table` is that of `krbench.ranks`, and `looks` has each model's `Curve.look`."""
    # Such as the whole pool of a small data set, which would put a kink in every line.
    lone, table = table[table["sets"] == 1], table[table["sets"] > 1]
    sets = table.groupby("n")["sets"].first()
    ticks = sets.iloc[np.unique(np.linspace(0, len(sets) - 1, _MOST_TICKS).round().astype(int))]
    labels = {"rank": "mean rank (1 is best)", "ratio": "ratio to the best"}

    def paint(panels: list[Axes]) -> layout.Entries:
        for axes, (name, label) in zip(panels, labels.items(), strict=True):
            for model, look in looks.items():
                rows = table[table["model"] == model]
                axes.plot(rows["n"], rows[name].replace(np.inf, np.nan), **style.look(look))
            axes.set(xscale="log", xlabel=f"{axis_name('n')} (data sets)", ylabel=label)
            axes.set_xticks(ticks.index, [f"{n}\n({count})" for n, count in ticks.items()])
            axes.set_xticks([], minor=True)
        panels[0].set_ylim(0.8, len(looks) + 0.2)
        panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
        set_scale(panels[1].yaxis, table["ratio"], name="log" if table["ratio"].max() > 3 else None)
        return list(zip(panels[0].lines, looks, strict=True))

    title = f"By {metric}: {counted([len(looks)], 'model')} on {counted(sets, 'data set')}"
    caption = "A data set counts where every model ran at that n. The ratio is a geometric mean."
    remarks = [f"Left out: n = {span(lone['n'])} where only one has it."] if len(lone) else []
    return layout.draw([layout.Row(title, caption, remarks, 2, 2, paint, 3.8)])
