"""Handing out real rows: scaled, centred and shuffled, with noise or flipped labels."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from krbench._base.random import generator
from krbench._base.rows import moments_of
from krbench.data._base import Array, Indices, Moments, Rows, Source
from krbench.data._blocks import Workspace, blocks, moment_rows
from krbench.data._copies import numbered
from krbench.data._examples import Examples, Part
from krbench.data._splits import Split, parts

if TYPE_CHECKING:
    import pandas as pd

    from krbench.data._encoder import Encoder

_RANK_ROWS = 3000
_WIDE = 1000  # with more features than this, the rank is sought in no more rows than this


class Fold(Source):
    """One split of the rows. It keeps them as they were read, and transforms those asked for."""

    knows_f = False
    members: Indices | None = None  # each test row's group, where there is one test set
    in_order = False  # whether those rows follow one another in time

    def __init__(
        self, examples: Examples, split: Split, encoder: "Encoder", workspace: Workspace
    ) -> None:
        self._train, self._test = examples.train, examples.test or examples.train
        self._examples, self._split, self._workspace = examples, split, workspace
        self.pool, self.test_pool = len(split.train), len(split.test)
        self.gram, self.units, self.labelled = examples.gram, examples.units, examples.labelled
        held = [part.x for part in (examples.train, examples.test) if part] + [self.gram]
        self.held_bytes = sum(each.nbytes for each in held if each is not None)
        self.encoder, self.d = encoder, encoder.d * self.has_features
        self.outputs, self.grouped = self._train.y.shape[1], self._train.groups is not None
        self.copied = self.grouped and examples.copies
        number = {} if split.fold is None else {"test_fold": split.fold}
        self.columns = {"pool_rows": self.pool, **number}
        self._ranks: dict[int, int] = {}

    def train(self, seed: int, trial: int, n: int, resample: int = 0) -> Rows:
        order, start = self._order(generator(seed, trial, "train")), self.set_start(resample)
        groups = self._train.groups
        if groups is not None and self._side_by_side:
            opens = np.diff(groups[order], prepend=-1) != 0
            start += int(np.append(opens[start:], True).argmax())
        assert start + n <= len(order)
        rows = order[start : start + n]
        f, groups = self._train.y[rows], None if groups is None else numbered(groups[rows])
        if self.flip:
            steps = self._flips(generator(seed, trial, "flip"))
            f = _moved(f, steps[start : start + n])
        y = noisy(f, self.noise, generator(seed, trial, f"train noise {resample}"))
        return Rows(self._inputs(rows), y, f, groups, partial(self._frame, self._train, rows))

    def test(self, seed: int, trial: int, n: int) -> Rows:
        rows = self._test_rows(seed, trial, n)
        f = self._test.y[rows]
        y = noisy(f, self.noise, generator(seed, trial, "test noise"))
        x = self.encoder.encode(self._test.x, rows)
        return Rows(x, y, f, None, partial(self._frame, self._test, rows))

    def test_parts(self, seed: int, trial: int, n: int) -> tuple[Indices, int] | None:
        if self.members is None:
            return None
        # Without shuffling, only the first n rows ever test.
        every = parts(self.members if self.shuffled else self.members[:n], self.in_order)
        places = self._split.test.searchsorted(self._test_rows(seed, trial, n))
        return every[places], int(every.max()) + 1

    def reference(self, n: int) -> Array:
        # Drawn even without shuffling, since the head of a sorted file is not typical of it.
        rows = generator(0, 0, "reference").permutation(self._split.train)[:n]
        return self._inputs(rows)

    def moments(self) -> Moments:
        return self._moments

    @cached_property
    def _moments(self) -> Moments:
        pool = self._split.train
        in_blocks = blocks(pool, self.d, moment_rows(len(pool), self.d, self._workspace))
        return moments_of(map(self._inputs, in_blocks), self.d)

    def feature_rank(self, n: int) -> int:
        rows = min(len(self._split.train), _RANK_ROWS if self.d <= _WIDE else min(n, _WIDE))
        if rows not in self._ranks:
            self._workspace.claim("The features' rank", 16 * rows * self.d, "Use fewer features.")
            x, rounding = self.reference(rows), max(rows, self.d) * np.finfo(np.float64).eps
            rank = partial(np.linalg.matrix_rank, rtol=rounding)
            # A few rows show a full rank, which is the usual case, in a fraction of the time.
            full = rows > 4 * self.d and rank(x[: 2 * self.d]) == self.d
            self._ranks[rows] = self.d if full else int(rank(x))
        # Centring takes one from the rank of so few rows, whatever the features are.
        return min(self.d, self._ranks[rows]) if self._ranks[rows] < rows - 1 else self.d

    def work_bytes(self, n: int) -> float:
        ordering = 8 * len(self._split.train) * (1 + 5 * self.grouped + 3 * bool(self.flip))
        checked = 0 if self.gram is None else self.gram.nbytes  # a copy of it is factored
        return max(self._workspace.peak, ordering, checked)

    def _inputs(self, rows: Indices) -> Array:
        return self.encoder.encode(self._train.x, rows)

    def _frame(self, part: Part, rows: Indices) -> "pd.DataFrame":
        import pandas as pd

        kinds, whole = self._examples.kinds, self._train.frame
        if kinds is None or whole is None or part.frame is None:
            return pd.DataFrame(part.x[rows].astype(np.float64))
        frame = part.frame.iloc[rows].reset_index(drop=True)
        # A file's categories are the pool's, so that no test row shows in a training set.
        for column in kinds.words if kinds.from_file else ():
            pool, own = whole.iloc[self._split.train, column], frame.iloc[:, column]
            known, met = (
                each.cat.remove_unused_categories().cat.categories for each in (pool, own)
            )
            frame.isetitem(
                column, own.cat.set_categories(known.append(met.difference(known))).array
            )
        return frame

    @property
    def _side_by_side(self) -> bool:
        """Whether a group's rows are drawn together. Copies never reorder unshuffled rows."""
        return self.grouped and (self.shuffled or not self.copied)

    def _order(self, rng: np.random.Generator) -> Indices:
        """The training rows, with each group's side by side."""
        rows = rng.permutation(self._split.train) if self.shuffled else self._split.train
        if (groups := self._train.groups) is None or not self._side_by_side:
            return rows
        places = rng.permutation(groups.max() + 1)[groups] if self.shuffled else groups
        return rows[np.argsort(places[rows], kind="stable")]

    def _latest(self, start: int) -> int:
        """A training set starts with a whole group, so its start moves to the next one."""
        if not start or not self._side_by_side:
            return start
        step = np.gcd.reduce(self._group_sizes)  # every group starts at a multiple of it
        return int((start - 1) // step * step + self._group_sizes.max())

    @cached_property
    def _group_sizes(self) -> Indices:
        assert self._train.groups is not None
        return np.unique(np.bincount(self._train.groups[self._split.train]))

    def _test_rows(self, seed: int, trial: int, n: int) -> Indices:
        rows = self._split.test
        return (generator(seed, trial, "test").permutation(rows) if self.shuffled else rows)[:n]

    def _flips(self, rng: np.random.Generator) -> Indices:
        """For each place in a trial's ordering, how many classes further on its label moves."""
        pool = len(self._split.train)
        flipped = rng.permutation(pool) < round(self.flip * pool)
        return flipped * rng.integers(1, max(2, self.outputs), pool)


class Rotation(Fold):
    """Trial t gets fold t mod k. Whatever is asked without a trial is the first fold's."""

    def __init__(self, folds: Sequence[Fold]) -> None:
        vars(self).update(vars(folds[0]))
        self._folds = folds
        self.pool = min(len(fold._split.train) for fold in folds)
        self.test_pool = max(len(fold._split.test) for fold in folds)

    def for_trial(self, trial: int) -> Fold:
        return self._folds[trial % len(self._folds)]

    def train(self, seed: int, trial: int, n: int, resample: int = 0) -> Rows:
        return self.for_trial(trial).train(seed, trial, n, resample)

    def test(self, seed: int, trial: int, n: int) -> Rows:
        return self.for_trial(trial).test(seed, trial, n)

    def disjoint_sets(self, n: int, most: int) -> int:
        return min(fold.disjoint_sets(n, most) for fold in self._folds)


def noisy(f: Array, noise: float, rng: np.random.Generator) -> Array:
    return f + noise * rng.standard_normal(f.shape) if noise else f


def _moved(labels: Array, steps: Indices) -> Array:
    """One-hot or ±1 labels, each moved on by its number of classes."""
    classes = labels.shape[1]
    if classes == 1:
        return np.where(steps[:, None], -labels, labels)
    return np.take_along_axis(labels, (np.arange(classes) - steps[:, None]) % classes, axis=1)
