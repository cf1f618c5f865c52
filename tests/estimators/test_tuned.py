"""`tuned` against a grid search that refits for every row or group that it leaves out."""

from itertools import product

import numpy as np
import oracle
import plain
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from refits import left_out, with_intercept
from scipy.spatial.distance import cdist, pdist

import krbench as kb
from krbench.estimators import Training, Tuned, _walk
from krbench.estimators._gp.prefixes import Prefixes

LENGTHSCALES, SHIFTS = [0.3, 1, 3], [1e-4, 1e-2, 1]
SMALL = Tuned(LENGTHSCALES, SHIFTS)
USUAL = Tuned("log:0.125:8:7", "log:1e-7:10:9")
DATA = plain.rows(24, 3)


def searched(name, data, n, groups=None):
    """The columns of the best candidate."""
    x, y, x_test, y_test = data
    base, rows = oracle.kernel(name), []
    scales = np.multiply(LENGTHSCALES, np.median(pdist(x))) if name in oracle.RADIAL else [None]
    for scale, shift in product(scales, np.multiply(SHIFTS, np.diag(base(x, x)).mean())):
        times = (x.shape[1] / 2) ** 0.5 / scale if scale else 1
        gram, cross = base(x[:n] * times, x[:n] * times), base(x_test * times, x[:n] * times)
        row = {
            "loo_mse": left_out(gram, y[:n], shift, np.arange(n) if groups is None else groups[:n]),
            "test_mse": oracle.mse(with_intercept(gram, cross, y[:n], shift), y_test),
            "train_mse": oracle.mse(with_intercept(gram, gram, y[:n], shift), y[:n]),
            "lam": shift / n,
        }
        rows.append(row | {"chosen_lengthscale": scale} if scale else row)
    return min(rows, key=lambda row: row["loo_mse"])


def assert_searched(table, name, data, groups=None):
    for _, row in table.iterrows():
        expected = searched(name, data, row.n, groups)
        assert row[list(expected)].to_dict() == approx(expected, rel=1e-8)


@pytest.mark.parametrize("name", [*oracle.RADIAL, *oracle.INNER, "ntk"])
def test_every_kernel_equals_the_refits(name):
    x, y, x_test, y_test = plain.rows(24, 3, outputs=2)
    data = x, y + 50, x_test, y_test + 50
    table = plain.run(data, name, estimator=SMALL, n=[7, 24], extras=["loo_mse"])
    assert_searched(table, name, data)
    assert table[["ridge", "ridge_decay"]].isna().all(axis=None)
    assert "kernel.lengthscale" not in table


@settings(max_examples=8)
@given(seed=st.integers(0, 999), n=st.integers(8, 23), grouped=st.booleans())
def test_repeated_rows_and_groups_equal_the_refits(seed, n, grouped):
    x, y, x_test, y_test = plain.rows(24, 3, seed=seed)
    x[:, 2], x[1::4] = 1, x[::4]
    groups = np.repeat(np.arange(7), [2, 4, 1, 5, 3, 3, 6]) if grouped else None
    data = plain.arrays(x, y, x_test, y_test, group=groups)
    table = plain.run(data, "matern", estimator=SMALL, n=[n, 24], extras=["loo_mse"])
    assert_searched(table, "matern", (x, y, x_test, y_test), groups)


@pytest.mark.parametrize("kernel", ["rbf", "matern", "poly"])
def test_a_search_does_as_well_as_the_grid_with_few_candidates(kernel, monkeypatch):
    data, scored, score = plain.rows(260, 3), [], Prefixes.left_out_mse
    whole = plain.run(data, kernel, estimator=USUAL, n=[40, 260], extras=["loo_mse"])
    monkeypatch.setattr(Prefixes, "left_out_mse", lambda it: scored.extend(it.sizes) or score(it))
    walked = plain.run(data, kernel, estimator=Tuned(), n=[40, 260], extras=["loo_mse"])
    assert (walked.loo_mse < 1.01 * whole.loo_mse).all() and scored.count(260) <= 21


def test_a_search_reports_the_fit_that_it_chose():
    x, y, x_test, y_test = data = plain.rows(130, 2)
    row = plain.run(data, estimator=Tuned(), extras=["loo_mse"]).iloc[0]
    gram, cross = (
        np.exp(-cdist(z, x, "sqeuclidean") / 2 / row.chosen_lengthscale**2) for z in (x, x_test)
    )
    shift = row.lam * row.n
    assert row.loo_mse == approx(left_out(gram, y, shift, np.arange(130)), rel=1e-8)
    assert row.test_mse == approx(oracle.mse(with_intercept(gram, cross, y, shift), y_test), 1e-8)


@pytest.mark.parametrize(("speed", "trend", "n"), [(100, 0, 320), (60, 4, 200), (300, 0, 900)])
def test_a_search_finds_fast_signals(speed, trend, n):
    """The last is too fast for the rows that are scanned to show it."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (n + 300, 1))
    y = np.sin(speed * x) + trend * x + 0.05 * rng.normal(size=x.shape)
    assert oracle.mse(Tuned().fit(Training(x[:n], y[:n])).predict(x[n:]), y[n:]) < 0.02


@pytest.mark.parametrize("group", [None, np.arange(300) // 20])
def test_a_search_depends_on_no_other_size(group):
    data = plain.arrays(*plain.rows(300, 2), group=group)
    together = plain.run(data, estimator=Tuned(), n=[30, 140, 300])
    for index, n in enumerate([30, 140]):
        alone = plain.run(data, estimator=Tuned(), n=n).iloc[0]
        for column in ("lam", "chosen_lengthscale", "test_mse"):
            assert alone[column] == approx(together[column][index], rel=1e-8)


def test_a_scan_has_enough_groups_to_leave_out():
    assert [_walk.scanned_rows(n) for n in (9, 999, 1000, 3000)] == [9, 125, 250, 500]
    assert _walk.scanned_rows(900, torch.arange(900) // 200) == 900


@settings(max_examples=50)
@given(best=st.tuples(st.integers(-20, 8), st.integers(-13, 1)), least=st.integers(-14, -6))
def test_a_walk_reaches_the_bottom_of_a_bowl_that_moves_with_n(best, least):
    def error(point, rows):
        i, j = np.subtract(point, best if rows == 1000 else (0, -14))
        return np.inf if rows == 1000 and point[1] < min(least, best[1] - 2) else 1 + i**2 + j**2

    found = _walk.best_point(error, lambda rows: 1, 1000, 250)
    assert np.abs(np.subtract(found, best)).max() <= 1


def test_a_given_lengthscale_is_kept():
    row = plain.run(DATA, kb.kernels.RBF(0.7), estimator=Tuned()).iloc[0]
    assert row["kernel.lengthscale"] == 0.7 and "chosen_lengthscale" not in row
    same = Tuned(0.7 / np.median(pdist(DATA[0])))
    assert row.test_mse == approx(plain.run(DATA, estimator=same).test_mse[0], rel=1e-8)


def test_the_id_goes_by_the_candidates():
    def identify(estimator, kernel="rbf"):
        return plain.run(DATA, kernel, estimator=estimator, n=3).experiment[0]

    assert identify(Tuned(1, "log:0.1:10:3")) == identify(Tuned([1.0], [10, 1, 0.1]))
    assert len({identify(Tuned(1, 1)), identify(Tuned(2, 1)), identify(Tuned(1, 2))}) == 3
    assert identify(Tuned()) != identify(USUAL) == identify(Tuned(shifts=USUAL.shifts))
    assert identify(Tuned(1, 1), "poly") == identify(Tuned(2, 1), "poly")


def test_only_a_choice_on_the_edge_gets_a_note(capsys):
    plain.run(DATA, estimator=Tuned([0.001, 1, 1000], [1e-12, 0.01, 1e5]))
    assert "edge" not in capsys.readouterr().err
    plain.run(DATA, estimator=Tuned([0.001, 1], [0.01, 1e5]))
    said = capsys.readouterr().err
    assert "largest of estimator.lengthscales" in said and "least of estimator.shifts" in said


def test_with_nothing_to_tell_candidates_apart_it_takes_the_smoothest(capsys):
    table = plain.run(DATA, estimator=Tuned(), n=[1, 2, 24], extras=["loo_mse"])
    assert list(table.lam[:2]) == [10, 5] and np.isnan(table.loo_mse[0])
    assert table.test_mse[0] == approx(oracle.mse(DATA[1][0], DATA[3]))
    assert "none to leave out" in capsys.readouterr().err


def test_shifts_that_leave_the_matrix_indefinite_are_passed_over(capsys):
    kernel = kb.kernels.Polynomial(degree=1, offset=-0.5)
    table = plain.run(DATA, kernel, estimator=Tuned(shifts=[1e-3, 100]))
    assert table.status[0] == "ok" and "passed over" in capsys.readouterr().err
    table = plain.run(DATA, kernel, estimator=Tuned(shifts=1e-3))
    assert table.status[0] == "failed" and np.isnan(table.test_mse[0])


def test_a_choice_with_few_digits_is_flagged():
    assert plain.run(DATA, estimator=Tuned(100, 1e-13)).imprecise[0]
    assert not plain.run(DATA, estimator=Tuned()).imprecise[0]


@pytest.mark.parametrize("given", [0, [1, -1], "log:1:2:201", "fine", [], None])
def test_a_bad_grid_is_refused(given):
    with pytest.raises(kb.KrbenchError, match=r"estimator\.shifts="):
        Tuned(shifts=given)
