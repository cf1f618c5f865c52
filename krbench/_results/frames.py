"""Frames as they are stored and stacked: plain types, in one order."""

import json
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from krbench._results.columns import GRID, LEADING, in_order

_ROW_ORDER = {
    "risk": ("experiment", "trial", *GRID),
    "spectra": ("experiment", "trial", "matrix", "index"),
}


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), default=str)


def _plain_array(column: pd.Series) -> pa.Array:
    """A column as 64-bit numbers, flags or text. One with no values has no type."""
    try:
        array = pa.array(column, from_pandas=True)
        if array.null_count == len(array):
            return pa.nulls(len(array))
        if pa.types.is_boolean(array.type):
            return array
        if pa.types.is_integer(array.type):
            return array.cast(pa.int64())
        if pa.types.is_floating(array.type):
            return array.cast(pa.float64())
        return array.cast(pa.string())
    except (pa.ArrowException, OverflowError):  # lists, mixed types, or integers past 64 bits
        cells = zip(column, column.isna(), strict=True)
        return pa.array([None if empty else _text(cell) for cell, empty in cells], pa.string())


def to_arrow(frame: pd.DataFrame | pa.Table) -> pa.Table:
    if isinstance(frame, pa.Table):
        return frame
    return pa.table({name: _plain_array(column) for name, column in frame.items()})


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Integers and flags keep their type where some are missing; empty columns hold NaN."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_null(column.type):
            column = column.cast(pa.float64())
        keep_type = column.null_count and column.type in nullable
        columns[name] = column.to_pandas(types_mapper=nullable.get if keep_type else None)
    return pd.DataFrame(columns)


def _with_text(table: pa.Table, names: set[str]) -> pa.Table:
    for name in names.intersection(table.column_names):
        text = pa.array([_text(cell) for cell in table[name].to_pylist()], pa.string())
        table = table.set_column(table.column_names.index(name), name, text)
    return table


def combine(frames: Iterable[pa.Table], table: str) -> pd.DataFrame:
    """Stack trials into a frame that depends on their values alone, not on their order or dtypes.

    A column that holds integers and floats is float. Any other mixture is text.
    """
    parts = [to_arrow(frame) for frame in frames]
    if not parts:
        return pd.DataFrame(columns=list(LEADING[table]))
    alike = defaultdict(list)  # thousands of trials have a few schemas between them
    for part in parts:
        alike[part.schema.serialize().to_pybytes()].append(part)
    parts = [pa.concat_tables(same) for same in alike.values()]
    kinds: dict[str, set[pa.DataType]] = {}
    for part in parts:
        for field in part.schema:
            if not pa.types.is_null(field.type):
                kind = pa.float64() if field.type == pa.int64() else field.type
                kinds.setdefault(field.name, set()).add(kind)
    mixed = {name for name, found in kinds.items() if len(found) > 1}
    stacked = pa.concat_tables(
        [_with_text(part, mixed) for part in parts], promote_options="permissive"
    )
    stacked = stacked.select(in_order(stacked.column_names, table)).combine_chunks()
    return to_pandas(stacked.sort_by([(name, "ascending") for name in _ROW_ORDER[table]]))
