"""A table as every reader returns it, whatever the format."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from krbench.data._base import Array

Words = NDArray[np.object_]

_NUMERIC = "biuf"  # NumPy's kinds: boolean, signed, unsigned, floating


@dataclass(frozen=True)
class Table:
    values: Array  # (rows, columns); NaN where a cell is missing or is not a number
    names: Sequence[str] | None = None
    # For each column with any text: that text, and None in its other cells.
    words: dict[int, Words] = field(default_factory=dict)
    lines: NDArray[np.intp] | None = None  # each row's number in a text file or a sheet
    # Other names, such as a matrix's for its columns. One that was left out stands for none.
    aliases: dict[str, list[int]] = field(default_factory=dict)
    misfits: dict[str, str] = field(default_factory=dict)  # variables that are no column, and why
    renumbered: bool = False  # a column was left out that others came after
    sparse: bool = False  # a column that it lacks is zero
    remarks: tuple[str, ...] = ()  # how it was read
    cautions: tuple[str, ...] = ()  # what may be wrong with it
    positions: Sequence[int] | None = None  # of these columns, in the table they were taken from

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def name(self, column: int) -> str:
        """The column's name, or its position if it has none."""
        if self.names is not None and self.names[column]:
            return self.names[column]
        return str(column if self.positions is None else self.positions[column])

    def row(self, row: int) -> str:
        where = f"{row} (from 0)" if self.lines is None else f"{row + 1} (line {self.lines[row]})"
        return f"row {where}"

    def place(self, row: int, column: int) -> str:
        return f"column {self.name(column)}, {self.row(row)}"

    def listed(self, columns: Sequence[int], most: int = 8) -> str:
        names = [self.name(column) for column in columns]
        return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])

    def with_booleans(self, columns: Sequence[int]) -> Self:
        """The table with a remark that these columns were true and false."""
        remarks = [f"took true as 1 and false as 0 in {self.listed(columns)}"] * bool(columns)
        return replace(self, remarks=(*self.remarks, *remarks))

    def rows(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        words = {column: words[kept] for column, words in self.words.items()}
        return replace(self, values=self.values[kept], words=words, lines=None)

    def take(self, columns: Sequence[int]) -> Self:
        if list(columns) == list(range(self.width)):
            return self
        moved = {old: new for new, old in enumerate(columns)}
        return replace(
            self,
            values=self.values.take(columns, axis=1),
            names=None if self.names is None else [self.names[column] for column in columns],
            words={moved[old]: words for old, words in self.words.items() if old in moved},
            aliases={
                alias: [moved[old] for old in group if old in moved]
                for alias, group in self.aliases.items()
            },
            positions=columns,
        )


def from_array(array: NDArray[Any]) -> Table:
    """A vector is one column, an image is one row, and a structured array's fields are named."""
    if array.dtype.names:
        return side_by_side({name: from_array(array[name]) for name in array.dtype.names})
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    remarks = (f"flattened each example of shape {array.shape[1:]}",) * (array.ndim > 2)
    if matrix.dtype.kind not in _NUMERIC:
        return replace(from_columns(list(matrix.T), None), remarks=remarks)
    return Table(np.ascontiguousarray(matrix, dtype=np.float64), remarks=remarks)


def side_by_side(parts: Mapping[str, Table]) -> Table:
    """A part X of several columns gives X[0], X[1], ..., and X stands for them all."""
    names: list[str] = []
    words: dict[int, Words] = {}
    aliases = {}
    for name, part in parts.items():
        start = len(names)
        aliases[name] = list(range(start, start + part.width))
        words |= {start + column: text for column, text in part.words.items()}
        indexed = [f"{name}[{column}]" for column in range(part.width)]
        names += part.names or ([name] if part.width == 1 else indexed)
    values = np.hstack([part.values for part in parts.values()])
    remarks = tuple(remark for part in parts.values() for remark in part.remarks)
    return Table(values, names, words, aliases=aliases, remarks=remarks)


def from_frame(frame: Any) -> Table:
    names = [str(name).strip() for name in frame.columns]
    kinds = [dtype.kind for dtype in frame.dtypes]
    if set(kinds) <= set(_NUMERIC):
        table = Table(np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C"), names)
    else:
        table = from_columns([_series_cells(series) for _, series in frame.items()], names)
    return table.with_booleans([column for column, kind in enumerate(kinds) if kind == "b"])


def _series_cells(series: Any) -> NDArray[Any]:
    if series.dtype.kind in _NUMERIC:
        return series.to_numpy(np.float64, na_value=np.nan)
    cells = series.to_numpy(object, copy=True)
    cells[series.isna().to_numpy()] = None
    return cells


def from_columns(columns: Sequence[NDArray[Any]], names: Sequence[str] | None) -> Table:
    values = np.empty((len(columns[0]), len(columns)))
    words = {}
    for position, column in enumerate(columns):
        if column.dtype.kind in _NUMERIC:
            values[:, position] = column
            continue
        # Dates and durations would turn into integers as objects.
        cells = (column.astype(str) if column.dtype.kind in "SMm" else column).tolist()
        values[:, position] = [float(cell) if _is_number(cell) else np.nan for cell in cells]
        text = [None if cell is None or _is_number(cell) else str(cell).strip() for cell in cells]
        if any(text):
            words[position] = np.array([cell or None for cell in text], dtype=object)
    booleans = [position for position, column in enumerate(columns) if column.dtype.kind == "b"]
    return Table(values, names, words).with_booleans(booleans)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal | np.bool_)
