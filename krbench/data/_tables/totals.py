"""Noticing a row of totals, which would pass for an example."""

import re
from dataclasses import replace

import numpy as np

from krbench.data._tables.table import Table

_TOTAL = re.compile(r"(.* )?(sub-?)?totals? ?:?", re.IGNORECASE)
# These also name categories, so they count only where they stand once in a column.
_SUMMARY = re.compile(r"(sum|summe|gesamt|mean|average|avg|median) ?:?", re.IGNORECASE)


def with_totals_noted(table: Table) -> Table:
    """Before any column is left out, since that column may hold the word Total."""
    cause = _word_for_totals(table) or _sums(table)
    caution = f"{cause}. If that is a row of totals, remove it, or it may count as an example"
    return replace(table, cautions=(caution,)) if cause else table


def _word_for_totals(table: Table) -> str | None:
    for column, words in table.words.items():
        for word in filter(None, dict.fromkeys(words)):
            if _TOTAL.fullmatch(word) or (_SUMMARY.fullmatch(word) and (words == word).sum() == 1):
                return f"{table.place(int((words == word).argmax()), column)} holds {word!r}"
    return None


def _sums(table: Table) -> str | None:
    above, last = table.values[:-1], table.values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        matches = np.isclose(above.sum(axis=0), last, rtol=1e-3, atol=0) & (last != 0)
    # In a few rows, or in one column, the sum may match by chance.
    if len(above) < 4 or matches.sum() <= max(1, np.count_nonzero(np.nan_to_num(last)) / 2):
        return None
    return f"{table.row(len(above))} holds the sums of the rows above it"
