"""From a user's tables to finite examples. Whatever is not a number is refused or reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note, say
from krbench.data import _classes
from krbench.data._base import Array
from krbench.data._keys import Label
from krbench.data._pool import Examples, Part
from krbench.data._tables import categories
from krbench.data._tables.categories import MARKED_NUMBER, SEVERAL_NUMBERS
from krbench.data._tables.columns import matching
from krbench.data._tables.frames import as_table
from krbench.data._tables.table import Table

_NAMES_DESCRIBED = 200


@dataclass(frozen=True)
class Chosen:
    """The columns of a training or a test set that a run uses."""

    features: Table
    target: Table
    feature_origin: str  # for messages, such as data.path=mine.csv
    target_origin: str
    group: Table | None = None

    def rows(self, kept: NDArray[np.bool_]) -> Self:
        group = self.group and self.group.rows(kept)
        features, target = self.features.rows(kept), self.target.rows(kept)
        return replace(self, features=features, target=target, group=group)


def examples(
    sets: Sequence[Chosen],
    classes: str | Sequence[Label],
    missing: str | None = None,
    categorical: str = "refuse",
) -> Examples:
    """`sets` holds the training set, then the test set if there is one.

    `missing` is None for a data set that has no such setting.
    """
    features, target, origin = sets[0].features, sets[0].target, sets[0].feature_origin
    if not features.width:
        raise KrbenchError(
            f"{origin}: no column is left as a feature. Check data.target and data.drop."
        )
    labelled = classes != "auto" or categories.holds_class_names(target)
    if labelled and target.width != 1:
        raise bad_value("data.classes", classes, "class labels need a target of one column.")
    encodable = [c for c in sorted(features.words) if categories.holds_categories(features, c)]
    encoded = encodable if categorical == "onehot" else []

    notes: list[Note] = []
    for chosen in sets:
        _refuse_text_features(chosen, encoded, encodable)
        if not labelled:
            remedy = "set data.classes=all if these are class labels"
            _refuse_text(chosen.target, list(chosen.target.words), chosen.target_origin, remedy)
        if remarks := "; ".join(chosen.features.remarks):
            notes.append(Note(f"{chosen.feature_origin}: {remarks}."))
        notes += [Note(f"{chosen.feature_origin}: {c}.", True) for c in chosen.features.cautions]
    sets = [_complete_rows(chosen, missing, notes) for chosen in sets]
    about = {"features": describe(features, _NAMES_DESCRIBED), "target": _columns(target)}
    if labelled:
        sets, kept = _rows_of_classes(sets, classes, notes)
        about["target"] += f", as {_classes.describe(kept)}"

    found = categories.find(sets[0].features, encoded, origin, notes)
    xs = [categories.one_hot(each.features, found, each.feature_origin, notes) for each in sets]
    codes = categories.group_codes([chosen.group for chosen in sets if chosen.group], notes)
    parts = [
        _classes.labelled_part(x, categories.cells(chosen.target), kept, groups)
        if labelled
        else Part(x, chosen.target.values, groups)
        for chosen, x, groups in zip(sets, xs, [*codes, None, None], strict=False)
    ]
    if encoded:
        about["features"] += f", which one-hot encoding makes {xs[0].shape[1]:,}"
    test = parts[1] if len(parts) > 1 else None
    reader = partial(_new_inputs, Table(np.empty((0, features.width)), features.names), found)
    return Examples(parts[0], test, tuple(notes), labelled, about=about, read_inputs=reader)


def _new_inputs(train: Table, found: categories.Found, given: object) -> Array | None:
    """Rows to predict, paired and encoded as a test set is. None for plain numbers."""
    table = as_table("x", given)
    if not table.words and (table.names is None or train.names is None):
        return None
    table = table.take(matching(train, table, range(train.width), "x"))
    _refuse_text(table, sorted(set(table.words) - set(found)), "x", "leave that row out")
    if cell := _first(_gaps(table)):
        raise KrbenchError(f"x: {table.place(*cell)} is missing or infinite. Correct it.")
    notes: list[Note] = []
    x = categories.one_hot(table, found, "x", notes)
    say(*notes)
    return x


def describe(features: Table, most: int = 8) -> str:
    """Such as `2 features (area, rooms)`."""
    names = f" ({features.listed(range(features.width), most)})" if features.names else ""
    return count(features.width, "feature") + names


def count(number: int, noun: str = "row") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_gap(table: Table) -> tuple[int, int] | None:
    """The row and column of the first cell that is not a finite number."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.einsum("ij->", table.values)):
            return None
    return _first(~np.isfinite(table.values))


def _complete_rows(chosen: Chosen, missing: str | None, notes: list[Note]) -> Chosen:
    """Without the rows that have a missing value."""
    rows = len(chosen.target.values)
    incomplete = np.zeros(rows, dtype=bool)
    for table, origin, cause in (
        (chosen.features, chosen.feature_origin, ""),
        (chosen.target, chosen.target_origin, ""),
        (chosen.group, chosen.feature_origin, ", so that row has no group (data.group)"),
    ):
        if table is None or first_gap(table) is None:
            continue
        gaps = _gaps(table)
        if missing != "drop" and (cell := _first(gaps)):
            value = "infinite" if np.isinf(table.values[cell]) else "missing or NaN"
            remedy = "Correct it"
            if missing is not None:
                such = f"such rows ({gaps.any(axis=1).sum():,} here)"
                remedy = f"Set data.missing=drop to leave out {such}"
            if table is chosen.features:
                remedy += f", or leave the column out with data.drop=[{table.name(cell[1])}]"
            raise KrbenchError(f"{origin}: {table.place(*cell)} is {value}{cause}. {remedy}.")
        incomplete |= gaps.any(axis=1)
    if incomplete.all():
        raise KrbenchError(
            f"{chosen.feature_origin}: every row has a missing value. "
            "Leave out the columns with most of them, with data.drop."
        )
    if incomplete.any():
        dropped = f"left out {count(incomplete.sum())} of {rows:,} for missing or infinite values."
        notes.append(Note(f"{chosen.feature_origin}: {dropped}", warning=True))
    return chosen.rows(~incomplete)


def _rows_of_classes(
    sets: Sequence[Chosen], classes: str | Sequence[Label], notes: list[Note]
) -> tuple[list[Chosen], Sequence[Label]]:
    """The rows whose class is kept, and those classes."""
    labels = [categories.cells(chosen.target) for chosen in sets]
    kept = categories.choose_classes(labels, classes, sets[0].target_origin)
    wanted = set(kept)
    members = [np.array([label in wanted for label in each.tolist()]) for each in labels]
    if not members[-1].any():
        raise bad_value("data.classes", list(kept), "no test row has one of these labels.")
    if others := sum((~each).sum() for each in members):
        notes.append(Note(f"Left out {count(others)} of other classes."))
    return list(map(Chosen.rows, sets, members)), kept


def _refuse_text_features(chosen: Chosen, encoded: Sequence[int], encodable: list[int]) -> None:
    table = chosen.features
    text = sorted(set(table.words) - set(encoded))
    remedy = f"leave the column out with data.drop=[{table.listed(text, most=30)}]"
    if offered := [column for column in text if column in encodable]:
        remedy += f", or set data.categorical=onehot if {table.listed(offered)} holds categories"
    _refuse_text(table, text, chosen.feature_origin, remedy)


def _refuse_text(table: Table, columns: Sequence[int], origin: str, remedy: str) -> None:
    if not columns:
        return
    row, column = min((int(table.words[each].astype(bool).argmax()), each) for each in columns)
    word = table.words[column][row]
    if table.lines is not None and MARKED_NUMBER.fullmatch(word):
        cause = "whose decimal mark is ambiguous or differs from the other numbers'"
        remedy = "set data.decimal=point or data.decimal=comma"
    elif table.lines is not None and SEVERAL_NUMBERS.fullmatch(word):
        cause, remedy = "which looks like several cells", "set data.delimiter"
    else:
        cause = "which is text or otherwise not a real number"
        if table.lines is not None and row == 0:
            remedy += ". If the table starts further down, set data.skip_rows"
    raise KrbenchError(
        f"{origin}: {table.place(row, column)} holds {word[:60]!r}, {cause}. "
        f"Correct it, or {remedy}."
    )


def _gaps(table: Table) -> NDArray[np.bool_]:
    """The cells that hold neither a finite number nor a word."""
    gaps = ~np.isfinite(table.values)
    for column, words in table.words.items():
        gaps[:, column] &= ~words.astype(bool)
    return gaps


def _first(marked: NDArray[np.bool_]) -> tuple[int, int] | None:
    return divmod(int(marked.argmax()), marked.shape[1]) if marked.any() else None


def _columns(table: Table) -> str:
    return f"column{'s' * (table.width > 1)} {table.listed(range(table.width))}"
