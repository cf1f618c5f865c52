"""A user's own data, from a file or from memory."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench.data import _keys
from krbench.data._keys import Column, Label
from krbench.data._limits import check_memory
from krbench.data._pool import Examples, RealData
from krbench.data._tables import columns as _columns
from krbench.data._tables.examples import Chosen, examples
from krbench.data._tables.layout import DECIMALS, DELIMITERS, Layout
from krbench.data._tables.table import Table, from_array, from_frame
from krbench.data._tables.tidy import may_be_index, without_index


@dataclass(frozen=True, eq=False, kw_only=True)
class _OwnData(RealData):
    scale: str = "standard"
    drop: Column | Sequence[Column] = ()
    missing: str = "refuse"
    classes: str | Sequence[Label] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("drop", _keys.columns)
        self._check("missing", checks.choice, ["refuse", "drop"])
        self._check("classes", _keys.classes, ["auto", "all"])

    def _identity(self) -> dict[str, Any]:
        # The other settings choose what is read, and the digest covers that.
        shared = {self._prefix + field.name for field in fields(RealData)}
        return {key: value for key, value in super()._identity().items() if key in shared}

    def _features(
        self, tables: Sequence[Table], origins: Sequence[str], target: Sequence[int] = ()
    ) -> tuple[list[Table], list[Note]]:
        """The columns that are neither target nor dropped, from the training and test tables."""
        train = tables[0]
        dropped = _columns.find(train, "data.drop", _keys.columns("data.drop", self.drop))
        if both := sorted(set(dropped) & set(target)):
            remedy = f"{train.name(both[0])} is the target. Take it off this list."
            raise bad_value("data.drop", self.drop, remedy)
        kept = sorted(set(range(train.width)) - {*dropped, *target})
        features = [train.take(kept)]
        notes = [Note(f"Left out by data.drop: {train.listed(dropped)}.")] * bool(dropped)
        for test, origin in zip(tables[1:], origins[1:], strict=True):
            used = _columns.matching(train, test, [*kept, *target], origin)
            features.append(test.take(used[: len(kept)]))
            if unused := sorted(set(range(test.width)) - set(used)):
                notes.append(Note(f"{origin}: left out {test.listed(unused)}."))
        return features, notes

    def _examples(self, sets: Sequence[Chosen], notes: Sequence[Note]) -> Examples:
        read = examples(sets, self.classes, self.missing)
        return replace(read, notes=(*read.notes, *notes, *_suspect_features(sets[0])))


@dataclass(frozen=True, eq=False)
class Arrays(_OwnData):
    """Rows held in NumPy arrays, tensors, DataFrames or lists. They are read anew by each run.

    x, y: features of shape (n, d) and targets of shape (n, outputs). A vector is one column.
    x_test, y_test: the test set. Without it, one fixed random fifth of the rows tests.
    drop, missing, classes: as for `File`.
    """

    name: ClassVar[str] = "arrays"

    x: Any = field(repr=False)
    y: Any = field(repr=False)
    x_test: Any = field(default=None, repr=False)
    y_test: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.x_test is None) != (self.y_test is None):
            raise KrbenchError("Arrays has only one of x_test and y_test. Give both or neither.")

    def _settings(self) -> dict[str, Any]:
        rows = {self._prefix + name for name in ("x", "y", "x_test", "y_test")}
        return {key: value for key, value in super()._settings().items() if key not in rows}

    def _read(self, data_dir: Path) -> Examples:
        suffixes = [""] if self.x_test is None else ["", "_test"]
        x_keys, y_keys = ([f"data.{name}{suffix}" for suffix in suffixes] for name in "xy")
        xs, ys = zip(*map(self._tables, suffixes), strict=True)
        features, notes = self._features(xs, x_keys)
        outputs = range(ys[0].width)
        # A lone target column needs no matching name.
        targets = [
            y if y.width == len(outputs) == 1 else y.take(_columns.matching(ys[0], y, outputs, key))
            for y, key in zip(ys, y_keys, strict=True)
        ]
        return self._examples(list(map(Chosen, features, targets, x_keys, y_keys)), notes)

    def _tables(self, suffix: str) -> tuple[Table, Table]:
        given_x, given_y = getattr(self, f"x{suffix}"), getattr(self, f"y{suffix}")
        x, y = _as_table(f"data.x{suffix}", given_x), _as_table(f"data.y{suffix}", given_y)
        if len(x.values) != len(y.values):
            raise KrbenchError(
                f"data.x{suffix} has {len(x.values):,} rows and data.y{suffix} has "
                f"{len(y.values):,}. Give one target for each row."
            )
        if hasattr(given_x, "iloc") and hasattr(given_y, "iloc"):
            ours, theirs = given_x.index, given_y.index
            if not ours.equals(theirs) and ours.isin(theirs).all():
                raise KrbenchError(
                    f"data.x{suffix} and data.y{suffix} have one index in two orders. Align them "
                    "with y.loc[x.index], or pass y.to_numpy() to pair the rows by position."
                )
        return without_index(x), y


def _as_table(key: str, given: Any) -> Table:
    if hasattr(given, "detach"):  # a tensor; NumPy lacks some of torch's floating types
        given = given.detach().cpu().to_dense()
        given = (given.double() if given.is_floating_point() else given).numpy()
    elif hasattr(given, "toarray"):
        check_memory(f"{key} as a dense array", 8.0 * np.prod(given.shape), "Pass fewer rows.")
        given = given.toarray()
    elif np.ma.isMaskedArray(given):
        given = np.where(np.ma.getmaskarray(given), None, given.data)  # type: ignore[call-overload]
    elif not hasattr(given, "shape"):  # as objects, or one word would turn every number to text
        given = np.array(given, dtype=object)
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in given.flat):
            raise KrbenchError(f"{key}: its rows differ in length. Give every row each column.")
    if len(given.shape) not in (1, 2) or 0 in given.shape:
        remedy = "Give a vector or a matrix, with one row for each example."
        raise KrbenchError(f"{key}: it has shape {tuple(given.shape)}. {remedy}")
    if hasattr(given, "iloc"):
        return from_frame(given.to_frame() if given.ndim == 1 else given)
    return from_array(np.asarray(given))


@dataclass(frozen=True)
class File(_OwnData, Layout):
    """A table in a CSV or other text file, or in Parquet, xlsx, npz, npy, mat or LIBSVM.

    path, test_path: the files. Without `test_path`, one fixed random fifth of the rows tests.
    target: a column's name or position, or a list of them. The other columns are the features.
    drop: columns to leave out.
    missing: `refuse` a missing or infinite value, or `drop` its row.
    classes: `auto` takes a target of words as class labels, `all` takes any target as labels,
        and a list keeps only the rows with those labels.
    header, skip_rows, delimiter, decimal, encoding, sheet: needed where a file is ambiguous.
    """

    name: ClassVar[str] = "file"

    path: str | os.PathLike[str] | None = None
    _: KW_ONLY
    test_path: str | os.PathLike[str] | None = None
    target: Column | Sequence[Column] = "y"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("path", _keys.path)
        self._check("test_path", _keys.path)
        if self.path is None:
            raise KrbenchError("data.path is not set. Give a file, as in data.path=mine.csv.")
        target = _keys.columns("data.target", self.target)
        if not target:
            raise bad_value("data.target", self.target, "give at least one column.")
        self._check("target", lambda key, value: target[0] if len(target) == 1 else target)
        self._check("delimiter", _mark, DELIMITERS)
        self._check("decimal", _mark, DECIMALS)
        self._check("sheet", lambda key, value: str(value))
        if self.header != "auto":
            self._check("header", checks.flag)
        if self.skip_rows != "auto":
            self._check("skip_rows", checks.integer, least=0)
        if self.encoding != "auto":
            self._check("encoding", _keys.encoding)

    def _read(self, data_dir: Path) -> Examples:
        from krbench.data._tables.formats import read_tables

        given = {"data.path": self.path, "data.test_path": self.test_path}
        paths = {f"{key}={path}": Path(path) for key, path in given.items() if path is not None}
        layout = Layout(**{field.name: getattr(self, field.name) for field in fields(Layout)})
        tables, origins = read_tables(paths, layout)
        train = tables[0]
        self._refuse_misfits(tables, origins)
        target = _columns.find(train, "data.target", _keys.columns("data.target", self.target))
        if not target:
            raise bad_value("data.target", self.target, "that is not a column of the table.")
        if (train.names is None) != (tables[-1].names is None):
            raise KrbenchError(
                f"{origins[-1]}: only one of the two files names its columns, so they cannot be "
                "matched. Give both a header, or neither."
            )
        features, notes = self._features(tables, origins, target)
        targets = [
            table.take(_columns.matching(train, table, target, origin))
            for table, origin in zip(tables, origins, strict=True)
        ]
        return self._examples(list(map(Chosen, features, targets, origins, origins)), notes)

    def _refuse_misfits(self, tables: Sequence[Table], origins: Sequence[str]) -> None:
        dropped = {_columns.plain(str(name)) for name in _keys.columns("data.drop", self.drop)}
        for table, origin in zip(tables, origins, strict=True):
            if names := [name for name in table.misfits if _columns.plain(name) not in dropped]:
                raise KrbenchError(
                    f"{origin}: the variable {names[0]} {table.misfits[names[0]]}. "
                    f"Correct it, or leave it out with data.drop=[{', '.join(names)}]."
                )


def _mark(key: str, value: object, marks: dict[str, str]) -> str:
    """By name, since a comma is awkward on the command line, or as the character itself."""
    names = {mark: name for name, mark in marks.items()}
    return checks.choice(key, names.get(str(value), value), ["auto", *marks])


def _suspect_features(train: Chosen) -> list[Note]:
    """Columns that are features only because they are in the table."""
    features, suspects = train.features, {}
    x, y = features.values, train.target.values
    for column in range(features.width) if features.width > 1 else ():
        name = features.name(column)
        if may_be_index(features, column):
            suspects[f"Column {name} seems to number the rows"] = name
        if len(x) > 2 and x[0, column] in y[0] and (x[:, [column]] == y).all(axis=0).any():
            suspects[f"Column {name} equals the target"] = name
    name, matrix = max(features.aliases.items(), key=lambda item: len(item[1]), default=("", []))
    if 1 < len(matrix) < features.width:
        others = [other for other, group in features.aliases.items() if set(group) - set(matrix)]
        suspects[f"The file has {others[0]} beside the matrix {name}"] = others[0]
    return [
        Note(f"{cause}, and it is taken as a feature. data.drop=[{name}] leaves it out.", True)
        for cause, name in suspects.items()
    ]
