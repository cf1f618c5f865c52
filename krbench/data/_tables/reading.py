"""What every reader returns, and how a message names a place in it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from krbench.data._tables.numbers import Notation


@dataclass(frozen=True)
class Reading:
    """A frame, and how it was read.

    Columns without names are labelled by position. The index counts rows from 0, and for a text
    file or a sheet has a second level with their lines. A column with any text is left as it was.
    """

    frame: pd.DataFrame
    remarks: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # what may be wrong with it
    notation: Notation = field(default_factory=Notation)
    # Other names, such as a matrix's for its columns. One that was left out stands for none.
    aliases: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
    misfits: Mapping[str, str] = field(
        default_factory=dict
    )  # variables that are no column, and why
    renumbered: bool = False  # a column was left out that others came after
    dated: bool = False  # the index that was left out held dates

    def remarking(self, remark: str) -> Self:
        return replace(self, remarks=(remark, *self.remarks))


def is_named(labels: pd.Index) -> bool:
    return labels.inferred_type != "integer"


def has_lines(frame: pd.DataFrame) -> bool:
    return frame.index.nlevels == 2


def take(frame: pd.DataFrame, columns: Sequence[int]) -> pd.DataFrame:
    """Numbers stay row by row in memory, which saves the fit a second copy of them."""
    if list(columns) == list(range(frame.shape[1])):
        return frame
    if set(frame.dtypes) != {np.dtype(np.float64)}:
        return frame.iloc[:, list(columns)]
    values = frame.to_numpy().take(columns, axis=1)
    return pd.DataFrame(values, frame.index, frame.columns[list(columns)], copy=False)


def row_name(frame: pd.DataFrame, row: int) -> str:
    if not has_lines(frame):
        return f"row {frame.index[row]} (from 0)"
    number, line = frame.index[row]
    return f"row {number + 1} (line {line})"


def place(frame: pd.DataFrame, row: int, column: int) -> str:
    return f"column {frame.columns[column]}, {row_name(frame, row)}"


def listed(labels: Iterable[object], most: int = 8) -> str:
    names = [str(label) for label in labels]
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])


def count(number: int, noun: str = "row") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
