"""Which rows train and which test, and what the two sides have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench.data._base import Indices
from krbench.data._blocks import blocks

Mask = NDArray[np.bool_]

_FOLDS = 5
_SAME_POINT = 1e-13  # a squared distance, as a share of the two squared norms
_MANY_REPEATS = 0.01  # a smaller share of the test rows gets a note, and no warning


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


def repeats(train_x: NDArray[Any], test_x: NDArray[Any], splits: Sequence[Split]) -> list[Note]:
    """The share of the test rows whose features are also a training row's."""
    train = _hashes(train_x)
    test = train if test_x is train_x else _hashes(test_x)
    repeated = 0
    for each in splits:
        # On half a million rows, NumPy's isin takes ten times as long.
        known, asked = np.sort(train[each.train]), test[each.test]
        repeated += (known.searchsorted(asked, "right") > known.searchsorted(asked)).sum()
    if not repeated:
        return []
    rows = sum(len(split.test) for split in splits)
    text = (
        f"{100 * repeated / rows:.3g}% of the test rows ({repeated:,} of {rows:,}) also train: "
        "they repeat the features of a training row."
    )
    if repeated < _MANY_REPEATS * rows:
        return [Note(text)]
    return [Note(f"{text} The error on new inputs may be much larger.", warning=True)]


def twins(gram: NDArray[Any]) -> Indices:
    """For each row of a kernel matrix, the first that is the same point in its feature space."""
    own, found = gram.diagonal(), []
    for rows in blocks(np.arange(len(gram)), len(gram)):
        sums = own[rows, None] + own
        found.append((np.abs(sums - 2 * gram[rows]) <= _SAME_POINT * np.abs(sums)).argmax(1))
    return np.concatenate(found)[:, None]


def _hashes(x: NDArray[Any]) -> NDArray[np.uint64]:
    # Adding 0 makes −0.0 and 0.0 one value.
    rows = (row for block in blocks(x, x.shape[1]) for row in np.add(block, 0, order="C"))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, rows), np.uint64, len(x))
