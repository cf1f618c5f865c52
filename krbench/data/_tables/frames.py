"""From what a user holds in memory to a frame with its own copy of the cells."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError
from krbench.data._limits import check_memory

_ONE_ROW_EACH = "Give an array or a frame with one row for each example."


def as_frame(key: str, given: Any) -> pd.DataFrame:
    """A copy, so that the rows stay those of the digest if the user changes them during a run."""
    try:
        return _convert(key, given)
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        cause = f"this {type(given).__name__} cannot be read as a table ({error})."
        raise KrbenchError(f"{key}: {cause} {_ONE_ROW_EACH}") from error


def beside(key: str, given: Any, x_key: str, given_x: Any, rows: int) -> pd.DataFrame:
    """The frame of something that has a row for each of the rows of x."""
    frame = as_frame(key, given)
    if len(frame) != rows:
        raise KrbenchError(
            f"{x_key} has {rows:,} rows and {key} has {len(frame):,}. "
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
    return frame


def from_array(array: NDArray[Any]) -> pd.DataFrame:
    """A vector is one column, an image is one row, and a structured array's fields are named."""
    if array.dtype.names:
        return pd.concat([named(f, from_array(array[f])) for f in array.dtype.names], axis=1)
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    matrix = np.ascontiguousarray(matrix, matrix.dtype.newbyteorder("="))
    return pd.DataFrame(matrix, copy=False).infer_objects()


def named(name: str, part: pd.DataFrame) -> pd.DataFrame:
    """A part X of several columns gives X[0], X[1], ..., unless it has names of its own."""
    if not isinstance(part.columns, pd.RangeIndex):
        return part
    return part.rename(columns=lambda j: name if part.shape[1] == 1 else f"{name}[{j}]")


def _convert(key: str, given: Any) -> pd.DataFrame:
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "schema") and not _pandas(given):
        given = pa.table(given).to_pandas(ignore_metadata=True)
    elif isinstance(given, pa.Array | pa.ChunkedArray):
        given = given.to_pandas()  # as an array, a category's gaps would be filled
    elif isinstance(given, Mapping):
        given = pd.DataFrame({name: _array(key, cells) for name, cells in given.items()})
    if _pandas(given):
        _check_shape(key, given.shape)
        return pd.DataFrame(given).reset_index(drop=True).copy()
    frame = from_array(_array(key, given).copy())
    return frame.set_axis(list(given.columns), axis=1) if hasattr(given, "columns") else frame


def _pandas(given: Any) -> bool:
    return isinstance(given, pd.DataFrame | pd.Series)


def _array(key: str, given: Any) -> NDArray[Any]:
    if hasattr(given, "detach"):  # a tensor; NumPy lacks bfloat16
        given = given.detach().cpu().to_dense()
        given = (given.float() if "bfloat" in str(given.dtype) else given).numpy()
    elif hasattr(given, "toarray"):
        check_memory(f"{key} as a dense array", 16.0 * np.prod(given.shape), "Pass fewer rows.")
        given = given.toarray()
    elif np.ma.isMaskedArray(given):
        given = np.where(np.ma.getmaskarray(given), None, given.data)  # type: ignore[call-overload]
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
