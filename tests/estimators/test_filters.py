"""Gradient flow and truncation, against the matrix exponential and regression on components."""

import numpy as np
import oracle
import plain
import pytest
import torch
from pytest import approx
from scipy.linalg import expm

import krbench as kb

FILTERS = [kb.estimators.GradientFlow(), kb.estimators.Truncated()]


def operator(name, gram, shift):
    """The matrix that turns y into weights."""
    n = len(gram)
    if shift == 0:
        return oracle.pinv(gram)
    if name == "gradient_flow":  # a′ = y − Ka from a = 0, with y as a constant state
        return expm(np.block([[-gram, np.eye(n)], [np.zeros((n, 2 * n))]]) / shift)[:n, n:]
    components = np.linalg.svd(gram)[0][:, : (np.linalg.eigvalsh(gram) >= shift).sum()]
    return components @ np.linalg.solve(components.T @ gram @ components, components.T)


@pytest.mark.parametrize("estimator", FILTERS)
@pytest.mark.parametrize("name", ["rbf", "poly", "linear"])
def test_equal_to_the_oracle(estimator, name):
    x, y, x_test, y_test = data = plain.rows(40, 8, outputs=2)
    x[30], k = x[2], oracle.kernel(name)
    grid = {"n": [6, 25, 40], "ridge": [0, 1e-4, 0.03, 100], "ridge_decay": [0, 0.5]}
    extras = ["noise_gain", "gcv_mse", "dof"]
    for row in plain.run(data, name, estimator=estimator, extras=extras, **grid).itertuples():
        n, gram = row.n, k(x[: row.n], x[: row.n])
        weights = operator(estimator.name, gram, plain.shift(row))
        test, train = k(x_test, x[:n]) @ weights, gram @ weights
        assert row.test_mse == approx(oracle.mse(test @ y[:n], y_test), rel=1e-8)
        assert row.train_mse == approx(oracle.mse(train @ y[:n], y[:n]), rel=1e-8, abs=1e-14)
        assert row.noise_gain == approx((test**2).sum() / len(x_test), rel=1e-8)
        assert row.dof == approx(train.trace(), rel=1e-8)
        if n - row.dof > 1e-3:
            assert row.gcv_mse == approx(row.train_mse / (1 - row.dof / n) ** 2, rel=1e-8)


@pytest.mark.parametrize("estimator", FILTERS)
def test_bias_and_variance_are_exact(estimator):
    x, y, x_test, y_test = data = plain.rows(30, 5)
    noisy, k = plain.arrays(*data, noise=0.5), oracle.kernel("rbf")
    row = plain.run(noisy, estimator=estimator, ridge=0.01, decomposition="noise").iloc[0]
    smoother = k(x_test, x) @ operator(estimator.name, k(x, x), 0.3)
    assert row.bias == approx(oracle.mse(smoother @ y, y_test), rel=1e-8)
    assert row.variance == approx(0.25 * (smoother**2).sum() / len(x_test), rel=1e-8)


@pytest.mark.parametrize("estimator", FILTERS)
def test_one_decomposition_serves_every_ridge_at_a_size(estimator, monkeypatch):
    sizes, eigh = [], torch.linalg.eigh
    monkeypatch.setattr(
        torch.linalg, "eigh", lambda matrix: sizes.append(len(matrix)) or eigh(matrix)
    )
    plain.run(plain.rows(40, 5), estimator=estimator, n=[20, 40], ridge=[0, "log:1e-4:1:9"])
    assert sizes == [20, 40]


def test_what_holds_for_a_ridge_alone_is_left_empty():
    extras = ["loo_mse", "variance_bound"]
    table = plain.run(plain.rows(20, 5), estimator=FILTERS[0], ridge=0.1, extras=extras)
    assert table[extras].isna().all(axis=None)


def test_an_eigenvalue_on_the_threshold_is_imprecise():
    narrow = kb.kernels.RBF(1e-3)  # K = I
    table = plain.run(plain.rows(9, 3), narrow, estimator=FILTERS[1], ridge=[0.5, 1], ridge_decay=1)
    assert list(table.imprecise) == [False, True]


def test_a_flow_that_diverges_fails_alone(capsys):
    class Tanh(kb.kernels.InnerProduct):
        def profile(self, t):
            return torch.tanh(3 * t - 1)

    table = plain.run(plain.rows(40, 5), Tanh(), estimator=FILTERS[0], ridge=[1e-6, 1])
    assert list(table.status) == ["failed", "indefinite"]
    assert list(table.test_mse.isna()) == [True, False]
    assert "diverges" in capsys.readouterr().err
