"""Columns whose cells name things: class labels, categories and groups."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench.data import _classes, _keys
from krbench.data._base import Array
from krbench.data._keys import Label
from krbench.data._limits import MAX_CLASSES, check_memory
from krbench.data._tables.columns import plain
from krbench.data._tables.table import Table

Found = Mapping[int, list[Label]]  # each encoded column's categories, sorted

SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]+([ \t;|]+[-+\d.,eE]+)+")
MARKED_NUMBER = re.compile(r"[-+−]?\d*[.,][\d.,]*\d([eE][-+]?\d+)?")

_FEW_NUMBERS = 10  # beside words, as in 2, 3, 4, more
_EXACT_INTEGERS = 2**53


def cells(table: Table, column: int = 0) -> NDArray[Any]:
    """The column's words and numbers together."""
    numbers = table.values[:, column]
    if column not in table.words:
        return numbers
    return np.where(table.words[column].astype(bool), table.words[column], numbers.astype(object))


def holds_class_names(target: Table) -> bool:
    """Text with digits, such as $1,200 or a date, is more likely a quantity than a class."""
    if target.width != 1 or not target.words or np.isfinite(target.values).any():
        return False
    return not any(re.search(r"\d", word) for word in set(target.words[0]) - {None})


def holds_categories(table: Table, column: int) -> bool:
    """False for measurements with a slip among them, and for prices or dates written as text."""
    words = [word for word in table.words[column] if word]
    distinct, values = set(words), table.values[:, column]
    if any(MARKED_NUMBER.fullmatch(word) or SEVERAL_NUMBERS.fullmatch(word) for word in distinct):
        return False
    if len(numbers := np.unique(values[np.isfinite(values)])):
        return len(words) > 1 and len(numbers) <= _FEW_NUMBERS and not (numbers % 1).any()
    return len(distinct) <= len(words) / 2 or not all(re.search(r"\d", word) for word in distinct)


def choose_classes(
    labels: Sequence[NDArray[Any]], classes: str | Sequence[Label], origin: str
) -> Sequence[Label]:
    found = _distinct(labels[0])
    shown = _classes.shown(found)
    if not isinstance(classes, str):
        if absent := [label for label in classes if label not in found]:
            remedy = f"no training row has the label {absent[0]}. Choose from: {shown}."
            raise bad_value("data.classes", list(classes), remedy)
        return classes
    if not 2 <= len(found) <= MAX_CLASSES:
        raise KrbenchError(
            f"{origin}: the target has {len(found):,} different labels ({shown}), and classes "
            f"must number from 2 to {MAX_CLASSES:,}. Check data.target and data.classes."
        )
    if unseen := [label for label in _distinct(labels[-1]) if label not in found]:
        raise KrbenchError(
            f"{origin}: the test set has the label {unseen[0]}, and the "
            f"training set has only {shown}. List the labels to keep in data.classes."
        )
    if pair := _alike(found):
        raise KrbenchError(
            f"{origin}: the labels {pair} look like one label. "
            "Correct one, or list the labels in data.classes if both are meant."
        )
    return found


def find(train: Table, columns: Sequence[int], origin: str, notes: list[Note]) -> Found:
    """The categories that the training set has in these columns."""
    found = {column: _categories(train, column, origin, notes) for column in columns}
    if found:
        listed = (f"{train.name(c)} ({_classes.shown(found[c])})" for c in columns)
        notes.append(Note(f"One feature for each category of: {'; '.join(listed)}."))
    return found


def one_hot(table: Table, found: Found, origin: str, notes: list[Note]) -> Array:
    """The features, with a column of 0 and 1 for each category."""
    if not found:
        return table.values
    widths = [len(found.get(column, [0])) for column in range(table.width)]
    size = 8 * sum(widths) * len(table.values)
    check_memory("data.categorical=onehot", size, "Leave out columns with data.drop.")
    x = np.zeros((len(table.values), sum(widths)))
    for column, start in enumerate(np.cumsum([0, *widths[:-1]]).tolist()):
        if column not in found:
            x[:, start] = table.values[:, column]
            continue
        name, given = table.name(column), cells(table, column)
        places = {category: place for place, category in enumerate(found[column], start)}
        place = np.array([places.get(cell, -1) for cell in given.tolist()])
        x[place >= 0, place[place >= 0]] = 1
        unseen = _distinct(given[place < 0])
        if pair := _alike(found[column] + unseen):
            raise KrbenchError(
                f"{origin}: the categories {pair} of column {name} look like one. "
                f"Correct one, or leave the column out with data.drop=[{name}]."
            )
        if unseen:
            cause = f"has categories that no training row has ({_classes.shown(unseen)})"
            text = f"{origin}: column {name} {cause}. Those rows are 0 in each of its features."
            notes.append(Note(text, warning=True))
    return x


def _categories(train: Table, column: int, origin: str, notes: list[Note]) -> list[Label]:
    name, found = train.name(column), _distinct(cells(train, column))
    drop = f"leave the column out with data.drop=[{name}]"
    if len(found) > MAX_CLASSES:
        cause = f"has {len(found):,} categories, and the limit is {MAX_CLASSES:,}"
        raise KrbenchError(f"{origin}: column {name} {cause}. Merge some, or {drop}.")
    doubts = {
        "mixes numbers and words, and each number is taken as a category": (
            len({isinstance(each, str) for each in found}) > 1
        ),
        f"differs in most rows, as a name does. If it is one, {drop}": (
            len(found) > max(2, len(train.values) / 2)
        ),
    }
    notes += [Note(f"Column {name} {doubt}.", True) for doubt, holds in doubts.items() if holds]
    return found


def group_codes(tables: Sequence[Table], notes: list[Note]) -> list[NDArray[np.intp]]:
    """Numbered as they first appear, so that how the groups are named changes no result."""
    codes: dict[Label, int] = {}
    coded = [
        np.array([codes.setdefault(cell, len(codes)) for cell in cells(table).tolist()], np.intp)
        for table in tables
    ]
    if pair := _alike(name for name in codes if isinstance(name, str)):
        notes.append(Note(f"data.group: {pair} look like one group, and are taken as two.", True))
    if any(not isinstance(name, str) and abs(name) >= _EXACT_INTEGERS for name in codes):
        remedy = "numbers of over 15 digits cannot be told apart. Put a letter before each."
        raise KrbenchError(f"data.group: {remedy}")
    return coded


def _distinct(cells: NDArray[Any]) -> list[Label]:
    return sorted({_keys.label(cell) for cell in set(cells.tolist())}, key=_keys.label_order)


def _alike(labels: Iterable[Label]) -> str | None:
    """Two that differ only in letter case, spaces or a final point."""
    spellings: dict[str, Label] = {}
    for label in labels:
        other = spellings.setdefault(plain(str(label)).rstrip("."), label)
        if other != label:
            return f"{other!a} and {label!a}"
    return None
