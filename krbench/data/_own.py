"""A user's own data, from a file or from memory."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import as_path
from krbench._base.notes import Note
from krbench.data import _keys
from krbench.data._examples import Examples
from krbench.data._keys import Column
from krbench.data._pool import RealData
from krbench.data._tables.layout import DECIMALS, DELIMITERS, Layout
from krbench.data._tables.rules import Rules


@dataclass(frozen=True, eq=False, kw_only=True)
class _OwnData(Rules, RealData):
    scale: str = "standard"
    split: str | int = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("drop", _keys.columns)
        self._check("keep", _keys.columns)
        self._check("missing", checks.choice, ["impute", "drop", "refuse"])
        self._check("classes", _keys.classes, ["auto", "all"])
        self._check("categorical", checks.choice, ["onehot", "refuse"])
        if self.group is not None and not self._has_group_vector:
            self._check("group", _keys.column)

    def _checked_split(self, key: str, value: object) -> str | int:
        return checks.choice(key, value, ["auto", "fixed", "rotate", "last"])

    def _summarised(self, read: Examples, source: str) -> Examples:
        notes = Note(f"{read.notes[0].text} {self._scaling()}"), *read.notes[1:]
        return replace(read, notes=notes, about={"source": source, **read.about})


@dataclass(frozen=True, eq=False)
class Arrays(_OwnData):
    """Rows held in NumPy arrays, tensors, frames or lists. Each run copies them as it starts.

    x, y: features of shape (n, d) and targets of shape (n, outputs). A vector is one column,
        and an image is flattened.
    x_test, y_test: the test set. Without it, one fixed random fifth of the rows tests.
    group: a column of x, or a vector with the group of each row of x.
    drop, keep, missing, classes, categorical, split: as for `File`.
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
        settings = {key: value for key, value in super()._settings().items() if key not in rows}
        return settings | ({"data.group": "vector"} if self._has_group_vector else {})

    def _read(self, data_dir: Path) -> Examples:
        from krbench.data._tables.choosing import from_memory

        sets = [(self.x, self.y), (self.x_test, self.y_test)][: 1 + (self.x_test is not None)]
        return self._summarised(from_memory(sets, self, self.split), "arrays in memory")


@dataclass(frozen=True)
class File(_OwnData, Layout):
    """A table in a CSV or other text file, or in Parquet, xlsx, npz, npy, mat, ARFF or LIBSVM.

    path, test_path: the files. Without `test_path`, one fixed random fifth of the rows tests.
    target: a column's name or position, or a list of them. The other columns are the features.
    drop: columns to leave out.
    keep: columns to take as features although they seem to give the target away.
    missing: `impute` fills a feature's gaps and marks them, `drop` leaves out their rows, and
        `refuse` stops. Unless it is `refuse`, a row without a target is left out.
    classes: `auto` takes a target of words as class labels, `all` takes any target as labels,
        and a list keeps only the rows with those labels.
    categorical: encode a feature that holds words as `onehot`, or `refuse` it.
    group: a column that says which rows belong together. No group both trains and tests.
    split: `auto` is `fixed`, but a column of dates stops the run until you choose.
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
        if self.group is not None:
            self._check("group", _keys.column)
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
        from krbench.data._tables.choosing import from_files
        from krbench.data._tables.formats import read_tables

        given = {"data.path": self.path, "data.test_path": self.test_path}
        paths = {f"{key}={path}": as_path(key, path) for key, path in given.items() if path}
        layout = Layout(**{field.name: getattr(self, field.name) for field in fields(Layout)})
        read = from_files(*read_tables(paths, layout), self.target, self, self.split)
        return self._summarised(read, " and ".join(path.name for path in paths.values()))


def _mark(key: str, value: object, marks: dict[str, str]) -> str:
    """By name, since a comma is awkward on the command line, or as the character itself."""
    names = {mark: name for name, mark in marks.items()}
    return checks.choice(key, names.get(str(value), value), ["auto", *marks])
