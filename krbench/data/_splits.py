"""Which rows train and which test, and what the two sides have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench.data._base import Indices

Mask = NDArray[np.bool_]

_FOLDS = 5
_PARTS = 10


@dataclass(frozen=True)
class Split:
    train: Indices
    test: Indices
    fold: int | None = None  # its number, where it is one of several

    @classmethod
    def testing(cls, tests: Mask, fold: int | None = None) -> "Split":
        return cls(np.flatnonzero(~tests), np.flatnonzero(tests), fold)


def published(folds: Mask, split: str | int) -> tuple[list[Split], list[Note]]:
    """`folds` has a column for each fold. The first note says how the test rows were chosen."""
    rows, count = folds.shape
    chosen = range(count) if isinstance(split, str) else [split]
    splits = [Split.testing(folds[:, fold], fold) for fold in chosen]
    which = f"Trial t tests on fold t mod {count}" if split == "rotate" else f"Fold {split} tests,"
    return splits, [Note(f"{which} of the {count} published folds: {_counts(splits, rows)}.")]


def held_out(rows: int, groups: Indices | None, split: str | int) -> tuple[list[Split], list[Note]]:
    """For data with no test set. The first note says how the test rows were chosen."""
    unit = "row" if groups is None else "group"
    members = np.arange(rows) if groups is None else groups
    count, least = int(members.max()) + 1, _FOLDS if split == "rotate" else 2
    if count < least:
        remedy = "Give it a test set." if groups is None else "Check data.group."
        if count == 1:
            raise KrbenchError(f"The data has one {unit}, and none to test on. {remedy}")
        remedy = f"{least} folds need {least} {unit}s, and the data has {count}. Use fixed."
        raise bad_value("data.split", split, remedy)
    of = "rows" if groups is None else f"{count:,} groups"
    if split == "last":
        return _last(members, groups is not None)
    places = np.argsort(generator(0, 0, "held out").permutation(count))[members]
    if split == "fixed":
        splits = [Split.testing(places < max(1, count // _FOLDS))]
        how = f"A fixed random fifth of the {of} tests"
    else:
        edges = count * np.arange(1, _FOLDS) // _FOLDS
        folds = np.searchsorted(edges, places, side="right")
        splits = [Split.testing(folds == fold, fold) for fold in range(_FOLDS)]
        how = f"Trial t tests on fold t mod {_FOLDS} of {_FOLDS} random folds of the {of}"
    return splits, [Note(f"{how}: {_counts(splits, rows)}{'' if groups is None else ' rows'}.")]


def _last(members: Indices, whole_groups: bool) -> tuple[list[Split], list[Note]]:
    """The groups that end last: as many as hold a fifth of the rows, but never all."""
    rows = len(members)
    ends = np.zeros(members.max() + 1, np.intp)
    np.maximum.at(ends, members, np.arange(rows))
    edge = np.sort(ends[members])[-max(1, rows // _FOLDS)]
    split = Split.testing(ends[members] >= max(edge, ends.min() + 1))
    how = f"The last fifth of the rows tests{', in whole groups' * whole_groups}"
    notes = [Note(f"{how}: {_counts([split], rows)}.")]
    if later := np.count_nonzero(split.train > split.test[0]):
        text = (
            f"{later:,} training rows come after the first test row, because the groups overlap "
            "in the given order. The test rows are new groups, but not all later ones."
        )
        notes.append(Note(text, warning=True))
    return [split], notes


def _counts(splits: Sequence[Split], rows: int) -> str:
    return f"{span([len(split.test) for split in splits])} of {rows:,}"


def span(counts: Sequence[int]) -> str:
    least, most = min(counts), max(counts)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def shared_groups(train: Indices, test: Indices | None) -> list[Note]:
    if test is None:
        return [Note("The test rows name no groups, so check yourself that none of theirs train.")]
    if not (shared := np.isin(test, train)).any():
        return []
    text = (
        f"The test set shares {len(np.unique(test[shared])):,} of its {len(np.unique(test)):,} "
        f"groups with the training rows ({shared.sum():,} of {len(test):,} test rows). Its error "
        "is then not the error on a new group."
    )
    return [Note(text, warning=True)]


def parts(members: Indices, in_order: bool) -> Indices:
    """Up to ten parts of a test set, of whole groups: random ones, or runs by where groups end."""
    distinct, from_end, codes = np.unique(members[::-1], return_index=True, return_inverse=True)
    count = len(distinct)
    order = np.argsort(-from_end) if in_order else generator(0, 0, "parts").permutation(count)
    return (np.argsort(order) * min(count, _PARTS) // count)[codes[::-1]]
