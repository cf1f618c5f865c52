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
from krbench.data._keys import Column, Label
from krbench.data._pool import Examples, RealData
from krbench.data._tables import columns as _columns
from krbench.data._tables.examples import Chosen, count, describe, examples
from krbench.data._tables.frames import as_table, beside
from krbench.data._tables.layout import DECIMALS, DELIMITERS, Layout
from krbench.data._tables.suspects import suspect_features
from krbench.data._tables.table import Table
from krbench.data._tables.tidy import without_index
from krbench.data._tables.totals import with_totals_noted


@dataclass(frozen=True, eq=False, kw_only=True)
class _OwnData(RealData):
    scale: str = "standard"
    drop: Column | Sequence[Column] = ()
    missing: str = "refuse"
    classes: str | Sequence[Label] = "auto"
    categorical: str = "refuse"
    group: object = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("drop", _keys.columns)
        self._check("missing", checks.choice, ["refuse", "drop"])
        self._check("classes", _keys.classes, ["auto", "all"])
        self._check("categorical", checks.choice, ["refuse", "onehot"])
        if self.group is not None and not self._has_group_vector:
            self._check("group", _keys.column)

    @property
    def _has_group_vector(self) -> bool:
        return False

    def _features(
        self, tables: Sequence[Table], origins: Sequence[str], target: Sequence[int] = ()
    ) -> tuple[list[Table], list[Table | None], list[Note]]:
        """The features, and the column of groups, of the training and test tables."""
        train = tables[0]
        dropped = _columns.find(train, "data.drop", _keys.columns("data.drop", self.drop))
        if both := sorted(set(dropped) & set(target)):
            remedy = f"{train.name(both[0])} is the target. Take it off this list."
            raise bad_value("data.drop", self.drop, remedy)
        group = self._group_column(train, target)
        kept = sorted(set(range(train.width)) - {*dropped, *target, *group})
        features, groups = [train.take(kept)], [train.take(group) if group else None]
        notes = [Note(f"Left out by data.drop: {train.listed(dropped)}.")] * bool(dropped)
        notes += [Note(f"Column {train.listed(group)} holds the groups.")] * bool(group)
        for test, origin in zip(tables[1:], origins[1:], strict=True):
            present = [column for column in group if _columns.has(test, train, column)]
            used = _columns.matching(train, test, [*kept, *target, *present], origin)
            features.append(test.take(used[: len(kept)]))
            groups.append(test.take(used[-1:]) if present else None)
            if unused := sorted(set(range(test.width)) - set(used)):
                notes.append(Note(f"{origin}: left out {test.listed(unused)}."))
        return features, groups, notes

    def _group_column(self, train: Table, target: Sequence[int]) -> list[int]:
        if self.group is None or self._has_group_vector:
            return []
        group = _columns.find(train, "data.group", _keys.columns("data.group", self.group))
        if len(group) != 1 or group[0] in target:
            remedy = "give one column of the table that is neither the target nor a saved index."
            raise bad_value("data.group", self.group, remedy)
        return group

    def _examples(self, sets: Sequence[Chosen], notes: Sequence[Note], source: str) -> Examples:
        read = examples(sets, self.classes, self.missing, self.categorical)
        rows = count(len(read.train.x))
        if read.test:
            rows += f" to train and {len(read.test.x):,} to test"
        summary = Note(
            f"Read {rows}, with {describe(sets[0].features)}; "
            f"the target is {read.about['target']}. {self._scaling()}"
        )
        suspects = suspect_features(sets[0].features, sets[0].target)
        about = {"source": source, **read.about}
        return replace(read, notes=(summary, *read.notes, *notes, *suspects), about=about)


@dataclass(frozen=True, eq=False)
class Arrays(_OwnData):
    """Rows held in NumPy arrays, tensors, frames or lists. Each run copies them as it starts.

    x, y: features of shape (n, d) and targets of shape (n, outputs). A vector is one column,
        and an image is flattened.
    x_test, y_test: the test set. Without it, one fixed random fifth of the rows tests.
    group: a column of x, or a vector with the group of each row of x.
    drop, missing, classes, categorical: as for `File`.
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

    @property
    def _has_group_vector(self) -> bool:
        return hasattr(self.group, "__len__") and not isinstance(self.group, str)

    def _settings(self) -> dict[str, Any]:
        rows = {self._prefix + name for name in ("x", "y", "x_test", "y_test")}
        settings = {key: value for key, value in super()._settings().items() if key not in rows}
        return settings | ({"data.group": "vector"} if self._has_group_vector else {})

    def _read(self, data_dir: Path) -> Examples:
        suffixes = [""] if self.x_test is None else ["", "_test"]
        x_keys, y_keys = ([f"data.{name}{suffix}" for suffix in suffixes] for name in "xy")
        xs, ys = zip(*map(self._tables, suffixes), strict=True)
        self._refuse_unlike_images()
        features, groups, notes = self._features(xs, x_keys)
        if self._has_group_vector:
            groups[0] = vector = beside("data.group", self.group, "data.x", self.x, xs[0])
            if vector.width != 1:
                raise KrbenchError(f"data.group has {vector.width:,} columns. Give a vector.")
        outputs = range(ys[0].width)
        # A lone target column needs no matching name.
        targets = [
            y if y.width == len(outputs) == 1 else y.take(_columns.matching(ys[0], y, outputs, key))
            for y, key in zip(ys, y_keys, strict=True)
        ]
        sets = list(map(Chosen, features, targets, x_keys, y_keys, groups))
        return self._examples(sets, notes, "arrays in memory")

    def _tables(self, suffix: str) -> tuple[Table, Table]:
        key, given = f"data.x{suffix}", getattr(self, f"x{suffix}")
        x = as_table(key, given)
        y = beside(f"data.y{suffix}", getattr(self, f"y{suffix}"), key, given, x)
        return without_index(with_totals_noted(x)), y

    def _refuse_unlike_images(self) -> None:
        """Flattened, their pixels would be paired wrongly."""
        ours, theirs = (tuple(getattr(x, "shape", ()))[1:] for x in (self.x, self.x_test))
        if min(len(ours), len(theirs)) > 1 and ours != theirs:
            raise KrbenchError(
                f"data.x has examples of shape {ours} and data.x_test of shape {theirs}. "
                "Give both the same axes, in the same order."
            )


@dataclass(frozen=True)
class File(_OwnData, Layout):
    """A table in a CSV or other text file, or in Parquet, xlsx, npz, npy, mat, ARFF or LIBSVM.

    path, test_path: the files. Without `test_path`, one fixed random fifth of the rows tests.
    target: a column's name or position, or a list of them. The other columns are the features.
    drop: columns to leave out.
    missing: `refuse` a missing or infinite value, or `drop` its row.
    classes: `auto` takes a target of words as class labels, `all` takes any target as labels,
        and a list keeps only the rows with those labels.
    categorical: `refuse` a feature that holds words, or encode it as `onehot`.
    group: a column that says which rows belong together. No group both trains and tests.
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
        paths = {f"{key}={path}": as_path(key, path) for key, path in given.items() if path}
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
        features, groups, notes = self._features(tables, origins, target)
        targets = [
            table.take(_columns.matching(train, table, target, origin))
            for table, origin in zip(tables, origins, strict=True)
        ]
        sets = list(map(Chosen, features, targets, origins, origins, groups))
        return self._examples(sets, notes, " and ".join(path.name for path in paths.values()))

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
