"""Undoing what saving does to a table: an index column, empty columns, booleans as words."""

import re
from dataclasses import replace

import numpy as np

from krbench.data._limits import Unreadable
from krbench.data._table import Table

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")  # as pandas reads back a blank name
_BOOLEANS = {"false": 0.0, "true": 1.0}


def tidy(table: Table) -> Table:
    """Each change adds a remark."""
    if not table.values.size:
        raise Unreadable("it has no rows.", "Check the file.")
    table = _read_booleans(table)
    empty = [column for column in range(table.width) if _is_empty(table, column)]
    filled = sorted(set(range(table.width)) - set(empty))
    index: list[int] = []
    while len(filled) > 1 and _is_index(table, filled[0]):
        index.append(filled.pop(0))
    if not empty and not index:
        return table
    remarks = [f"left out the empty column {table.listed(empty)}"] * bool(empty)
    remarks += [f"left out column {table.listed(index)}, a saved index"] * bool(index)
    kept = table.take(filled)
    return replace(
        kept,
        aliases={table.names[column]: [] for column in index if table.names},
        renumbered=filled != list(range(len(filled))),
        remarks=(*table.remarks, *remarks),
        positions=None,
    )


def _is_empty(table: Table, column: int) -> bool:
    if column in table.words or (table.names and not _UNNAMED.fullmatch(table.names[column])):
        return False
    values = table.values[:, column]
    return bool(np.isnan(values[0]) and np.isnan(values).all())


def _is_index(table: Table, column: int) -> bool:
    if table.names is None:
        return False
    if table.names[column].lower() not in ("index", "#"):
        return bool(_UNNAMED.fullmatch(table.names[column]))
    values = np.sort(table.values[:, column])
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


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
