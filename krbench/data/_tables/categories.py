"""Columns whose cells name things: class labels and groups."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench._base.rows import Indices
from krbench.data import _classes, _keys
from krbench.data._keys import Label
from krbench.data._limits import MAX_CLASSES
from krbench.data._tables.columns import plain

_EXACT_INTEGERS = 2**53


def choose_classes(
    labels: Sequence[pd.Series], classes: str | Sequence[Label], origin: str
) -> Sequence[Label]:
    found = _distinct(labels[0])
    shown = _classes.shown(found)
    if not isinstance(classes, str):
        wanted = [str(label) if isinstance(found[0], str) else label for label in classes]
        if absent := [label for label in wanted if label not in found]:
            remedy = f"no training row has the label {absent[0]}. Choose from: {shown}."
            raise bad_value("data.classes", list(classes), remedy)
        if not labels[-1].isin(wanted).any():
            raise bad_value("data.classes", list(classes), "no test row has one of these labels.")
        return wanted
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


def group_codes(groups: Sequence[pd.Series], notes: list[Note]) -> list[Indices]:
    """Numbered as they first appear, so that how the groups are named changes no result."""
    if not groups:
        return []
    codes, names = pd.factorize(np.concatenate([each.to_numpy(object) for each in groups]))
    if pair := _alike(names):
        notes.append(Note(f"data.group: {pair} look like one group, and are taken as two.", True))
    return np.split(codes, [len(groups[0])])[: len(groups)]


def refuse_long_numbers(group: pd.Series) -> None:
    if any(isinstance(name, float) and abs(name) >= _EXACT_INTEGERS for name in group.unique()):
        remedy = "numbers of over 15 digits cannot be told apart. Put a letter before each."
        raise KrbenchError(f"data.group: {remedy}")


def _distinct(cells: pd.Series) -> list[Label]:
    return sorted({_keys.label(cell) for cell in cells.unique()}, key=_keys.label_order)


def _alike(labels: Iterable[Label]) -> str | None:
    """Two that differ only in letter case, spaces or a final point."""
    spellings: dict[str, Label] = {}
    for label in labels:
        other = spellings.setdefault(plain(label).rstrip("."), label)
        if other != label:
            return f"{other!a} and {label!a}"
    return None
