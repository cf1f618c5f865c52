"""A comparison as tables to read: for the terminal, the page and LaTeX."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from krbench._analysis.compare import Comparison
from krbench._analysis.labels import grouped, metric_name, printable
from krbench._analysis.text import NO_VALUE, Bold, frame, listed, number

_TIES = "any that these trials do not tell apart from it, by Holm's test at the 5% level"
BOLD = (
    f"Bold marks the best model, and {_TIES}. Where the trials allow no test, only the lowest "
    "mean is bold, and the others may be as good."
)
TIED = f"Tied with the best model is {_TIES}. It may still be worse."
_MOST_WIDE_COLUMNS = 4  # with room for a standard error
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"{{{char}}}" for char in "[*"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def _line(row: Any, metric: str, with_ties: bool) -> dict[str, str]:
    tied = with_ties and row.tied is True
    known = pd.notna(row.low) and row.model != row.reference
    return {
        "model": row.model,
        metric: "no value" if pd.isna(row.mean) else number(row.mean),
        "stderr": number(row.stderr, 2),
        "difference": "reference" if row.model == row.reference else number(row.difference, 3),
        "95% interval": f"{number(row.low, 3)} to {number(row.high, 3)}" if known else NO_VALUE,
        "Holm's p": number(row.p_value, 2),
        "rank": "best" if row.rank == 1 else number(row.rank) + ", tied" * tied,
        "seconds a fit": number(row.seconds, 2),
    }


def contests(comparison: Comparison) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """For each data set and size: the data's name, a heading, and a line for each model."""
    units = {model.data: model.data_set.units for model in comparison.entrants}
    for rows in comparison.by_place():
        data, metric = rows[0].data, metric_name(comparison.metric, units[rows[0].data])
        trials = f", means of {number(rows[0].trials)} paired trials" * (rows[0].trials > 1)
        heading = f"{data} at n = {rows[0].n}{trials}"
        yield data, heading, frame([_line(row, metric, not comparison.reference) for row in rows])


def winners(comparison: Comparison) -> pd.DataFrame:
    """A line for each data set and size."""
    lines = []
    for best, *others in comparison.by_place():
        tied = listed(row.model for row in others if row.tied is True)
        tied = tied or ("no test" if others and pd.isna(best.stderr) else NO_VALUE)
        line = {"data": best.data, "best": best.model, "not told apart from": tied}
        lines.append(line | {"n": str(best.n), metric_name(comparison.metric): number(best.mean)})
    return frame(lines)


def _cell(row: Any, with_stderr: bool) -> str:
    text = number(row.mean, zeros=True)
    if with_stderr and pd.notna(row.stderr):
        text += f" ± {number(row.stderr, 2, zeros=True)}"
    return Bold(text) if row.tied is True else text


def matrices(comparison: Comparison) -> Iterator[pd.DataFrame]:
    """Means by data set and model, one table for each line-up, with its longer side downward."""
    order = list(dict.fromkeys(model.name for model in comparison.entrants))
    places = [
        sorted(rows, key=lambda row: order.index(row.model)) for rows in comparison.by_place()
    ]
    for alike in grouped(places, lambda rows: tuple(row.model for row in rows)):
        wide = min(len(alike), len(alike[0])) <= _MOST_WIDE_COLUMNS
        names, cells = (
            [r.model for r in alike[0]],
            [[_cell(r, wide) for r in rows] for rows in alike],
        )
        if len(names) > len(alike):
            head = ["model", *(f"{rows[0].data}, n = {rows[0].n}" for rows in alike)]
            lines = list(zip(names, *cells, strict=True))
        else:
            head = ["data", "n", *names]
            lines = [(r[0].data, str(r[0].n), *row) for r, row in zip(alike, cells, strict=True)]
        yield pd.DataFrame(lines, columns=head, dtype=object)


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _latex_value(cell: str) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times$10\\textsuperscript{\1\2}", cell)
    text = text if cell == NO_VALUE else text.replace("-", "$-$").replace("±", r"$\pm$")
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def latex(comparison: Comparison) -> str:
    """Tabulars to `\\input` in a table of the user's, with what its caption should say."""
    intro = f"Mean {metric_name(comparison.metric)}, with any standard error. {BOLD}"
    remarks = [r"Needs \usepackage{booktabs}.", intro, *(n.text for n in comparison.remarks())]
    lines = [f"% {_escaped(text) if place else text}" for place, text in enumerate(remarks)]
    for matrix in matrices(comparison):
        heads = [_escaped(name) for name in matrix.columns]
        if len(heads) > _MOST_WIDE_COLUMNS:
            heads = [r"\shortstack{" + head.replace(", ", r"\\") + "}" for head in heads]
        body = [[_escaped(name), *map(_latex_value, row)] for name, *row in matrix.to_numpy()]
        head, *rows = (" & ".join(cells) + r" \\" for cells in (heads, *body))
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(heads) - 1)}}}", r"\toprule", head]
        lines += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)
