"""Singular, nearly singular and indefinite systems."""

import numpy as np
import oracle
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import krbench as kb
from krbench._solvers import rank
from krbench._solvers.panels import Lower


class Tanh(kb.kernels.InnerProduct):
    def profile(self, t):
        return torch.tanh(3 * t - 1)


@pytest.mark.parametrize("name", ["rbf", "laplace", "matern", "rq", "poly", "ntk"])
def test_only_sizes_that_hold_a_duplicate_leave_the_prefix_route(name):
    x, y, x_test, y_test = data = plain.rows(260, 25)
    x[220] = x[3]
    table = plain.run(data, name, n=[100, 220, 221, 260])
    assert list(table.status) == ["ok", "ok", "rank_deficient", "rank_deficient"]
    assert list(table.route) == ["prefix", "prefix", "path", "path"]
    assert list(table["rank"]) == [100, 220, 220, 259]
    expected = oracle.scores(oracle.kernel(name), x, y, x_test, y_test, 0)
    for column in ("test_mse", "train_mse"):
        assert table[column].iloc[-1] == approx(expected[column], rel=1e-8)


def test_duplicates_far_from_the_origin_are_still_found():
    x, y, x_test, y_test = plain.rows(30, 5)
    x = 1000 * x + 1e5
    x[20] = x[1]
    for kernel in (kb.kernels.RBF(1), kb.kernels.Laplace(1)):
        assert plain.run((x, y, x_test, y_test), kernel)["rank"][0] == 29


def test_a_cholesky_that_succeeds_is_not_trusted():
    x, y, x_test, y_test = plain.rows(100, 20)
    x[99] = x[0] + 2e-7
    gram = oracle.kernel("rbf")(x, x)
    np.linalg.cholesky(gram)
    assert np.linalg.matrix_rank(gram, hermitian=True) == 99
    assert plain.run((x, y, x_test, y_test)).status[0] == "rank_deficient"


def test_a_shift_below_the_cutoff_is_reported_among_many():
    x, y, x_test, y_test = data = plain.rows(400, 20)
    x[9] = x[0]
    table = plain.run(data, ridge=[1e-20, "log:1e-4:1:30"])
    assert list(table.status) == ["rank_deficient"] + ["ok"] * 30
    for row in table.iloc[[0, 1, -1]].itertuples():
        expected = oracle.scores(oracle.kernel("rbf"), x, y, x_test, y_test, plain.shift(row))
        assert row.test_mse == approx(expected["test_mse"], rel=1e-8)


def test_leave_one_out_with_duplicates_equals_refitting():
    x, y, *_ = data = plain.rows(25, 6)
    x[7] = x[2]
    expected = oracle.leave_one_out(oracle.kernel("laplace"), x, y, 0)
    assert plain.run(data, "laplace", extras=["loo_mse"]).loo_mse[0] == approx(expected, rel=1e-8)


@pytest.mark.parametrize("ridge", [0, 1e-3])
def test_leave_one_out_with_a_feature_that_only_one_row_has(ridge):
    x, y, *_ = data = plain.rows(25, 8)
    x[1:, 0], x[:, 1], x[:, 2] = 0, 0, x[:, 3]
    expected = oracle.leave_one_out(oracle.kernel("linear"), x, y, 25 * ridge)
    table = plain.run(data, "linear", ridge=ridge, extras=["loo_mse"])
    assert table.loo_mse[0] == approx(expected, rel=1e-8)


@pytest.mark.parametrize("ridge", [0, 1e-9])
@pytest.mark.parametrize("name", ["linear", "poly"])
def test_leave_one_out_at_a_row_of_leverage_near_one(name, ridge):
    """The first row's last feature is 30,000 times any other's, so 1 − leverage is about 1e-8."""
    x, y, *_ = data = plain.rows(12, 3)
    x[1:, 2] *= 3e-5
    kernel = kb.kernels.Linear() if name == "linear" else kb.kernels.Polynomial(1, offset=0)
    errors = []
    for i in range(12):
        stacked = np.vstack([np.delete(x, i, 0), np.sqrt(3 * 12 * ridge) * np.eye(3)])
        weights = np.linalg.lstsq(stacked, np.vstack([np.delete(y, i, 0), np.zeros((3, 1))]))[0]
        errors.append((x[i] @ weights - y[i]) ** 2)
    table = plain.run(data, kernel, ridge=ridge, extras=["loo_mse"])
    # Through K the condition number is 1e8, which costs digits that the features keep.
    assert table.loo_mse[0] == approx(np.mean(errors), rel=1e-8 if name == "linear" else 1e-6)


def test_leave_one_out_is_empty_where_the_rule_cuts_a_smooth_spectrum():
    table = plain.run(plain.rows(80, 1), extras=["loo_mse"])
    assert table.status[0] == "rank_deficient"
    assert np.isnan(table.loo_mse[0])


def test_an_indefinite_kernel_is_solved_and_reported(capsys):
    x, y, x_test, y_test = data = plain.rows(40, 5)
    table = plain.run(data, Tanh(), ridge=[0, 1e-3, 10], extras=["noise_gain"])
    assert list(table.status) == ["indefinite", "indefinite", "ok"]
    assert "not positive definite" in capsys.readouterr().err
    for row in table.itertuples():
        expected = oracle.scores(
            lambda a, b: np.tanh(3 * a @ b.T / 5 - 1), x, y, x_test, y_test, plain.shift(row)
        )
        assert row.test_mse == approx(expected["test_mse"], rel=1e-8)
        assert row.noise_gain == approx(expected["noise_gain"], rel=1e-8)


def test_the_radial_linearization_is_indefinite_without_gamma():
    row = plain.run(plain.rows(40, 6), estimator=kb.estimators.Linearized(gamma=0)).iloc[0]
    assert (row.status, row["rank"]) == ("indefinite", 9)


def test_features_keep_the_digits_that_forming_k_would_lose():
    x, y, x_test, y_test = plain.rows(20, 20)
    mixing = np.geomspace(1, 1e-4, 20)[:, None] * np.linalg.qr(x)[0]
    x, x_test = x @ mixing, x_test @ mixing
    expected = oracle.mse(x_test @ np.linalg.solve(x, y), y_test)
    assert plain.run((x, y, x_test, y_test), "linear").test_mse[0] == approx(expected, rel=1e-8)


def test_nystrom_with_a_centre_at_zero_predicts_zero():
    data, estimator = ([0, 1, 2], [1, 2, 3], [1], [2]), kb.estimators.Nystrom(1)
    row = plain.run(data, "linear", estimator=estimator, extras=["dof"]).iloc[0]
    assert (row.status, row.test_mse, row.dof) == ("rank_deficient", 4, 0)


def test_a_matrix_of_zeros_predicts_zero():
    _, y, x_test, y_test = plain.rows(5, 2)
    for name in ("linear", "ntk"):
        row = plain.run((np.zeros((5, 2)), y, x_test, y_test), name).iloc[0]
        assert (row["rank"], row.test_mse) == (0, approx((y_test**2).mean()))


@given(seed=st.integers(0, 999), ratio=st.sampled_from([0.1, 0.99, 5, 1e3]))
def test_the_certificate_is_never_wrong_and_seldom_shy(seed, ratio):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.standard_normal((40, 40)))[0]
    values = np.sort(10 ** rng.uniform(-8, 0, 40))
    factor = Lower([torch.from_numpy(basis * values @ basis.T)]).factor_(0)
    assert rank.clears(factor, values[0] / ratio) == (ratio > 1)
