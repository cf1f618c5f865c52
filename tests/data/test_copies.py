"""Copies of a row stay together, and one test set has fixed parts."""

import numpy as np
import pytest
from data.opening import RAW, all_testing, all_training, opened, said
from numpy.testing import assert_array_equal

import krbench as kb
from krbench.data import UCI, Arrays, Gram

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(100, 3)), RNG.normal(size=100)
COPIED = np.tile(X, (4, 1)), np.tile(NOISE, 4)


def error(data, estimator):
    experiment = kb.Experiment(data, estimator=estimator, n="all", trials=1, decomposition="none")
    return kb.run(experiment).test_mse.item()


@pytest.mark.parametrize("split", ["fixed", "rotate"])
def test_copies_are_split_and_drawn_as_named_groups_are(split):
    found = opened(Arrays(*COPIED, split=split))
    named = opened(Arrays(*COPIED, split=split, group=np.arange(400) % 100))
    matrix = opened(Gram(np.exp(COPIED[0] @ COPIED[0].T / 9), COPIED[1], split=split))
    for source in (found, matrix):
        assert_array_equal(source.train(0, 1, 99).y, named.train(0, 1, 99).y)
        assert_array_equal(source.train(0, 1, 99).groups, np.arange(99) // 4)
        assert source.for_trial(1).columns["test_overlap"] == 0
    assert "300 of 400 rows are copies" in said(found)
    ignored = opened(Arrays(*COPIED, split=split, copies="ignore"))
    assert not ignored.grouped and ignored.columns["test_overlap"] > 0.9


def test_copied_noise_cannot_be_learned():
    tuned = kb.estimators.Tuned()
    assert (
        error(Arrays(*COPIED), tuned) > 0.5 > 1e-3 > error(Arrays(*COPIED, copies="ignore"), tuned)
    )


@pytest.mark.parametrize("estimator", [kb.estimators.Tuned(), kb.estimators.RidgeCV()])
def test_copies_that_are_far_apart_mislead_no_tuning(estimator):
    y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * NOISE
    twice = np.tile(X[:60], (2, 1)), np.tile(y[:60], 2), X[60:], y[60:]
    in_order = error(Arrays(*twice, shuffle=False), estimator)
    assert in_order == pytest.approx(error(Arrays(*twice), estimator), rel=1e-6)
    assert in_order < 1.5 * error(Arrays(X[:60], y[:60], X[60:], y[60:]), estimator)


def test_rows_that_repeat_by_chance_or_seldom_are_not_grouped():
    assert not opened(Arrays(RNG.integers(0, 2, (400, 3)), RNG.integers(0, 3, 400))).grouped
    assert not opened(Arrays(X[np.arange(101) % 100], NOISE[np.arange(101) % 100])).grouped
    assert opened(Arrays(X[np.arange(102) % 100], NOISE[np.arange(102) % 100])).grouped
    assert not opened(Arrays(COPIED[0], RNG.normal(size=400))).grouped


def test_copies_move_no_row_that_is_in_order():
    source = opened(Arrays(*COPIED, split="last", **RAW))
    assert_array_equal(all_training(source).x, COPIED[0][:320])
    assert_array_equal(all_training(source).groups, np.arange(320) % 100)
    assert_array_equal(all_testing(source).x, COPIED[0][320:])
    assert source.columns["test_overlap"] == 1


def test_named_groups_come_first():
    source = opened(Arrays(*COPIED, group=np.arange(400) // 40))
    assert_array_equal(source.train(0, 0, 80).groups, np.arange(80) // 40)
    assert "name no groups" in said(opened(Arrays(X, NOISE, *COPIED, group=np.arange(100) // 2)))


def test_a_published_split_stays_as_it_is(real_data):
    grouped, plain = (opened(UCI("wine", copies=c), real_data) for c in ("group", "ignore"))
    assert grouped.grouped
    assert_array_equal(all_testing(grouped).x, all_testing(plain).x)
    assert 0.15 < grouped.columns["test_overlap"] == plain.columns["test_overlap"] < 0.4


def parts_by_label(source, trial, n=999):
    labels = source.test(0, trial, n).y[:, 0]
    return set(zip(labels, source.test_parts(0, trial, n)[0], strict=True))


@pytest.mark.parametrize("data", [Arrays(*COPIED), Arrays(X, -NOISE, COPIED[0], COPIED[1])])
def test_parts_are_fixed_and_hold_whole_groups(data):
    source = opened(data)
    parts = parts_by_label(source, 0)
    assert len(parts) == source.test_pool // 4
    assert np.bincount([part for _, part in parts]).tolist() == [len(parts) // 10] * 10
    assert parts_by_label(source, 1, 9) < parts == parts_by_label(source, 2)


def test_parts_are_runs_under_last_and_absent_where_the_test_set_varies():
    source = opened(Arrays(X, np.arange(100), split="last"))
    assert parts_by_label(source, 0) == {(row, (row - 80) // 2) for row in range(80, 100)}
    assert sorted(opened(Arrays(X[:15], NOISE[:15])).test_parts(0, 0, 9)[0]) == [0, 1, 2]
    for data in (Arrays(X, NOISE, split="rotate"), kb.data.Synthetic()):
        assert opened(data).test_parts(0, 0, 9) is None
