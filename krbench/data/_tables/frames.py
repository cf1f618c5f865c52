"""From what a user holds in memory to a table with its own copy of the numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError
from krbench.data._limits import check_memory
from krbench.data._tables.table import Table, from_array, from_columns, from_frame

_ONE_ROW_EACH = "Give an array or a frame with one row for each example."


def as_table(key: str, given: Any) -> Table:
    """A copy, so that the rows stay those of the digest if the user changes them during a run."""
    try:
        return _convert(key, given)
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        cause = f"this {type(given).__name__} cannot be read as a table ({error})."
        raise KrbenchError(f"{key}: {cause} {_ONE_ROW_EACH}") from error


def beside(key: str, given: Any, x_key: str, given_x: Any, x: Table) -> Table:
    """The table of something that has a row for each row of x."""
    table = as_table(key, given)
    if len(x.values) != len(table.values):
        raise KrbenchError(
            f"{x_key} has {len(x.values):,} rows and {key} has {len(table.values):,}. "
            "Give both one row for each example."
        )
    if hasattr(given_x, "iloc") and hasattr(given, "iloc"):
        ours, theirs = given_x.index, given.index
        if not ours.equals(theirs) and ours.isin(theirs).all():
            name, x_name = key.removeprefix("data."), x_key.removeprefix("data.")
            raise KrbenchError(
                f"{x_key} and {key} have one index in two orders. Align them with "
                f"{name}.loc[{x_name}.index], or pass {name}.to_numpy() to pair rows by position."
            )
    return table


def _convert(key: str, given: Any) -> Table:
    if hasattr(given, "iloc"):
        _check_shape(key, given.shape)
        return from_frame(given.to_frame() if given.ndim == 1 else given)
    if hasattr(given, "__arrow_c_stream__") and not hasattr(given, "__array__"):
        import pyarrow

        given = pyarrow.table(given)
    names = _column_names(given)
    if names is not None and hasattr(given, "__getitem__"):
        # Column by column, since a frame as one array would turn its numbers into objects.
        columns = [_array(key, given[name]) for name in names]
        if len(shapes := {column.shape for column in columns}) != 1 or columns[0].ndim != 1:
            raise ValueError(f"its columns must be vectors of one length, not {sorted(shapes)}")
        return from_columns(columns, [str(name).strip() for name in names])
    table = from_array(_array(key, given).copy())
    return table if names is None else replace(table, names=[str(name).strip() for name in names])


def _column_names(given: Any) -> list[Any] | None:
    if isinstance(given, Mapping):
        return list(given)
    # Arrow's `columns` are not names, so its own spelling comes first.
    for spelling in ("column_names", "colnames", "columns"):
        if hasattr(given, spelling):
            return list(getattr(given, spelling))
    return None


def _array(key: str, given: Any) -> NDArray[Any]:
    if hasattr(given, "detach"):  # a tensor; NumPy lacks some of torch's floating types
        given = given.detach().cpu().to_dense()
        given = (given.double() if given.is_floating_point() else given).numpy()
    elif hasattr(given, "toarray"):
        check_memory(f"{key} as a dense array", 16.0 * np.prod(given.shape), "Pass fewer rows.")
        given = given.toarray()
    elif np.ma.isMaskedArray(given):
        given = np.where(np.ma.getmaskarray(given), None, given.data)  # type: ignore[call-overload]
    elif hasattr(given, "to_pylist") and getattr(given, "null_count", None):
        given = np.array(given.to_pylist(), object)  # Arrow would fill a category's gaps
    elif not hasattr(given, "__array__"):  # as objects, or one word would turn numbers to text
        given = np.array(given, dtype=object)
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in given.flat):
            raise KrbenchError(f"{key}: its rows differ in length. Give every row each column.")
    array = np.asarray(given)
    _check_shape(key, array.shape)
    return array


def _check_shape(key: str, shape: tuple[int, ...]) -> None:
    if not shape or 0 in shape:
        raise KrbenchError(f"{key}: it has shape {shape}. {_ONE_ROW_EACH}")
    check_memory(f"A copy of {key}", 8.0 * np.prod(shape), "Pass fewer rows.")
