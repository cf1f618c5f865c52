"""Rotating folds, rows in time order, groups, and test rows that also train."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from data.opening import RAW, all_testing, all_training, opened, refused, said
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from krbench.data import Arrays
from krbench.data._examples import Examples, Part
from krbench.data._pool import RealData
from krbench.data._tables.categories import group_codes

RNG = np.random.default_rng(0)
X, Y = RNG.normal(5, [1, 10, 100], (43, 3)), RNG.normal(2000, 10, 43)


@dataclass(frozen=True, eq=False)
class Numbered(RealData):
    """Each row's feature and label are its number."""

    groups: np.ndarray
    test_groups: np.ndarray | None = None
    center: bool = field(default=False, kw_only=True)

    def _read(self, data_dir):
        def part(groups, first):
            numbers = first + np.arange(len(groups))[:, None]
            return Part(numbers, numbers, groups)

        named = [each for each in (self.groups, self.test_groups) if each is not None]
        codes = group_codes([pd.Series(each) for each in named], [])
        return Examples(*map(part, codes, (0.0, 0.5)))


def numbers(rows):
    return rows.x[:, 0].astype(int)


def test_five_folds_rotate_and_the_first_is_the_fixed_fifth():
    source = opened(Arrays(X, Y, split="rotate", **RAW))
    tests = [source.test(0, trial, source.test_pool).y[:, 0] for trial in range(6)]
    assert_array_equal(np.sort(np.concatenate(tests[:5])), np.sort(Y))
    assert_array_equal(tests[0], all_testing(opened(Arrays(X, Y, **RAW))).y[:, 0])
    assert_array_equal(tests[5], tests[0])
    assert (source.pool, source.test_pool) == (34, 9)
    for trial, labels in enumerate(tests):
        assert not np.isin(source.train(0, trial, source.pool).y, labels).any()


def test_each_fold_equals_its_split_made_by_hand():
    source = opened(Arrays(X, Y, split="rotate", components=2))
    for trial in range(5):
        tests = np.isin(Y, source.test(0, trial, 99).y)
        by_hand = opened(Arrays(X[~tests], Y[~tests], X[tests], Y[tests], components=2))
        for draw in ("train", "test"):
            ours, theirs = (getattr(each, draw)(1, trial, 8) for each in (source, by_hand))
            assert_allclose(np.hstack([ours.x, ours.y]), np.hstack([theirs.x, theirs.y]))
        assert source.for_trial(trial).moments() == by_hand.moments()


def test_the_last_fifth_equals_that_split_made_by_hand():
    ours = opened(Arrays(X, Y, split="last"))
    theirs = opened(Arrays(X[:35], Y[:35], X[35:], Y[35:]))
    for rows in (all_training, all_testing):
        assert_array_equal(rows(ours).x, rows(theirs).x)
        assert_array_equal(rows(ours).y, rows(theirs).y)
    assert not said(ours, warning=True)


def test_splits_that_cannot_be_made():
    refused(Arrays(X, Y, X, Y, split="rotate"), "data.split=rotate", "test set of its own")
    refused(Arrays(X[:4], Y[:4], split="rotate"), "5 rows", "has 4")
    refused(Numbered([7] * 20), "one group")
    refused(Numbered([1, 2, 3] * 20, split="rotate"), "5 groups", "has 3")


@given(
    st.lists(st.integers(1, 7), min_size=5, max_size=40),
    st.sampled_from(["fixed", "rotate", "last"]),
    st.booleans(),
    st.integers(1, 12),
    st.integers(0, 6),
)
def test_a_group_stays_on_one_side_of_every_split(sizes, split, shuffle, n, trial):
    groups = np.random.default_rng(n).permutation(np.repeat(np.arange(len(sizes)), sizes))
    source = opened(Numbered(groups, split=split, shuffle=shuffle))
    n = min(n, source.pool)
    sets = [source.train(0, trial, n, each) for each in range(source.disjoint_sets(n, 8))]
    sides = [set(groups[numbers(rows)]) for rows in (*sets, source.test(0, trial, 999))]
    assert sum(map(len, sides)) == len(set().union(*sides))
    for fold, rows in enumerate(sets):
        own = groups[numbers(rows)]
        assert_array_equal(rows.groups, np.cumsum(np.append(0, own[1:] != own[:-1])))
        whole = [sizes[group] == np.sum(own == group) for group in own if group != own[-1]]
        assert all(whole)
        assert_array_equal(source.train(0, trial, n // 2, fold).x, rows.x[: n // 2])


def test_equal_groups_leave_as_many_disjoint_sets_as_rows_do():
    source = opened(Numbered(np.arange(1000) // 5))
    assert [source.disjoint_sets(n, 4) for n in (200, 201, 400, 401)] == [4, 2, 2, 1]
    assert len({tuple(numbers(source.train(0, trial, 5)) // 5) for trial in range(3)}) == 3


def test_the_digest_covers_the_groups_but_not_their_names():
    digests = [opened(Numbered(groups)).digest for groups in ([1, 1, 2], [9, 9, 4], [1, 2, 2])]
    assert digests[0] == digests[1] != digests[2]


def test_the_last_groups_test_and_an_overlap_in_time_is_named():
    in_turn = opened(Numbered(np.arange(30) // 4, split="last", shuffle=False))
    assert_array_equal(numbers(all_testing(in_turn)), np.arange(24, 30))
    assert not said(in_turn, warning=True)
    side_by_side = opened(Numbered(np.arange(30) % 5, split="last", shuffle=False))
    assert_array_equal(numbers(all_testing(side_by_side)), np.arange(4, 30, 5))
    assert "20 training rows come after" in said(side_by_side, warning=True)


def test_a_test_set_that_shares_groups_gets_a_warning():
    assert "shares 1 of its 2 groups" in said(opened(Numbered([1, 2, 3], [3, 3, 4])), warning=True)
    assert not said(opened(Numbered([1, 2, 3], [5, 5, 4])), warning=True)


@pytest.mark.parametrize("split", ["fixed", "rotate"])
def test_test_rows_that_also_train_get_a_warning(split):
    repeated = opened(Arrays(np.repeat(X, 20, axis=0), RNG.normal(size=860), split=split))
    assert "100% of the test rows" in said(repeated, warning=True)
    assert "also train" not in said(opened(Arrays(X, Y, split=split)))


def test_the_share_of_repeats_counts_equal_values():
    source = opened(Arrays([[0.0, 1], [2, 3]], [1, 2], [[-0.0, 1], [1, 0], [3, 2], [2, 1]], Y[:4]))
    assert "25% of the test rows (1 of 4)" in said(source, warning=True)
