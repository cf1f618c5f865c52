"""Comparisons and ranks as tables of text: for the terminal, the page and LaTeX."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from krbench._analysis.compare import Comparison
from krbench._analysis.labels import counted, grouped, metric_name
from krbench._analysis.ranks import Ranks
from krbench._analysis.text import NO_VALUE, frame, legend, listed, marked, number

MOST_WIDE_COLUMNS = 4  # with room for a standard error


def _between(low: float, high: float) -> str:
    return f"{number(low, 3)} to {number(high, 3)}" if pd.notna(low) else NO_VALUE


def _standing(row: Any) -> str:
    """The place, then the verdict and any flag."""
    words = ["best" if row.winner else number(row.rank)] * (row.verdict != "failed")
    return ", ".join(dict.fromkeys([*words, row.verdict, *["imprecise"] * row.imprecise]))


def _line(row: Any, metric: str) -> dict[str, str]:
    line = {"model": row.model, metric: number(row.mean), "stderr": number(row.stderr, 2)}
    if pd.notna(row.ratio):
        gap = {
            "ratio": number(row.ratio, 3),
            "95% interval": _between(row.ratio_low, row.ratio_high),
        }
    else:
        gap = {"difference": number(row.difference, 3), "95% interval": _between(row.low, row.high)}
    line |= dict.fromkeys(gap, NO_VALUE) if row.model == row.reference else gap
    line |= {"Holm's p": number(row.p_value, 2), "rank": _standing(row)}
    return line | {"seconds a fit": number(row.seconds, 2)}


def contests(comparison: Comparison) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each data set and size: the data's name, a heading, and a line for each model."""
    units = {model.data: model.data_set.units for model in comparison.entrants}
    for rows in comparison.by_place():
        data, metric = rows[0].data, metric_name(comparison.metric, units[rows[0].data])
        trials = f", means of {number(rows[0].trials)} paired trials" * (rows[0].trials > 1)
        against = f", against {comparison.reference}" * bool(comparison.reference)
        heading = f"{data} at n = {rows[0].n}{trials}{against}"
        yield data, heading, frame([_line(row, metric) for row in rows])


def winners(comparison: Comparison) -> pd.DataFrame:
    """A line for each data set and size: the best model, then those not told apart from it."""
    lines = []
    for rows in comparison.by_place():
        names = {
            verdict: listed(
                r.model + " (imprecise)" * r.imprecise for r in rows if r.verdict == verdict
            )
            for verdict in ("best", "tied", "untested")
        }
        line = {"data": rows[0].data, "best": names["best"], "not told apart from": names["tied"]}
        line |= {"not tested against": names["untested"], "n": str(rows[0].n)}
        line[f"mean {metric_name(comparison.metric)}"] = number(rows[0].mean)
        lines.append({key: text or NO_VALUE for key, text in line.items()})
    return frame(lines)


def key(results: Comparison | Ranks) -> str:
    """What the marks in `matrices` or `rank_matrix` mean."""
    rest = f"Models with no mark are told apart from {results.reference or 'it'}."
    marks = legend(results.rows.itertuples(), results.reference)
    return " ".join(["Bold marks the best model.", *marks, rest])


def _name(model: str, reference: str | None) -> str:
    return model + " (reference)" * (model == reference)


def _cell(row: Any, with_stderr: bool) -> str:
    text = "failed" if row.verdict == "failed" else number(row.mean, zeros=True)
    if with_stderr and pd.notna(row.stderr):
        text += f" ± {number(row.stderr, 2, zeros=True)}"
    return marked(text, row)


def matrices(comparison: Comparison) -> Iterator[pd.DataFrame]:
    """Means by data set and model, one table for each line-up, with its longer side downward."""
    order = list(dict.fromkeys(model.name for model in comparison.entrants))
    places = [
        sorted(rows, key=lambda row: order.index(row.model)) for rows in comparison.by_place()
    ]
    for alike in grouped(places, lambda rows: tuple(row.model for row in rows)):
        wide = min(len(alike), len(alike[0])) <= MOST_WIDE_COLUMNS
        names = [_name(row.model, comparison.reference) for row in alike[0]]
        cells = [[_cell(row, wide) for row in rows] for rows in alike]
        if len(names) > len(alike):
            head = ["model", *(f"{rows[0].data}, n = {rows[0].n}" for rows in alike)]
            lines = list(zip(names, *cells, strict=True))
        else:
            head = ["data", "n", *names]
            lines = [(r[0].data, str(r[0].n), *row) for r, row in zip(alike, cells, strict=True)]
        yield pd.DataFrame(lines, columns=head, dtype=object)


def rank_title(ranks: Ranks) -> str:
    return f"Mean rank by {metric_name(ranks.metric)} across data sets, with its 95% interval."


def rank_matrix(ranks: Ranks) -> pd.DataFrame:
    """Mean ranks and their intervals by model and size, the best at the largest size first."""
    columns: dict[str, dict[str, str]] = {}
    rows: Any
    for rows in grouped(ranks.shown.itertuples(), lambda row: row.n):
        cells = columns[f"n = {rows[0].n}, {counted([rows[0].sets], 'set')}"] = {}
        for row in rows:
            text = f"{row.rank:.1f} [{row.rank_low:.1f}, {row.rank_high:.1f}]"
            cells[row.model] = marked(text, row)
    lines = [
        [_name(model, ranks.reference), *(cells.get(model, NO_VALUE) for cells in columns.values())]
        for model in ranks.order
    ]
    return pd.DataFrame(lines, columns=["model", *columns], dtype=object)
