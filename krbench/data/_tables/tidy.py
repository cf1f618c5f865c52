"""Undoing what saving does to a table: a row of totals, an index column, empty columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from krbench.data._limits import Unreadable
from krbench.data._tables.dates import is_date
from krbench.data._tables.reading import Reading, is_named, listed, take
from krbench.data._tables.totals import find_totals

# A blank name, and what pandas, readr and Arrow write in its place.
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__")
# pandas' reset_index gives these, but so may a user.
_INDEX_NAME = re.compile(r"index|level_\d+|#", re.IGNORECASE)


def tidy(read: Reading) -> Reading:
    """Each change adds a remark."""
    if read.frame.empty:
        raise Unreadable("it has no rows.", "Check the file.")
    kept, remarks, cautions = find_totals(read.frame)
    frame = read.frame if kept.all() else read.frame[kept]
    read = replace(read, frame=frame, remarks=(*read.remarks, *remarks), cautions=(*cautions,))
    named, starts_empty = is_named(frame.columns), np.flatnonzero(frame.iloc[:1].isna()).tolist()
    blank = [j for j in starts_empty if not named or _UNNAMED.fullmatch(frame.columns[j])]
    return without_index(read, [j for j in blank if frame.iloc[:, j].isna().all()])


def without_index(read: Reading, empty: list[int]) -> Reading:
    """Without a saved index, and without the columns in `empty`."""
    frame, labels = read.frame, list(read.frame.columns)
    filled: list[int] = []
    index: list[int] = []
    for column in sorted(set(range(len(labels))) - set(empty)):
        is_index = _is_index(frame, labels[column], column, leading=not filled)
        (index if is_index else filled).append(column)
    if not filled and index:
        filled.append(index.pop())
    shown = [column if label == "" else label for column, label in enumerate(labels)]
    remarks = [f"left out the empty column {listed(shown[j] for j in empty)}"] * bool(empty)
    remarks += [f"left out column {listed(shown[j] for j in index)}, a saved index"] * bool(index)
    kept = take(frame, filled).copy(deep=False)
    if "" in kept.columns:
        kept.columns = pd.Index([label or str(j) for j, label in enumerate(kept.columns)])
    elif empty and not is_named(kept.columns):
        kept.columns = pd.RangeIndex(len(filled))
    return replace(
        read,
        frame=kept,
        remarks=(*read.remarks, *remarks),
        aliases={**read.aliases, **{labels[column]: [] for column in index}},
        renumbered=filled != list(range(len(filled))),
        dated=read.dated or any(is_date(str(frame.iloc[0, column])) for column in index),
    )


def _is_index(frame: pd.DataFrame, label: object, column: int, leading: bool) -> bool:
    if not isinstance(label, str):
        return False
    if _UNNAMED.fullmatch(label):
        return leading or (bool(label) and _are_row_numbers(frame.iloc[:, column]))
    return (
        leading and bool(_INDEX_NAME.fullmatch(label)) and _are_row_numbers(frame.iloc[:, column])
    )


def _are_row_numbers(cells: pd.Series) -> bool:
    values = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    return bool(((values >= 0) & (values == values.round())).all() and values.is_unique)
