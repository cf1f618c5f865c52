"""Forecasts from a pilot, against naive formulas and against real fits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import krbench as kb
from krbench._solvers.problem import Cell
from krbench._theory.forecast.tail import fit_tail, window
from krbench._theory.forecast.theory import KnownSpectrum

RAW = {"scale": "none", "center": False, "shuffle": False}


def rows(count, d=8, outputs=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, d))
    return x, np.sin(x[:, :outputs]) + 0.3 * rng.standard_normal((count, outputs))


def forecast(x, y, **settings):
    data = kb.data.Arrays(x, y, x[:3], y[:3], copies="ignore", **RAW)
    return kb.forecast(kb.Experiment(data=data, trials=1, **settings))


def rbf(x):
    return np.exp(-cdist(x, x, "sqeuclidean") / x.shape[1])


def refitted_loo(gram, y, shift):
    errors = []
    for i in range(len(y)):
        rest = np.arange(len(y)) != i
        inverse = np.linalg.pinv(gram[rest][:, rest] + shift * np.eye(len(y) - 1), rcond=1e-11)
        errors.append(gram[i, rest] @ inverse @ y[rest] - y[i])
    return np.square(errors).sum(1).mean()


@pytest.mark.parametrize("ridge", [0, 1e-2])
@pytest.mark.parametrize("case", ["rbf", "duplicates", "linear", "rare feature"])
def test_at_the_pilots_own_size_the_forecast_is_leave_one_out(case, ridge):
    x, y = rows(40)
    if case == "duplicates":
        x[:3] = x[3:6]
    if case == "rare feature":
        x[1:, 0] = 0
    kernel, gram = kb.kernels.RBF(), rbf(x)
    if case in ("linear", "rare feature"):
        kernel, gram = kb.kernels.Linear(), x @ x.T / 8
    table = forecast(x, y, kernel=kernel, n=40, ridge=ridge)
    assert table.forecast_mse[0] == pytest.approx(refitted_loo(gram, y, 40 * ridge), rel=1e-8)


@given(n=st.integers(1, 49), ridge=st.sampled_from([0, 1e-4, 1e-1]), seed=st.integers(0, 9))
def test_below_the_pilot_it_equals_the_formulas_with_explicit_inverses(n, ridge, seed):
    x, y = rows(50, seed=seed)
    gram, low, high = rbf(x), 1e-12, 1e6
    for _ in range(60):
        s = np.sqrt(low * high)
        g = np.linalg.inv(gram + s * np.eye(50))
        low, high = (s, high) if np.trace(gram @ g) + n * ridge * np.trace(g) > n else (low, s)
    loo = np.square(g @ y / np.diag(g)[:, None]).sum(1).mean()
    by_row = np.sum(np.diag(g) ** 2 / np.diag(g @ g))
    spare = (by_row + np.trace(g) ** 2 / np.trace(g @ g)) / 2

    row = forecast(x, y, n=n, ridge=ridge).iloc[0]
    assert row.forecast_mse == pytest.approx(loo * spare / 50 * n / (n - 50 + spare), rel=1e-8)
    assert row.forecast_bias == pytest.approx(loo * by_row / 50, rel=1e-8)
    assert row.forecast_bias + row.forecast_variance == pytest.approx(row.forecast_mse)


@given(
    scale=st.sampled_from([1e-60, 1e-3, 1, 1e60]),
    ridge=st.sampled_from([0, 1e-300, 1e-9, 1, 1e50]),
    count=st.integers(8, 30),
    d=st.sampled_from([3, 12, 60]),
)
def test_no_scale_or_size_gives_a_negative_or_empty_forecast(scale, ridge, count, d):
    x, y = rows(count, d)
    sizes = [1, 2, count - 1, count, count + 1, 10**15]
    table = forecast(scale * x, y, kernel=kb.kernels.Linear(), n=sizes, ridge=ridge)
    assert (table.forecast_bias >= 0).all()
    assert (table.forecast_variance >= -1e-12).all()
    assert table.forecast_extrapolated.tolist() == [n > count for n in sizes]


def test_outputs_add_up():
    x, y = rows(60)
    both, first, second = (forecast(x, part, n=[20, 60]) for part in (y, y[:, 0], y[:, 1]))
    np.testing.assert_allclose(both.forecast_mse, first.forecast_mse + second.forecast_mse)


@pytest.mark.parametrize("decomposition", ["noise", "resample"])
def test_bias_and_variance_follow_the_rows_own_decomposition(decomposition, said):
    x, y = rows(5000, d=40)
    experiment = kb.Experiment(
        data=kb.data.Arrays(x, y, noise=0.5),
        n=[60, 250],
        ridge=[0, 1e-3],
        n_test=500,
        trials=12,
        resamples=4,
        decomposition=decomposition,
        extras=["forecast"],
        pilot=600,
    )
    means = kb.run(experiment).groupby(["n", "ridge"]).mean(numeric_only=True)
    np.testing.assert_allclose(means.forecast_mse, means.test_mse, rtol=0.1)
    np.testing.assert_allclose(means.forecast_bias, means.bias, rtol=0.1)
    np.testing.assert_allclose(means.forecast_variance, means.variance, rtol=0.2)
    assert not any(warning for warning, _ in said)


@pytest.mark.parametrize("pilot", [100, 600])
def test_random_features_peak_at_their_number_on_either_side_of_the_pilot(pilot):
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=30, decay="isotropic"),
        estimator=kb.estimators.RandomFeatures(features=150),
        n=[75, 120, 150, 220, 900],
        ridge=0,
        n_test=500,
        extras=["forecast"],
        pilot=pilot,
    )
    means = kb.run(experiment).groupby("n").mean(numeric_only=True)
    assert means.forecast_mse[150] == np.inf
    np.testing.assert_allclose(means.forecast_mse.drop(150), means.test_mse.drop(150), rtol=0.2)


def test_rows_that_come_twice_are_forecast_as_half_as_many():
    x, y = rows(150)
    twice = kb.data.Arrays(x.repeat(2, 0), y.repeat(2, 0), x[:3], y[:3], **RAW)
    found = kb.forecast(kb.Experiment(twice, n=[40, 300, 900], trials=1))
    expected = forecast(x, y, n=[20, 150, 450])
    np.testing.assert_allclose(found.forecast_mse, expected.forecast_mse, rtol=1e-9)


def test_a_finite_rank_is_found_without_explicit_features():
    x, y = rows(400, d=5)
    table = forecast(x, y, kernel=kb.kernels.Polynomial(degree=2), n=[21, 42, 21_000], ridge=0)
    ratios = table.forecast_variance / table.forecast_bias
    assert ratios.tolist() == pytest.approx([np.inf, 1, 21 / (21_000 - 21)])


def test_duplicate_rows_are_not_taken_for_a_finite_rank():
    x, y = rows(300, d=20)
    settings = {"n": [100, 290, 295, 300, 3000], "ridge": [0, 1e-5]}
    plain = forecast(x, y, **settings)
    x[:10], y[:10] = x[10:20], y[10:20]
    repeated = forecast(x, y, **settings)
    np.testing.assert_allclose(repeated.forecast_mse, plain.forecast_mse, rtol=0.2)
    np.testing.assert_allclose(repeated.forecast_variance, plain.forecast_variance, rtol=0.6)


def test_the_tail_continues_a_power_law_spectrum_and_then_levels_off():
    index = np.arange(1.0, 200_001)
    truth, sizes = KnownSpectrum(index**-2, index**-2.2), window(200)
    kappa = (np.pi / 2 / 200.5) ** 2  # solves Σ 1/(1 + κ i²) = 200
    tail = fit_tail(sizes, truth.risks([Cell(n, 0) for n in sizes]), kappa, np.inf, repeats=False)
    cells = [Cell(2000, shift) for shift in (0, 1e-3, 1e-2)]
    (near,) = truth.risks([Cell(300, 0)])
    assert tail.risk(300, 0).residual == pytest.approx(near.residual, rel=0.02)
    assert tail.risk(10**30, 0).residual == pytest.approx(tail.risk(10**60, 0).residual, rel=0.01)
    for cell, exact in zip(cells, truth.risks(cells), strict=True):
        assert exact.residual < tail.risk(*cell).residual < tail.residual
        assert tail.risk(*cell).inflation == pytest.approx(exact.inflation, rel=0.02)


def test_the_curve_is_continuous_where_the_tail_begins():
    x, y = rows(300, d=20)
    across_n = forecast(x, y, n=[299, 300, 301], ridge=0).forecast_mse
    np.testing.assert_allclose(across_n, across_n[1], rtol=0.005)
    edge = (1 - 300 / 900) / np.trace(np.linalg.inv(rbf(x)))
    across_ridge = forecast(x, y, n=900, ridge=[0.999 * edge, 1.001 * edge]).forecast_mse
    assert across_ridge[0] == pytest.approx(across_ridge[1], rel=0.001)


def test_mnist_is_forecast_to_five_times_the_pilot(real_data):
    experiment = kb.Experiment(
        data=kb.data.MNIST(),
        kernel=kb.kernels.RBF(lengthscale=5),
        n=[100, 500, 2500],
        ridge=[0, 1e-3],
        n_test=1000,
        trials=2,
        decomposition="none",
        extras=["forecast"],
        pilot=500,
    )
    means = kb.run(experiment, data_dir=real_data).groupby(["n", "ridge"]).mean(numeric_only=True)
    np.testing.assert_allclose(means.forecast_mse, means.test_mse, rtol=0.15)
