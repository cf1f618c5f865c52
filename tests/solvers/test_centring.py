"""A centred fit reads its own n labels, and no others."""

import pickle

import numpy as np
import oracle
import plain
import pytest
import torch
from pytest import approx

import krbench as kb
from krbench._solvers.problem import Cell, Problem
from krbench._solvers.solve import solve
from krbench.estimators import (
    KRR,
    GradientFlow,
    Interpolant,
    Linearized,
    Nystrom,
    RandomFeatures,
    Training,
    Truncated,
)

X, Y, X_TEST, Y_TEST = plain.rows(90, 6, outputs=2)
X, Y, Y_TEST = X - X.mean(0), Y + 5, Y_TEST + 5
ALL = ["noise_gain", "loo_mse", "gcv_mse", "dof"]
LINEAR = [KRR(), Interpolant(), Linearized(), Nystrom(9), RandomFeatures(9)]
LINEAR += [GradientFlow(), Truncated()]


def run(y=Y, y_test=Y_TEST, noise=0.0, kernel="rbf", **settings):
    return plain.run(
        plain.arrays(X, y, X_TEST, y_test, center=True, noise=noise), kernel, **settings
    )


@pytest.mark.parametrize("estimator", LINEAR, ids=lambda each: each.name)
def test_later_labels_change_no_column(estimator):
    settings = {"n": [5, 30, 90], "ridge": [0, 0.01], "extras": ALL, "decomposition": "noise"}
    first, second = (
        run(y, noise=0.1, estimator=estimator, **settings).query("n <= 30").select_dtypes(float)
        for y in (Y, np.vstack([Y[:30], 1e3 - Y[30:]]))
    )
    assert first.to_numpy() == approx(second.to_numpy(), rel=1e-12, abs=1e-20, nan_ok=True)


@pytest.mark.parametrize(
    "route", ["prefix", "cholesky", "anchor", "band", "path", "features", "iterative"]
)
def test_each_route_and_its_predictor_ignore_later_labels(route, only_route):
    only_route(route)
    name = "linear" if route == "features" else "rbf"
    context = Training(X, Y, kernel=kb.kernels._REGISTRY[name]())._context
    x, y, x_test = map(torch.from_numpy, (X, np.vstack([Y[:30], 1e3 - Y[30:]]), X_TEST))
    solver = "iterative" if route == "iterative" else "auto"
    problem = Problem(x, y, x_test, frozenset({"predictor"}), solver=solver, centred=True)
    cells = [Cell(n, shift) for n in (7, 30, 90) for shift in (0.1, 0.2)]
    fits = [fit for fit in solve(KRR()._system_at(context, 1), problem, cells) if fit.cell.n < 90]
    assert [fit.columns["route"] for fit in fits] == [route] * 4
    for fit in fits:
        n, shift = fit.cell
        expected = oracle.smoother(oracle.kernel(name), X[:n], X_TEST, shift, True) @ Y[:n]
        assert fit.predictions == approx(expected, rel=1e-8)
        assert pickle.loads(pickle.dumps(fit.predictor))(x_test).numpy() == approx(
            expected, rel=1e-8
        )


@pytest.mark.parametrize("estimator", LINEAR, ids=lambda each: each.name)
def test_a_saved_fit_predicts_as_its_row_does(estimator):
    saved = pickle.dumps(estimator.fit(Training(X, Y, ridge=0.01)))
    assert b"_OwnInputs" not in saved
    error = oracle.mse(pickle.loads(saved).predict(X_TEST), Y_TEST)
    assert error == approx(run(estimator=estimator, ridge=0.01).test_mse[0], rel=1e-8)


def test_bias_and_variance_over_the_noise():
    for row in run(noise=0.7, n=[1, 10, 50], ridge=[0, 1], decomposition="noise").itertuples():
        smoother = oracle.smoother(oracle.kernel("rbf"), X[: row.n], X_TEST, plain.shift(row), True)
        assert row.bias == approx(oracle.mse(smoother @ Y[: row.n], Y_TEST), rel=1e-8)
        assert row.variance == approx(0.49 * 2 * (smoother**2).sum() / len(X_TEST), rel=1e-8)


def test_a_huge_ridge_gives_the_mean_and_no_advantage_over_it():
    settings = {"n": [1, 5], "decomposition": "resample", "resamples": 4}
    ours, mean = run(ridge=1e12, **settings), run(estimator=kb.estimators.Mean(), **settings)
    for column in ("test_mse", "bias", "variance"):
        assert list(ours[column]) == approx(list(mean[column]), rel=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_origin_of_the_labels_does_not_matter(kernel):
    y, y_test = np.round(8 * Y), np.round(8 * Y_TEST)
    near, far = (
        run(y + origin, y_test + origin, kernel=kernel, n=[4, 90], ridge=[0, 1e-3], extras=ALL)
        for origin in (0, 1e9)
    )
    for column in ["test_mse", "train_mse", *ALL]:
        assert list(far[column]) == approx(list(near[column]), rel=1e-6)


@pytest.mark.parametrize("estimator", [KRR(), Linearized()], ids=lambda each: each.name)
def test_one_label_leaves_nothing_to_validate_on(estimator):
    row = run(estimator=estimator, n=1, ridge=0.1, extras=ALL).iloc[0]
    assert np.isnan([row.loo_mse, row.gcv_mse]).all()
    assert (row.dof, row.noise_gain, row.train_mse) == approx((1, 1, 0))


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("estimator", [Truncated(), GradientFlow(), Interpolant()])
def test_gcv_is_empty_where_only_copies_are_left_to_judge_by(estimator, center):
    x, y = (np.vstack([part[:20], part[:3]]) for part in (X, Y))
    data = plain.arrays(x, y, X_TEST, Y_TEST, center=center)
    row = plain.run(data, estimator=estimator, ridge=1e-7, extras=["gcv_mse"]).iloc[0]
    assert row.train_mse < 1e-20
    assert np.isnan(row.gcv_mse)


def test_gcv_is_empty_where_grouped_copies_flatter_it():
    x, y = np.split(np.random.default_rng(0).normal(size=(60, 6)), [5], axis=1)
    data = kb.data.Arrays(np.tile(x[:50], (3, 1)), np.tile(y[:50], (3, 1)), x[50:], y[50:])
    grid = {"n": "all", "ridge": [1e-7, 1], "trials": 1, "decomposition": "none"}
    table = kb.run(kb.Experiment(data, extras=["gcv_mse"], **grid))
    assert table.gcv_mse.isna().tolist() == [True, False]


def test_the_forecast_counts_the_error_of_the_mean():
    """Without noise, that is all the error of a line, and all the variance of a huge ridge."""
    x = np.random.default_rng(0).standard_normal((2000, 3))
    data = kb.data.Arrays(x, 100 + x.sum(1))
    settings = {"n": 40, "ridge": [0, 1e6], "extras": ["forecast"], "trials": 4, "pilot": 600}
    table = kb.run(kb.Experiment(data, kb.kernels.Linear(), **settings)).groupby("ridge")
    for column in ("mse", "variance"):
        measured = table["test_mse" if column == "mse" else column].mean()
        assert list(table[f"forecast_{column}"].mean()) == approx(list(measured), rel=0.3)
