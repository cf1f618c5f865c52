"""Formats that hold arrays rather than columns: NumPy's, MATLAB's and LIBSVM."""

import math
import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from krbench.data._base import Array
from krbench.data._files import check_archive, decompressed
from krbench.data._limits import Unreadable, check_bytes, check_shape
from krbench.data._tables.layout import Layout
from krbench.data._tables.table import Table, Words, from_array
from krbench.data._tables.tidy import without_index

# An array, or why the variable cannot be read as one.
Variable = NDArray[Any] | str

_SPLIT_NAME = re.compile(r"(?:train|test)_?([xy])|([xy])_?(?:train|test)", re.IGNORECASE)
_MATLAB_NUMBERS = re.compile(r"double|single|logical|sparse|u?int\d+")


def read_npy(path: Path, layout: Layout) -> list[Table]:
    with path.open("rb") as stream:
        return _tables({"array": _npy_array(stream)}, "read as a NumPy array")


def read_npz(path: Path, layout: Layout) -> list[Table]:
    check_archive(path)
    variables = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                variables[member.removesuffix(".npy")] = _npy_array(stream)
    return _tables(variables, "read as NumPy arrays")


def read_mat(path: Path, layout: Layout) -> list[Table]:
    from scipy.io import loadmat, matlab, whosmat

    with path.open("rb") as stream:
        if matlab.matfile_version(stream)[0] == 2:
            raise Unreadable("it is a MATLAB 7.3 file.", "Save it with save(..., '-v7').")
        contents = whosmat(stream)
        shapes = {name: shape for name, shape, kind in contents if _MATLAB_NUMBERS.fullmatch(kind)}
        for shape in shapes.values():
            _check_array_shape(shape[1:] if shape[0] == 1 else shape)
        check_bytes(8 * sum(map(math.prod, shapes.values())))
        loaded = loadmat(stream, variable_names=list(shapes))

    variables: dict[str, Variable] = {}
    for name, _, kind in contents:
        if name in shapes:
            array = loaded[name].toarray() if hasattr(loaded[name], "toarray") else loaded[name]
            variables[name] = array[0] if len(array) == 1 else array  # a row vector is a column
        else:
            variables[name] = f"is a {kind} array, not a numeric one"
    return _tables(variables, "read as MATLAB variables")


def read_libsvm(path: Path) -> list[Table]:
    """The label is y, and the feature with index i is x[i]."""
    from sklearn.datasets import load_svmlight_file

    with decompressed(path) as stream:
        x, y = load_svmlight_file(stream, zero_based=True)
    first = 0 if (x.indices == 0).any() else 1
    check_shape(x.shape[0], x.shape[1] - first)
    values = np.column_stack([y, x[:, first:].toarray()])
    names = ["y", *(f"x[{index}]" for index in range(first, x.shape[1]))]
    return [_sparse_table(values, names)]


def _sparse_table(values: Array, names: list[str]) -> Table:
    aliases = {"y": [0], "x": list(range(1, len(names)))}
    return Table(values, names, aliases=aliases, sparse=True, remarks=("read as LIBSVM",))


def fill_sparse(tables: list[Table]) -> list[Table]:
    """A LIBSVM file does not mention a feature that is zero in all its rows; its partner may."""
    if len(tables) == 1 or not all(table.sparse for table in tables):
        return tables
    features = {name for table in tables for name in table.names or ()} - {"y"}
    names = ["y", *sorted(features, key=lambda name: (len(name), name))]
    filled = []
    for table in tables:
        check_shape(len(table.values), len(features))
        values = np.zeros((len(table.values), len(names)))
        values[:, np.isin(names, table.names or ())] = table.values
        filled.append(_sparse_table(values, names))
    return filled


def _npy_array(stream: IO[bytes]) -> Variable:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return "holds Python objects, which are never unpickled"
    _check_array_shape(shape)
    check_bytes(math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _check_array_shape(shape: tuple[int, ...]) -> None:
    if math.prod(shape):
        check_shape(shape[0] if shape else 1, math.prod(shape[1:]))


def _tables(variables: Mapping[str, Variable], remark: str) -> list[Table]:
    """Variables named like x_test or testy are the test set, if the file has others too."""
    test = {
        name: variable
        for name, variable in variables.items()
        if _SPLIT_NAME.fullmatch(name) and "test" in name.lower()
    }
    train = {name: variable for name, variable in variables.items() if name not in test}
    sets = [train, test] if test and any(map(_short_name_is_xy, train)) else [variables]
    return [without_index(replace(_side_by_side(found), remarks=(remark,))) for found in sets]


def _short_name(name: str) -> str:
    match = _SPLIT_NAME.fullmatch(name)
    return (match[1] or match[2]).lower() if match else name


def _short_name_is_xy(name: str) -> bool:
    return _short_name(name).lower() in ("x", "y")


def _side_by_side(variables: Mapping[str, Variable]) -> Table:
    """A vector is a column, and a matrix X gives the columns X[0], X[1], ..."""
    arrays = {k: v for k, v in variables.items() if not isinstance(v, str) and v.ndim and v.size}
    misfits = {
        name: variable if isinstance(variable, str) else "has no rows"
        for name, variable in variables.items()
        if name not in arrays
    }
    if not arrays:
        causes = "".join(f"; {name} {why}" for name, why in misfits.items())
        raise Unreadable(f"it holds no table of numbers{causes}.", "Save numeric arrays.")
    largest = max(arrays, key=lambda name: arrays[name].size)
    rows = len(arrays[largest])
    for name in [name for name, array in arrays.items() if len(array) != rows]:
        shapes = f"{arrays.pop(name).shape}, and {largest} has {arrays[largest].shape}"
        misfits[name] = f"has shape {shapes}: each needs one row for each example"
    check_shape(rows, sum(array[0].size for array in arrays.values()))

    parts = {
        name: from_array(array.reshape(rows, -1) if array.ndim > 2 else array)
        for name, array in arrays.items()
    }
    aliases: dict[str, list[int]] = {name: [] for name in misfits}
    if len(parts) == 1:
        return replace(parts[largest], aliases=aliases, misfits=misfits)
    names: list[str] = []
    words: dict[int, Words] = {}
    for name, part in parts.items():
        start, short = len(names), _short_name(name)
        aliases[name] = list(range(start, start + part.width))
        aliases.setdefault(short, aliases[name])
        words |= {start + column: text for column, text in part.words.items()}
        indexed = [f"{short}[{column}]" for column in range(part.width)]
        names += part.names or ([short] if part.width == 1 else indexed)
    values = np.hstack([part.values for part in parts.values()])
    return Table(values, names, words, aliases=aliases, misfits=misfits)
