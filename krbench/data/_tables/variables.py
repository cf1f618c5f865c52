"""Formats that hold arrays rather than columns: NumPy's, MATLAB's and LIBSVM."""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import NDArray

from krbench.data._files import check_archive
from krbench.data._limits import Unreadable, check_bytes, check_shape
from krbench.data._tables.frames import from_array, named
from krbench.data._tables.layout import Layout
from krbench.data._tables.reading import Reading
from krbench.data._tables.tidy import tidy

# An array, or why the variable cannot be read as one.
Variable = NDArray[Any] | str

_SPLIT_NAME = re.compile(r"(?:train|test)_?([xy])|([xy])_?(?:train|test)", re.IGNORECASE)
_LIBSVM = "read as LIBSVM"
_SEVERAL_LABELS = re.compile(r"\s*[-+\d.]+,|\s*\d+:")  # or none
_MATLAB_NUMBERS = re.compile(r"double|single|logical|sparse|u?int\d+")


def read_npy(path: Path, layout: Layout) -> list[Reading]:
    with path.open("rb") as stream:
        return _tables({"array": _npy_array(stream)}, "read as a NumPy array")


def read_npz(path: Path, layout: Layout) -> list[Reading]:
    return _tables(npz_variables(path), "read as NumPy arrays")


def npz_variables(path: Path) -> dict[str, Variable]:
    check_archive(path)
    variables = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as stream:
                variables[member.removesuffix(".npy")] = _npy_array(stream)
    return variables


def read_mat(path: Path, layout: Layout) -> list[Reading]:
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
            variables[name] = array
        else:
            variables[name] = f"is a {kind} array, not a numeric one"
    # MATLAB has no vectors. A row is a column, but for one test row of a training matrix.
    widths = {(_short_name(k).lower(), s[1:]) for k, s in shapes.items() if s[0] > 1 < s[1]}
    for name, shape in shapes.items():
        one_example = _is_test(name) and (_short_name(name).lower(), shape[1:]) in widths
        if shape[0] == 1 and not one_example:
            variables[name] = variables[name][0]
    return _tables(variables, "read as MATLAB variables")


def read_libsvm(lines: Iterable[str]) -> list[Reading]:
    """The label is y, and the feature with index i is x[i]."""
    from sklearn.datasets import load_svmlight_file

    stream = io.BytesIO()  # the library reads ASCII with line feeds, and nothing else
    for number, line in enumerate(lines, start=1):
        if _SEVERAL_LABELS.match(line):
            cause = f"it is multi-label LIBSVM (line {number}), which is not read."
            raise Unreadable(cause, "Save it as npz, with X and a column of y for each label.")
        stream.write(line.encode())
    stream.seek(0)
    x, y = load_svmlight_file(stream, zero_based=True)
    first = 0 if (x.indices == 0).any() else 1
    check_shape(x.shape[0], x.shape[1] - first)
    values = np.column_stack([y, x[:, first:].toarray()])
    names = ["y", *(f"x[{index}]" for index in range(first, x.shape[1]))]
    return [_sparse_table(pd.DataFrame(values, columns=names, copy=False))]


def _sparse_table(frame: pd.DataFrame) -> Reading:
    return Reading(frame, (_LIBSVM,), aliases={"x": list(frame.columns[1:])})


def fill_sparse(tables: list[Reading]) -> list[Reading]:
    """A LIBSVM file does not mention a feature that is zero in all its rows; its partner may."""
    if len(tables) == 1 or not all(_LIBSVM in table.remarks for table in tables):
        return tables
    labels = {name for table in tables for name in table.frame.columns}
    names = sorted(labels, key=lambda name: (len(name), name))
    check_shape(max(len(table.frame) for table in tables), len(names) - 1)
    return [_sparse_table(table.frame.reindex(columns=names, fill_value=0.0)) for table in tables]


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


def _tables(variables: Mapping[str, Variable], remark: str) -> list[Reading]:
    """Variables named like x_test or testy are the test set, if the file has others too."""
    test = {name: variable for name, variable in variables.items() if _is_test(name)}
    train = {name: variable for name, variable in variables.items() if name not in test}
    if not test or not any(_short_name(name).lower() in ("x", "y") for name in train):
        return [_table(variables, [], remark)]
    # An X beside Xtrain and Xtest holds the test rows too, so it must not train.
    split = [name for name in train if _SPLIT_NAME.fullmatch(name)]
    whole = [name for name in train if name.lower() in {_short_name(each) for each in split}]
    table = _table({name: train[name] for name in train if name not in whole}, split, remark)
    remarks = [f"left out {', '.join(whole)} in favour of {', '.join(split)}"] * bool(whole)
    aliases = {**dict.fromkeys(whole, ()), **table.aliases}
    table = replace(table, aliases=aliases, remarks=(*table.remarks, *remarks))
    return [table, _table(test, [], remark)]


def _is_test(name: str) -> bool:
    return bool(_SPLIT_NAME.fullmatch(name)) and "test" in name.lower()


def _short_name(name: str) -> str:
    match = _SPLIT_NAME.fullmatch(name)
    return (match[1] or match[2]).lower() if match else name


def _table(variables: Mapping[str, Variable], leading: list[str], remark: str) -> Reading:
    """The variables with as many rows as the largest, or as the largest of `leading`."""
    arrays = {k: v for k, v in variables.items() if not isinstance(v, str) and v.ndim and v.size}
    misfits = {
        name: variable if isinstance(variable, str) else "has no rows"
        for name, variable in variables.items()
        if name not in arrays
    }
    if not arrays:
        causes = "".join(f"; {name} {why}" for name, why in misfits.items())
        raise Unreadable(f"it holds no table of numbers{causes}.", "Save numeric arrays.")
    largest = max(arrays, key=lambda name: (name in leading, arrays[name].size))
    rows = len(arrays[largest])
    for name in [name for name, array in arrays.items() if len(array) != rows]:
        shapes = f"{arrays.pop(name).shape}, and {largest} has {arrays[largest].shape}"
        misfits[name] = f"has shape {shapes}: each needs one row for each example"
    check_shape(rows, sum(array[0].size for array in arrays.values()))

    shorts = [_short_name(name) for name in arrays]
    names = dict(zip(arrays, shorts if len(set(shorts)) == len(shorts) else arrays, strict=True))
    parts = {name: from_array(array) for name, array in arrays.items()}
    aliases: dict[str, list[str]] = {name: [] for name in misfits}
    if len(parts) > 1:
        parts = {name: named(names[name], part) for name, part in parts.items()}
        aliases |= {
            n: list(part.columns) for name, part in parts.items() for n in (name, names[name])
        }
    frame = pd.concat(parts.values(), axis=1)
    return tidy(Reading(frame, (remark,), aliases=aliases, misfits=misfits))
