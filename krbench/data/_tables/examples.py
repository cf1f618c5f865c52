"""From a user's tables to finite examples. Whatever is not a number is refused or reported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench.data import _classes, _keys
from krbench.data._keys import Label
from krbench.data._limits import MAX_CLASSES
from krbench.data._pool import Examples, Part
from krbench.data._tables.columns import plain
from krbench.data._tables.table import Table

_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]+([ \t;|]+[-+\d.,eE]+)+")
_MARKED_NUMBER = re.compile(r"[-+−]?\d*[.,][\d.,]*\d([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Chosen:
    """The columns of a training or a test set that a run uses."""

    features: Table
    target: Table
    feature_origin: str  # for messages, such as data.path=mine.csv
    target_origin: str


def examples(sets: Sequence[Chosen], classes: str | Sequence[Label], missing: str) -> Examples:
    """`sets` holds the training set, then the test set if there is one."""
    train = sets[0]
    if not train.features.width:
        raise KrbenchError(
            f"{train.feature_origin}: no column is left as a feature. "
            "Check data.target and data.drop."
        )
    labelled = classes != "auto" or _holds_only_words(train.target)
    if labelled and train.target.width != 1:
        raise bad_value("data.classes", classes, "class labels need a target of one column.")

    notes: list[Note] = []
    complete = [_complete_rows(chosen, labelled, missing, notes) for chosen in sets]
    target = f"the target is {_columns(train.target)}"
    if labelled:
        kept = _choose_classes([y for _, y in complete], classes, train.target_origin)
        parts = [_classes.labelled_part(x, y, kept) for x, y in complete]
        target += f", as {_classes.describe(kept)}"
        if others := sum(len(x) for x, _ in complete) - sum(len(part.x) for part in parts):
            notes.append(Note(f"Left out {_rows(others)} of other classes."))
        if not len(parts[-1].x):
            raise bad_value("data.classes", list(kept), "no test row has one of these labels.")
    else:
        parts = [Part(x, y) for x, y in complete]

    test = parts[1] if len(parts) > 1 else None
    rows = _rows(len(parts[0].x)) + (f" to train and {len(test.x):,} to test" if test else "")
    features = f"{train.features.width:,} feature{'s' * (train.features.width > 1)}"
    if train.features.names is not None:
        features += f" ({train.features.listed(range(train.features.width))})"
    notes += [
        Note(f"{chosen.feature_origin}: {'; '.join(chosen.features.remarks)}.")
        for chosen in sets
        if chosen.features.remarks
    ]
    summary = Note(f"Read {rows}, with {features}; {target}.")
    return Examples(parts[0], test, (summary, *notes), labelled)


def first_gap(table: Table) -> tuple[int, int] | None:
    """The row and column of the first cell that is not a finite number."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.einsum("ij->", table.values)):
            return None
    return _first(~np.isfinite(table.values))


def _complete_rows(
    chosen: Chosen, labelled: bool, missing: str, notes: list[Note]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Features and targets, or features and labels, of the rows with no missing value."""
    features, target = chosen.features, chosen.target
    _refuse_text(features, chosen.feature_origin, "leave the column out with data.drop=[{}]")
    if not labelled:
        _refuse_text(target, chosen.target_origin, "set data.classes=all if these are class labels")
    x, y = features.values, _labels(target) if labelled else target.values

    incomplete = np.zeros(len(x), dtype=bool)
    for table, origin in ((features, chosen.feature_origin), (target, chosen.target_origin)):
        if first_gap(table) is None:
            continue
        gaps = ~np.isfinite(table.values)
        for column, words in table.words.items():
            gaps[:, column] &= ~words.astype(bool)
        if missing == "refuse" and (cell := _first(gaps)):
            value = "infinite" if np.isinf(table.values[cell]) else "missing or NaN"
            leave_out = f", or leave the column out with data.drop=[{table.name(cell[1])}]"
            raise KrbenchError(
                f"{origin}: {table.place(*cell)} is {value}. Set data.missing=drop to leave out "
                f"such rows ({gaps.any(axis=1).sum():,} here){leave_out * (table is features)}."
            )
        incomplete |= gaps.any(axis=1)
    if incomplete.all():
        raise KrbenchError(
            f"{chosen.feature_origin}: every row has a missing value. "
            "Leave out the columns with most of them, with data.drop."
        )
    if not incomplete.any():
        return x, y
    dropped = f"left out {_rows(incomplete.sum())} of {len(x):,} for missing or infinite values."
    notes.append(Note(f"{chosen.feature_origin}: {dropped}", warning=True))
    return x[~incomplete], y[~incomplete]


def _refuse_text(table: Table, origin: str, remedy: str) -> None:
    if not table.words:
        return
    row, column = min(
        (int(words.astype(bool).argmax()), column) for column, words in table.words.items()
    )
    word = table.words[column][row]
    remedy = remedy.format(table.listed(sorted(table.words), most=30))
    if table.lines is not None and _MARKED_NUMBER.fullmatch(word):
        cause = "whose decimal mark is ambiguous or differs from the other numbers'"
        remedy = "set data.decimal=point or data.decimal=comma"
    elif table.lines is not None and _SEVERAL_NUMBERS.fullmatch(word):
        cause, remedy = "which looks like several cells", "set data.delimiter"
    else:
        cause = "which is text or otherwise not a real number"
        if table.lines is not None and row == 0:
            remedy += ". If the table starts further down, set data.skip_rows"
    raise KrbenchError(
        f"{origin}: {table.place(row, column)} holds {word[:60]!r}, {cause}. "
        f"Correct it, or {remedy}."
    )


def _holds_only_words(target: Table) -> bool:
    """Text with digits, such as $1,200 or a date, is more likely a quantity than a class."""
    if target.width != 1 or not target.words or np.isfinite(target.values).any():
        return False
    return not any(re.search(r"\d", word) for word in set(target.words[0]) - {None})


def _labels(target: Table) -> NDArray[Any]:
    numbers = target.values[:, 0]
    if not target.words:
        return numbers
    return np.where(target.words[0].astype(bool), target.words[0], numbers.astype(object))


def _choose_classes(
    labels: Sequence[NDArray[Any]], classes: str | Sequence[Label], origin: str
) -> Sequence[Label]:
    in_train, in_test = ({_keys.label(y) for y in set(labels[i].tolist())} for i in (0, -1))
    found = sorted(in_train, key=_keys.label_order)
    shown = _classes.shown(found)
    if not isinstance(classes, str):
        if absent := [label for label in classes if label not in in_train]:
            remedy = f"no training row has the label {absent[0]}. Choose from: {shown}."
            raise bad_value("data.classes", list(classes), remedy)
        return classes
    if not 2 <= len(found) <= MAX_CLASSES:
        raise KrbenchError(
            f"{origin}: the target has {len(found):,} different labels ({shown}), and classes "
            f"must number from 2 to {MAX_CLASSES:,}. Check data.target and data.classes."
        )
    if unseen := in_test - in_train:
        raise KrbenchError(
            f"{origin}: the test set has the label {min(unseen, key=_keys.label_order)}, and the "
            f"training set has only {shown}. List the labels to keep in data.classes."
        )
    spellings: dict[Label, Label] = {}
    for label in found:
        other = spellings.setdefault(plain(str(label)).rstrip("."), label)
        if other != label:
            raise KrbenchError(
                f"{origin}: the labels {other!a} and {label!a} look like one label. "
                "Correct one, or list the labels in data.classes if both are meant."
            )
    return found


def _first(marked: NDArray[np.bool_]) -> tuple[int, int] | None:
    return divmod(int(marked.argmax()), marked.shape[1]) if marked.any() else None


def _columns(table: Table) -> str:
    return f"column{'s' * (table.width > 1)} {table.listed(range(table.width))}"


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
