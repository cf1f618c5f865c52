"""Numbers, lists and tables as text."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from krbench._analysis.labels import grouped, span

NO_VALUE = "-"
_MARKS = {
    "†": "is not told apart from {} at the 5% level, and may still differ",
    "?": "could not be tested against {}",
    "‡": "is imprecise: rounding may have left under four digits",
}
_MOST_LISTED = 4


class Bold(str):
    """A cell that the page and LaTeX set in bold."""


def _marks(row: Any) -> str:
    return {"tied": "†", "untested": "?"}.get(row.verdict, "") + "‡" * bool(row.imprecise)


def marked(text: str, row: Any) -> str:
    """Text about a row of `compare` or `ranks`, with the marks that all outputs share."""
    return (Bold if row.winner else str)(text + _marks(row))


def legend(rows: Iterable[Any], reference: str | None = None) -> list[str]:
    """A sentence for each mark that these rows have."""
    used, against = "".join(map(_marks, rows)), reference or "the best"
    return [f"{mark} {text.format(against)}." for mark, text in _MARKS.items() if mark in used]


def number(value: float, digits: int = 4, *, zeros: bool = False) -> str:
    """`zeros` keeps the trailing ones, so that a column's numbers are of one length."""
    if pd.isna(value):
        return NO_VALUE
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:{'#' * zeros}.{digits}g}".removesuffix(".")


def duration(seconds: float) -> str:
    if seconds < 600:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def listed(names: Iterable[str]) -> str:
    """The first few. Names hold commas, so semicolons part them."""
    unique = list(dict.fromkeys(names))
    rest = len(unique) - _MOST_LISTED
    return "; ".join(unique[:_MOST_LISTED]) + (f"; and {rest} more" if rest > 0 else "")


def at_sizes(found: Iterable[tuple[str, int]]) -> str:
    """Each name once, with the range of its sizes."""
    alike = grouped(found, lambda pair: pair[0])
    return listed(f"{same[0][0]} at n = {span(n for _, n in same)}" for same in alike)


def frame(rows: Sequence[dict[str, str]]) -> pd.DataFrame:
    """A table of text, less the columns that hold no value."""
    table = pd.DataFrame(rows).fillna(NO_VALUE)
    return table.loc[:, (table != NO_VALUE).any()]


def aligned(table: pd.DataFrame, left: int = 1) -> list[str]:
    """Indented lines for a terminal. The first `left` columns are flush left, and * is bold."""
    cells = [list(table.columns), *table.to_numpy().tolist()]
    cells = [[f"*{cell}" if isinstance(cell, Bold) else cell for cell in row] for row in cells]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if place < left else ">" for place in range(len(widths))]
    return ["".join(map("  {:{}{}}".format, row, sides, widths)).rstrip() for row in cells]
