"""The leaderboard's further figures: error against time, and a panel for each set."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from krbench._analysis.labels import counted, grouped, metric_name
from krbench._analysis.leaderboard import Leaderboard
from krbench._figures import layout
from krbench._figures.looks import Look, by_model
from krbench._figures.scales import set_metric_scale, set_scale
from krbench._results.suite import SIMULATED

_PANELS = 9


def _drawn(
    board: Leaderboard, parts: Sequence[Any], panel: Callable[..., None], title: str, caption: str
) -> Figure:
    """A panel for each part, over one legend. Entered models are drawn larger."""
    curves = {model.name: model.curve for model in board.models}
    by_curve = by_model(list(curves.values())).of
    looks: dict[str, Look] = {
        name: by_curve[curves[name]] | {"linewidth": 0.9, "markersize": 4, "label": name}
        | ({"linewidth": 2.6, "markersize": 8, "zorder": 3} if name in board.entered else {})
        for name in dict.fromkeys([*board.overall.order, *curves])
    }  # fmt: skip

    def paint(panels: list[Axes]) -> layout.Entries:
        for axes, part in zip(panels, parts, strict=True):
            panel(axes, part, looks)
        drawn = {line.get_label() for axes in panels for line in axes.lines}
        return [(Line2D([], [], **look), name) for name, look in looks.items() if name in drawn]

    return layout.draw([layout.Row(title, caption, [], len(parts), min(len(parts), 3), paint)])


def times(board: Leaderboard) -> pd.DataFrame:
    """The ranks, with the median `seconds` over the sets that count, and whether any is foreign."""
    contests = [each for each in board.overall.compared.contests if each.finished]
    rows = []
    for n, model, sets in board.overall.shown[["n", "model", "sets"]].to_numpy():
        at_n = [each for each in contests if each.n == n]
        whole = sorted(at_n, key=lambda each: -len(each.entries))[:sets]
        seconds, elsewhere = (
            pd.Series([value for each in whole for value in each.values(model, name)])
            for name in ("seconds", "elsewhere")
        )
        rows.append({"seconds": seconds.median(), "elsewhere": elsewhere.any()})
    return pd.concat([board.overall.shown.reset_index(drop=True), pd.DataFrame(rows)], axis=1)


def against_time(board: Leaderboard, table: pd.DataFrame) -> Figure:
    has_ratios = np.isfinite(table["ratio"]).any()
    y, label = ("ratio", "ratio to each set's best") if has_ratios else ("rank", "mean rank")

    def panel(axes: Axes, rows: list[Any], looks: dict[str, Look]) -> None:
        for row in rows:
            look: Look = looks[row.model] | ({"markerfacecolor": "white"} if row.elsewhere else {})
            look["markersize"] += 3
            axes.plot(row.seconds, getattr(row, y), **look)
        title = f"n = {rows[0].n}, {counted([rows[0].sets], 'set')}"
        axes.set(title=title, xlabel="seconds a fit", ylabel=label)
        set_scale(axes.xaxis, [row.seconds for row in rows], name="log")
        set_scale(axes.yaxis, [getattr(row, y) for row in rows])

    caption = "Lower left is better. A hollow point's time may be another machine's."
    caption += ' The baseline "mean" is left out.'  # it would squeeze the others, on both axes
    table = table[table["model"] != "mean"].replace(np.inf, np.nan)
    parts = grouped(table.itertuples(), lambda row: row.n)
    return _drawn(board, parts, panel, f"By {metric_name(board.overall.metric)} and time", caption)


def by_set(board: Leaderboard) -> Iterator[Figure]:
    """Several figures, so that a legend is always in sight."""
    metric = board.overall.metric

    def panel(axes: Axes, models: list[Any], looks: dict[str, Look]) -> None:
        means = {model.name: model.values(metric).mean() for model in models}
        for name, mean in means.items():
            axes.plot(mean.index, mean, **looks[name])
        every = pd.concat(means.values())
        axes.set(title=models[0].data + " (simulated)" * (models[0].data in SIMULATED))
        axes.set_xscale("log")
        axes.set_xticks(sizes := sorted(set(every.index)), list(map(str, sizes)))
        axes.set_xticks([], minor=True)
        set_metric_scale(axes.yaxis, metric, every.to_numpy(), np.empty(0), None)

    parts = grouped(board.models, lambda model: model.data)
    parts.sort(key=lambda models: (models[0].data in SIMULATED, models[0].data))
    for start in range(0, len(parts), _PANELS):
        some = parts[start : start + _PANELS]
        yield _drawn(board, some, panel, f"Mean {metric_name(metric)} against n", "")
