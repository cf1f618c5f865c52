"""Small inputs that break other libraries, each with its known answer."""

import numpy as np
import oracle
import pandas as pd
import plain
import pytest
from pytest import approx
from sklearn.datasets import load_digits

import krbench as kb
from krbench.kernels import RBF, Laplace, Polynomial


def predict(x, y, at, kernel, center=False, **settings):
    """f̂(at), from the error against a label that lies below it."""
    data = plain.arrays(x, y, [at], [-1.0], center=center)
    return plain.run(data, kernel, **settings).test_mse[0] ** 0.5 - 1


def test_the_intercept_is_kept():
    assert predict([0, 1, 2], [2000, 2001, 2002], 50, "rbf", center=True) == approx(2001, abs=1e-9)


def test_the_lengthscale_is_neither_ignored_nor_rounded():
    assert predict([0], [1], 5, RBF(lengthscale=5)) == approx(0.6065306597126334, abs=1e-15)
    assert RBF(3.7)._module(1).lengthscale.item() == 3.7
    with pytest.raises(kb.KrbenchError, match=r"kernel\.lenghtscale=3.*Did you mean lengthscale"):
        RBF(lenghtscale=3)


@pytest.mark.parametrize("copies", [1, 4])
def test_the_shift_is_n_times_lambda(copies):
    assert predict([1] * copies, [1] * copies, 1, "linear", ridge=1) == approx(0.5, abs=1e-14)


def test_laplace_is_euclidean():
    assert predict([[0, 0]], [1], [3, 4], Laplace(1)) == approx(0.006737947, abs=1e-9)


def test_rank_loss_is_reported():
    x, y = [0, 1, 2, 3], [0, 1, 2, 4]
    assert predict(x, y, 1, "linear") == approx(17 / 14, abs=1e-14)
    assert plain.run((x, y, x, y), "linear").status[0] == "rank_deficient"


def test_duplicate_rows():
    x, y = [0, 0, 1], [0, 2, 3]
    assert [predict(x, y, at, "rbf") for at in (0, 0.5, 1)] == approx([1, 2.27739597, 3], abs=1e-8)
    assert plain.run((x, y, x, y)).status[0] == "rank_deficient"


def test_the_solver_does_not_change_with_size():
    x, y, x_test, y_test = data = plain.rows(801, 20)
    k = oracle.kernel("rbf")
    for n in (800, 801):
        direct = k(x_test, x[:n]) @ np.linalg.solve(k(x[:n], x[:n]), y[:n])
        assert plain.run(data, n=n).test_mse[0] == approx(oracle.mse(direct, y_test), rel=1e-8)


def test_no_accuracy_is_lost_at_the_peak():
    x, y = load_digits(return_X_y=True)
    table = plain.run((x[:100], y[:100], x[1500:], y[1500:]), "linear", n=range(45, 71))
    for row in table.itertuples():
        weights = np.linalg.lstsq(x[: row.n], y[: row.n])[0]
        assert row.test_mse == approx(oracle.mse(x[1500:] @ weights, y[1500:]), rel=1e-8)


def test_bias_and_variance():
    data = plain.arrays([1, 2], [1, 2], [3], [3], noise=2)
    row = plain.run(data, "linear", ridge=0.5, decomposition="noise").iloc[0]
    assert (row.bias, row.variance) == approx((0.25, 5), rel=1e-13)


def test_leave_one_out_is_not_gcv():
    data, extras = ([0, 1, 2], [0, 1, 4], [0], [0]), ["loo_mse", "gcv_mse", "dof"]
    table = plain.run(data, Polynomial(degree=1), ridge=1, ridge_decay=1, extras=extras)
    assert list(table.loc[0, extras]) == approx([3.26017753, 1.512, 4 / 3], abs=1e-8)


def test_the_implicit_ridge():
    data = kb.data.Synthetic(decay="isotropic")
    row = plain.run(data, n=10, estimator=kb.estimators.Linearized()).iloc[0]
    assert (row.beta, row.gamma) == approx((0.27067057, 0.59399415), abs=1e-8)


def test_labels_may_change_type_or_shape():
    x, y = plain.rows(20, 3)[0], np.arange(20)
    tables = [plain.run(kb.data.Arrays(x, labels)) for labels in (y * 1.0, y, y[:, None])]
    pd.testing.assert_frame_equal(tables[0], tables[1])
    pd.testing.assert_frame_equal(tables[0], tables[2])


def test_a_constant_feature():
    table = plain.run(kb.data.Digits(scale="standard"), n=[20, 100], decomposition="resample")
    assert np.isfinite(table[["test_mse", "bias", "variance", "test_error"]]).all(axis=None)


def test_too_large_a_problem_is_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr("krbench._base.device.available_bytes", lambda: 16 * 10**9)
    message = r"n=463715: this needs 8\d\d GB.*16 GB is free.*n = 5\d,000.*estimator=nystrom"
    with pytest.raises(kb.KrbenchError, match=message):
        kb.run(kb.Experiment(n=463_715))
