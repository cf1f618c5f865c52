"""Undoing what saving does to a table: an index column, empty columns, booleans as words."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from krbench.data._base import Array
from krbench.data._limits import Unreadable
from krbench.data._tables.table import Table
from krbench.data._tables.totals import with_totals_noted

# A blank name, and what pandas, readr and Arrow write in its place.
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
# pandas' reset_index gives these, but so may a user.
_INDEX_NAME = re.compile(r"index|level_\d+|#", re.IGNORECASE)
_RISING_ROWS = 8  # fewer may rise by chance
_BOOLEANS = {"false": 0.0, "true": 1.0}


def tidy(table: Table) -> Table:
    """Each change adds a remark."""
    if not table.values.size:
        raise Unreadable("it has no rows.", "Check the file.")
    table = with_totals_noted(_read_booleans(table))
    return without_index(table, [c for c in range(table.width) if _is_empty(table, c)])


def without_index(table: Table, empty: Sequence[int] = ()) -> Table:
    """The table without a saved index, and without the columns in `empty`."""
    filled: list[int] = []
    index: list[int] = []
    for column in sorted(set(range(table.width)) - set(empty)):
        (index if _is_index(table, column, leading=not filled) else filled).append(column)
    if not filled and index:
        filled.append(index.pop())
    if not empty and not index:
        return table
    remarks = [f"left out the empty column {table.listed(empty)}"] * bool(empty)
    remarks += [f"left out column {table.listed(index)}, a saved index"] * bool(index)
    kept = table.take(filled)
    return replace(
        kept,
        aliases=kept.aliases | {table.names[column]: [] for column in index if table.names},
        renumbered=filled != list(range(len(filled))),
        remarks=(*table.remarks, *remarks),
        positions=None,
    )


def may_be_index(table: Table, column: int) -> bool:
    """Whether a column that was kept deserves a warning."""
    name, values = table.name(column), table.values[:, column]
    if _UNNAMED.fullmatch(name) or _INDEX_NAME.fullmatch(name):
        return _are_whole(values)
    if column or len(values) < 3 or not _are_row_numbers(values):
        return False
    # The rows may have been shuffled or filtered before they were saved.
    counts = values.min() <= 1 and np.ptp(values) == len(values) - 1
    return bool(counts or (len(values) >= _RISING_ROWS and (np.diff(values) > 0).all()))


def _is_empty(table: Table, column: int) -> bool:
    if column in table.words or (table.names and not _UNNAMED.fullmatch(table.names[column])):
        return False
    values = table.values[:, column]
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _is_index(table: Table, column: int, leading: bool) -> bool:
    if table.names is None:
        return False
    name, values = table.names[column], table.values[:, column]
    if _UNNAMED.fullmatch(name):
        return leading or (bool(name) and _are_row_numbers(values))
    return leading and bool(_INDEX_NAME.fullmatch(name)) and _are_row_numbers(values)


def _are_whole(values: Array) -> bool:
    return bool(((values >= 0) & (values == np.round(values))).all())


def _are_row_numbers(values: Array) -> bool:
    return _are_whole(values) and len(np.unique(values)) == len(values)


def _read_booleans(table: Table) -> Table:
    columns = [
        column
        for column, words in sorted(table.words.items())
        if all(word is None or word.lower() in _BOOLEANS for word in words)
    ]
    for column in columns:
        for row, word in enumerate(table.words.pop(column)):
            if word is not None:
                table.values[row, column] = _BOOLEANS[word.lower()]
    return table.with_booleans(columns)
