"""`ard` against the marginal likelihood, written out naively."""

import json
from functools import partial

import numpy as np
import oracle
import pandas as pd
import plain
import pytest
import torch
from pytest import approx
from refits import restricted, with_intercept
from scipy.spatial.distance import cdist

import krbench as kb
from krbench import kernels
from krbench.estimators import ARD, Training
from krbench.estimators._gp import likelihood
from krbench.estimators._gp.radial import objective

X, _, X_TEST, _ = plain.rows(80, 3)
NOISE = 0.1 * np.random.default_rng(1).standard_normal((80, 1))
DATA = X, 7 + np.sin(2 * X[:, :1]) + NOISE, X_TEST, 7 + np.sin(2 * X_TEST[:, :1])


class Cauchy(kernels.Radial):
    def profile(self, t):
        return 50 / (1 + t / 2)


def matern(r):
    return (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)


def naive(formula, x, y, logs, together=0):
    scales, (shift, *shared) = np.split(np.exp(logs), [x.shape[1]])
    return restricted(formula(cdist(x / scales, x / scales)) + sum(shared) * together, y, shift)


def slopes(function, at):
    """By five-point differences."""
    values = [[function(at + k * step) for k in (-2, -1, 1, 2)] for step in 1e-3 * np.eye(len(at))]
    return np.array(values) @ [1, -8, 8, -1] / 12e-3


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (kernels.RBF(), lambda r: np.exp(-(r**2) / 2)),
        (kernels.Laplace(), lambda r: np.exp(-r)),
        (kernels.Matern(), matern),
        (kernels.Matern(nu=2.5), lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r)),
        (kernels.RationalQuadratic(alpha=0.3), lambda r: (1 + r**2 / 0.6) ** -0.3),
        (Cauchy(), lambda r: 50 / (1 + r**2 / 6)),
    ],
)
@pytest.mark.parametrize(
    ("n", "scipy", "error"), [(40, True, 1e-8), (140, False, 1e-8), (200, True, 1e-3)]
)
def test_the_objective_and_its_gradient(kernel, formula, n, scipy, error, monkeypatch):
    """From 200 rows on it is in float32."""
    monkeypatch.setattr(likelihood, "_through_scipy", lambda matrix: scipy)
    x, y, _, _ = plain.rows(n, 3, outputs=2)
    x[5] = x[-1] = x[0]
    y, together = y * [1, 30], np.arange(n)[:, None] % 7 == np.arange(n) % 7
    logs, with_slopes = np.log([0.7, 2, 5, 0.03, 0.2]), partial(kernel._with_slopes, d=3)
    value, gradient = objective(with_slopes, *map(torch.tensor, (x, y, together)), logs)
    expected = partial(naive, formula, x, y, together=together)
    assert value == approx(expected(logs), abs=error)
    assert gradient == approx(slopes(expected, logs), abs=error)


def test_it_finds_the_feature_that_matters_and_fits_with_what_it_reports():
    table = plain.run(DATA, "matern", estimator=ARD(rows=60), n=[40, 60, 80])
    assert table.chosen_lengthscales[0] != table.chosen_lengthscales[1]
    assert table.chosen_lengthscales[1] == table.chosen_lengthscales[2]
    assert "kernel.lengthscale" not in table
    for row in table.itertuples():
        scales, shift = np.array(json.loads(row.chosen_lengthscales)), row.lam * row.n
        assert 10 * scales[0] < scales[1:].min()
        z, y = X[: row.n] / scales, DATA[1][: row.n]
        gram, cross = matern(cdist(z, z)), matern(cdist(X_TEST / scales, z))
        assert row.test_mse == approx(oracle.mse(with_intercept(gram, cross, y, shift), DATA[3]))
        cost = partial(naive, matern, X[: row.n][:60], y[:60])
        assert slopes(cost, np.log([*scales, shift])) == approx([0] * 4, abs=2e-3)


def test_it_names_the_columns_that_matter():
    shades = np.array(["pale", "dark", "red", "blue"])[np.arange(80) % 4]
    frame = pd.DataFrame({"idle": 1e3 * X[:, 1], "shade": shades, "carat": X[:, 0]})
    data = kb.data.Arrays(frame, DATA[1][:, 0] + (shades == "red"))
    shares = json.loads(plain.run(data, "matern", estimator=ARD()).relevance[0])
    assert list(shares)[2:] == ["idle"] and shares["idle"] < 0.01
    assert sum(shares.values()) == approx(1, abs=1e-3)
    assert next(iter(ARD().fit(Training(X, DATA[1])).chosen["relevance"])) == "x1"


@pytest.mark.parametrize("kernel", [kernels.RBF(), kernels.Laplace(), Cauchy()])
def test_relevance_goes_by_the_slopes_of_straight_and_curved_effects_alike(kernel):
    x = np.random.default_rng(0).uniform(-2, 2, (150, 3))
    y = 2 * x[:, 0] + np.sin(2 * x[:, 1]) + 0.05 * np.random.default_rng(1).normal(size=150)
    fit = ARD().fit(Training(x * [1e3, 1, 1], y, kernel=kernel))
    squares = np.array([4, np.mean(4 * np.cos(2 * x[:, 1]) ** 2), 0]) * x.var(0)
    shares = [fit.chosen["relevance"][name] for name in ("x1", "x2", "x3")]
    assert shares == approx(squares / squares.sum(), abs=0.08)


def test_a_profile_of_ones_own_does_as_the_same_built_in_kernel():
    mine, ours = (plain.run(DATA, kernel, estimator=ARD()) for kernel in (Cauchy(), "rq"))
    assert mine.test_mse[0] == approx(ours.test_mse[0], rel=1e-4)


@pytest.mark.parametrize("kernel", [kernels.Laplace(norm=1), kernels.Linear(), kernels.NTK()])
def test_other_kernels_are_refused(kernel):
    with pytest.raises(kb.KrbenchError, match="estimator=ard needs"):
        plain.run(DATA, kernel, estimator=ARD())


def test_a_profile_that_autograd_cannot_follow_is_refused():
    class Detached(kernels.Radial):
        def profile(self, t):
            return torch.exp(-t.detach()) / (1 + t)

    with pytest.raises(kb.KrbenchError, match="autograd"):
        plain.run(DATA, Detached(), estimator=ARD())


def test_it_says_what_it_ignores(capsys):
    plain.run(DATA, kernels.RBF(3), estimator=ARD(), n=9)
    assert "ignores kernel.lengthscale" in capsys.readouterr().err


def error(train, x, y):
    return ((ARD().fit(train).predict(x) - y.reshape(len(x), -1)) ** 2).mean(0)


@pytest.mark.parametrize(("d", "trend"), [(1, 0), (4, 0), (3, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_a_fast_signal_is_not_taken_for_noise(d, trend, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(450, d))
    y = np.sin(40 * x[:, 0]) + trend * x[:, -1] + 0.1 * rng.normal(size=450)
    assert error(Training(x[:150], y[:150]), x[150:], y[150:]) < 0.05  # it is 0.5 without the sine


def test_the_units_of_features_and_outputs_change_nothing():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (300, 3))
    y = np.column_stack([x[:, 0], np.sin(2 * x[:, 1]), np.ones(300)])
    y += rng.normal(size=y.shape) * [0.3, 0.05, 0]
    z, sizes = x * [1, 1e5, 1e-7] + [0, 0, 1], np.array([1e3, 1e-100, 1])
    plainly = error(Training(x[:100], y[:100]), x[100:], y[100:])
    rescaled = error(Training(z[:100], y[:100] * sizes), z[100:], y[100:] * sizes)
    assert rescaled / sizes**2 == approx(plainly, rel=1e-3) and plainly[1] < 2 * 0.05**2


def test_one_outlier_does_not_hide_its_feature():
    x = X.copy()
    x[0, 0] = 1e30
    assert error(Training(x, DATA[1]), X_TEST, DATA[3]) < 0.3 * DATA[3].var()


@pytest.mark.parametrize("blur", [0, 0.01])
def test_copies_and_near_copies_of_a_row_tell_no_more_than_the_row(blur):
    groups = np.tile(np.arange(40), 4)
    x = X[groups] + blur * np.random.default_rng(0).normal(size=(160, 3))
    alone, copied = (
        ARD().fit(train)
        for train in (Training(X[:40], DATA[1][:40]), Training(x, DATA[1][groups], groups))
    )
    errors = [np.mean((fit.predict(X_TEST) - DATA[3]) ** 2) for fit in (alone, copied)]
    assert errors[1] == approx(errors[0], rel=0.3 if blur else 0.02)
    assert np.median(copied.deviation(X_TEST) / alone.deviation(X_TEST)) == approx(1, abs=0.25)


def test_a_few_large_groups_each_get_a_noise_of_their_own():
    """Two features tell the groups apart, and seem to explain their offsets."""
    rng, groups = np.random.default_rng(0), np.r_[np.arange(150) // 30, 5 + np.arange(300)]
    x = np.hstack([rng.normal(size=(450, 2)), rng.normal(size=(305, 2))[groups]])
    f = np.sin(2 * x[:, :1]) + x[:, 1:2]
    y = f + 0.2 * rng.normal(size=f.shape) + 0.7 * rng.normal(size=(305, 1))[groups]
    row = plain.run(
        plain.arrays(x[:150], y[:150], x[150:], f[150:], group=groups[:150]),
        "matern",
        estimator=ARD(),
    ).iloc[0]
    assert row.test_mse < 0.5 and row.shared_noise > 2 * row.lam * row.n
    z = x / json.loads(row.chosen_lengthscales)
    kernel = matern(cdist(z, z[:150]))
    gram = kernel[:150] + row.shared_noise * (groups[:150, None] == groups[:150])
    predictions = with_intercept(gram, kernel, y[:150], row.lam * row.n)
    assert row.test_mse == approx(oracle.mse(predictions[150:], f[150:]))
    assert row.train_mse == approx(oracle.mse(predictions[:150], y[:150]))
