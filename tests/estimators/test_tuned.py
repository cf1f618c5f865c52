"""`tuned` against a grid search that refits for every row or group that it leaves out."""

from itertools import product

import numpy as np
import oracle
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from refits import left_out, with_intercept
from scipy.spatial.distance import pdist

import krbench as kb
from krbench.estimators import Tuned

LENGTHSCALES, SHIFTS = [0.3, 1, 3], [1e-4, 1e-2, 1]
SMALL = Tuned(LENGTHSCALES, SHIFTS)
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
