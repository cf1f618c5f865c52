"""Rows that repeat one another, and what the test rows have in common with the training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from krbench._base.notes import Note
from krbench._base.random import generator
from krbench._base.rows import Indices
from krbench.data._blocks import blocks
from krbench.data._splits import Split

Hashes = NDArray[np.uint64]

_MANY = 0.01  # of the rows
_OVER_CHANCE = 2
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SAME_POINT = 1e-13  # a squared distance, as a share of the two squared norms


def hashes(x: NDArray[Any]) -> Hashes:
    """One for each row. Equal rows have the same."""
    # Adding 0 makes −0.0 and 0.0 one value.
    rows = (row for block in blocks(x, x.shape[1]) for row in np.add(block, 0, order="C"))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, rows), np.uint64, len(x))


def with_target(features: Hashes, y: NDArray[Any]) -> Hashes:
    from pandas.util import hash_array

    for column in np.add(y, 0.0, dtype=np.float64).T:
        features = features * _ODD + hash_array(column)
    return features


def copy_groups(x: NDArray[Any], y: NDArray[Any], rows: Hashes | None = None) -> Indices | None:
    """A group for each distinct row, or None unless rows repeat far more than by chance.

    Discrete data repeats by chance, and keeping such rows apart would make a model look worse
    than it is. `rows` are the hashes of x and y together, where they are known.
    """
    rows = with_target(hashes(x), y) if rows is None else rows
    if (repeats := _repeats(rows)) < _MANY * len(x):
        return None
    rng = generator(0, 0, "copies")
    shuffled = with_target(hashes(rng.permuted(x, axis=0)), rng.permutation(y))
    return numbered(rows) if repeats >= _OVER_CHANCE * _repeats(shuffled) else None


def _repeats(rows: Hashes) -> int:
    return int(np.count_nonzero(np.diff(np.sort(rows)) == 0))


def numbered(keys: NDArray[Any]) -> Indices:
    """0, 1, 2, ... for the distinct keys, as they first appear."""
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


def shared(train: Hashes, test: Hashes, split: Split) -> int:
    """How many of the test rows equal a training row."""
    # On half a million rows, NumPy's isin takes ten times as long.
    known, asked = np.sort(train[split.train]), test[split.test]
    return int((known.searchsorted(asked, "right") > known.searchsorted(asked)).sum())


def repeated_features(train: Hashes, test: Hashes, splits: Sequence[Split]) -> list[Note]:
    """The share of the test rows whose features are also a training row's."""
    if not (repeated := sum(shared(train, test, split) for split in splits)):
        return []
    rows = sum(len(split.test) for split in splits)
    text = (
        f"{100 * repeated / rows:.3g}% of the test rows ({repeated:,} of {rows:,}) also train: "
        "they repeat the features of a training row."
    )
    if repeated < _MANY * rows:
        return [Note(text)]
    return [Note(f"{text} The error on new inputs may be much larger.", warning=True)]


def twins(gram: NDArray[Any]) -> Indices:
    """For each row of a kernel matrix, the first that is the same point in its feature space."""
    own, found = gram.diagonal(), []
    for rows in blocks(np.arange(len(gram)), len(gram)):
        sums = own[rows, None] + own
        found.append((np.abs(sums - 2 * gram[rows]) <= _SAME_POINT * np.abs(sums)).argmax(1))
    return np.concatenate(found)
