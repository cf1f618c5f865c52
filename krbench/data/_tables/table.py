"""A table as every reader returns it, whatever the format."""

from collections.abc import Sequence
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
    positions: Sequence[int] | None = None  # of these columns, in the table they were taken from

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def name(self, column: int) -> str:
        """The column's name, or its position if it has none."""
        if self.names is not None and self.names[column]:
            return self.names[column]
        return str(column if self.positions is None else self.positions[column])

    def place(self, row: int, column: int) -> str:
        where = f"{row} (from 0)" if self.lines is None else f"{row + 1} (line {self.lines[row]})"
        return f"column {self.name(column)}, row {where}"

    def listed(self, columns: Sequence[int], most: int = 8) -> str:
        names = [self.name(column) for column in columns]
        return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])

    def with_booleans(self, columns: Sequence[int]) -> Self:
        """The table with a remark that these columns were true and false."""
        remarks = [f"took true as 1 and false as 0 in {self.listed(columns)}"] * bool(columns)
        return replace(self, remarks=(*self.remarks, *remarks))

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
    """A vector is one column, and so is each field of a structured array."""
    if array.dtype.names:
        return from_columns([array[name] for name in array.dtype.names], array.dtype.names)
    matrix = array[:, None] if array.ndim == 1 else array
    if matrix.dtype.kind not in _NUMERIC:
        return from_columns(list(matrix.T), None)
    return Table(np.ascontiguousarray(matrix, dtype=np.float64))


def from_frame(frame: Any) -> Table:
    names = [str(name).strip() for name in frame.columns]
    kinds = [dtype.kind for dtype in frame.dtypes]
    if set(kinds) <= set(_NUMERIC):
        table = Table(np.ascontiguousarray(frame.to_numpy(np.float64, na_value=np.nan)), names)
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
    return Table(values, names, words)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal | np.bool_)
