"""Across data sets: each model's mean rank, and its ratio to the best, against n."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from krbench._analysis.labels import counted, metric_name, span
from krbench._analysis.ranks import LEAST_SETS, Ranks
from krbench._analysis.text import listed
from krbench._figures import layout, style
from krbench._figures.looks import Look, by_model
from krbench._figures.scales import set_scale
from krbench._figures.wording import axis_name, shortened

_MOST_TICKS, _MOST_MODELS, _LEADERS, _LONGEST_NAME = 6, 16, 3, 30
_DOTS: dict[str, Look] = {
    "best": {"marker": "*", "markersize": 11},
    "not told apart from {}": {"marker": "o", "markersize": 5},
    "told apart from {}": {"marker": "o", "markersize": 4, "markerfacecolor": "white"},
    "not tested": {"marker": "|", "markersize": 5},
}


def _dot(row: Any) -> str:
    best, tied, apart, untested = _DOTS
    kinds = {"tied": tied, "reference": tied, "untested": untested}
    return best if row.winner else kinds.get(row.verdict, apart)


def _line(axes: Axes, rows: pd.DataFrame, name: str, look: Look, *, leads: bool) -> None:
    rows, colour = rows.replace(np.inf, np.nan), look["color"]
    look = look | ({"linewidth": 2, "zorder": 3} if leads else {"linewidth": 0.9, "alpha": 0.7})
    axes.plot(rows["n"], rows[name], markevery=[], **look)
    edges = rows["n"], rows[f"{name}_low"], rows[f"{name}_high"]
    # Few sets, or one extreme ratio, would make a band cover the panel.
    if leads and name == "rank" and len(rows) > 1 and rows["sets"].min() >= LEAST_SETS:
        axes.fill_between(*edges, color=colour, alpha=0.16, linewidth=0)
    elif leads or len(rows) == 1:
        reach = (rows[name] - edges[1]).clip(0), (edges[2] - rows[name]).clip(0)
        axes.errorbar(rows["n"], rows[name], reach, fmt="none", color=colour, capsize=3, lw=0.9)
    for row, n, value in zip(rows.itertuples(), rows["n"], rows[name], strict=True):
        axes.plot(n, value, color=colour, zorder=4, **_DOTS[_dot(row)])


def _name_lines(
    axes: Axes, last: pd.DataFrame, looks: Mapping[str, Look], leaders: Sequence[str]
) -> None:
    """Names at the right edge, as near their lines' ends as they can be without touching."""
    steps = np.arange(len(last)) * np.ptp(axes.get_ylim()) / (_MOST_MODELS + 1)
    heights = isotonic_regression(last["rank"] - steps).x.clip(min=1) + steps
    for row, height in zip(last.itertuples(), heights, strict=True):
        model = str(row.model)
        font: Look = {"fontsize": "small", "parse_math": False}
        font |= {"color": looks[model]["color"], "weight": "bold" if model in leaders else "normal"}
        text = shortened(model, _LONGEST_NAME) + "‡" * bool(row.imprecise)
        axes.text(1.02, height, text, transform=axes.get_yaxis_transform(), va="center", **font)


def draw(ranks: Ranks, stressed: Sequence[str] = ()) -> Figure:
    """The leaders, any reference and the `stressed` have thick lines, and 95% intervals."""
    table, names = ranks.shown, ranks.order
    standing = table.groupby("model")["rank"].mean().sort_values(kind="stable").index
    chosen = table["winner"] | table["model"].isin([ranks.reference, *stressed])
    leaders = list(table["model"][chosen])
    leaders = list(dict.fromkeys([*leaders, *standing[: _LEADERS + (len(names) == _LEADERS + 1)]]))
    drawn = list(dict.fromkeys([*leaders, *standing]))[:_MOST_MODELS]
    table = table[table["model"].isin(drawn)]
    curves = {model.name: model.curve for model in ranks.compared.entrants}
    by_curve = by_model([curves[name] for name in curves if name in drawn]).of
    looks = {name: by_curve[curves[name]] for name in drawn}
    sets = table.groupby("n")["sets"].first()
    ticks = sets.iloc[np.unique(np.linspace(0, len(sets) - 1, _MOST_TICKS).round().astype(int))]
    if len(sets) == 1:  # side by side, or the intervals would hide each other
        table = table.assign(n=table["n"] * np.geomspace(0.5, 2, len(table)))
    labels = {"rank": "mean rank", "ratio": "ratio to each set's best"}
    ratios = table["ratio"][np.isfinite(table["ratio"])]
    labels = labels if len(ratios) else {"rank": labels["rank"]}
    # A few hopeless models would press the others onto the axis.
    top = ratios[ratios <= max(3, 1.5 * ratios.median() ** 2)].max() * 1.05

    def paint(panels: list[Axes]) -> layout.Entries:
        for axes, (name, label) in zip(panels, labels.items(), strict=True):
            axes.set_xscale("log")
            for model in reversed(drawn):
                _line(
                    axes, table[table["model"] == model], name, looks[model], leads=model in leaders
                )
            axes.set(xlabel=f"{axis_name('n')} (data sets)", ylabel=label)
            axes.set_xticks(ticks.index, [f"{n}\n({count})" for n, count in ticks.items()])
            axes.set_xticks([], minor=True)
        panels[0].set_ylim(table["rank_high"].max() + 0.3, 0.7)
        panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
        last = table.assign(imprecise=table.groupby("model")["imprecise"].transform("any"))
        last = last.drop_duplicates("model", keep="last").sort_values("rank", kind="stable")
        _name_lines(panels[0], last, looks, leaders)
        for axes in panels[1:]:
            set_scale(axes.yaxis, ratios[ratios <= top], name="log" if top > 3 else "linear")
            axes.set_ylim(top, top**-0.04)
        used = set(map(_dot, table.itertuples()))
        return [
            (Line2D([], [], color=style.GREY, linestyle="none", **look), text.format(against))
            for text, look in _DOTS.items()
            if text in used
        ]

    against, lone = ranks.reference or "the best", ranks.rows["n"][ranks.rows["sets"] == 1]
    partly = [str(name) for name, rows in table.groupby("model") if len(rows) < len(sets)]
    remarks = {
        f"Only the best {len(drawn)} models are drawn.": len(drawn) < len(names),
        f"Not run at every n: {listed(partly)}.": partly,
        f"Ratios above {top:.2g} are cut off.": (ratios > top).any(),
        "A model is last where it failed, and then has no ratio.": table["failed"].any(),
        "‡ has imprecise results.": table["imprecise"].any(),
        f"Left out: n = {span(lone) if len(lone) else ''}, which only one data set has.": len(lone),
    }
    title = f"By {metric_name(ranks.metric)}: {counted([len(names)], 'model')}"
    caption = "Higher up is better. Bands and bars are the leaders' 95% intervals over the sets."
    said = [text for text, holds in remarks.items() if holds]
    title += f" on {counted(sets, 'data set')}"
    return layout.draw([layout.Row(title, caption, said, len(labels), len(labels), paint, 4.4)])
