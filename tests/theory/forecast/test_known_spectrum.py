"""The linear and linearized kernels on synthetic data, where the population is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import krbench as kb

COLUMNS = ["forecast_mse", "forecast_bias", "forecast_variance"]


def linear(data, **settings):
    settings = {"trials": 1, "pilot": 50, "ridge": 0, **settings}
    return kb.forecast(kb.Experiment(data=data, kernel=kb.kernels.Linear(), **settings))


def naive_equivalent(mu, v2, n, shift):
    low, high = 1e-30, 1e30
    for _ in range(300):
        kappa = np.sqrt(low * high)
        too_small = np.sum(mu / (mu + kappa)) + shift / kappa > n
        low, high = (kappa, high) if too_small else (low, kappa)
    learned = mu / (mu + kappa)
    return n / (n - np.sum(learned**2)), np.sum((1 - learned) ** 2 * v2)


def test_isotropic_interpolation_has_its_closed_form(said):
    d, sigma = 200, 0.7
    data = kb.data.Synthetic(d=d, decay="isotropic", noise=sigma)
    table = linear(data, n=[1, 50, 199, 200, 201, 400, 10**9]).set_index("n")
    for n, row in table.drop(d).iterrows():
        variance = sigma**2 * (n / (d - n) if n < d else d / (n - d))
        assert row.forecast_variance == pytest.approx(variance, rel=1e-9)
        assert row.forecast_bias == pytest.approx(max(0, 1 - n / d), abs=1e-10)
    assert table.loc[d, COLUMNS].tolist() == [np.inf, 0, np.inf]
    assert not table.forecast_extrapolated.any()
    assert any("inf where n equals the rank" in text for _, text in said)
    assert any(warning and "heavy-tailed" in text for warning, text in said)


def test_a_noiseless_target_is_recovered_at_the_peak():
    table = linear(kb.data.Synthetic(d=20, noise=0), n=20)
    assert table.loc[0, COLUMNS].tolist() == [0, 0, 0]


@given(
    d=st.integers(2, 40),
    n=st.integers(1, 300),
    ridge=st.floats(1e-8, 10),
    decay=st.sampled_from([0, 0.5, 1]),
    noise=st.floats(0, 2),
    decomposition=st.sampled_from(["noise", "resample", "none"]),
)
def test_each_decomposition_equals_the_naive_formulas(d, n, ridge, decay, noise, decomposition):
    data = kb.data.Synthetic(d=d, noise=noise)
    table = linear(data, n=n, ridge=ridge, ridge_decay=decay, decomposition=decomposition)
    variances = 1 / np.arange(1, d + 1)
    e, r = naive_equivalent(variances / d, variances / variances.sum(), n, ridge * n ** (1 - decay))
    split = {
        "noise": [e * r, noise**2 * (e - 1)],
        "resample": [r + noise**2, (e - 1) * (r + noise**2)],
        "none": [np.nan, np.nan],
    }[decomposition]
    expected = [e * (r + noise**2), *split]
    np.testing.assert_allclose(table.loc[0, COLUMNS].astype(float), expected, rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize(
    ("kernel", "gamma", "target"),
    [
        (kb.kernels.RBF(), "auto", "linear"),
        (kb.kernels.Polynomial(), 0, "linear"),
        (kb.kernels.Polynomial(), "auto", "sin_norm"),
        (kb.kernels.RBF(), "auto", "sin_norm"),
    ],
)
def test_the_linearized_kernel_matches_its_fits(kernel, gamma, target):
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=120, target=target, noise=0.5),
        kernel=kernel,
        estimator=kb.estimators.Linearized(gamma=gamma),
        n=[60, 300],
        ridge=[0, 1e-3],
        n_test=1000,
        trials=6,
        extras=["forecast"],
        pilot=2000,
    )
    table = kb.run(experiment)
    means = table.groupby(["n", "ridge"]).mean(numeric_only=True)
    np.testing.assert_allclose(means.forecast_mse, means.test_mse, rtol=0.1)
    np.testing.assert_allclose(means.forecast_variance, means.variance, rtol=0.1)
    assert not table.forecast_extrapolated.any()


def test_a_linearized_kernel_needs_no_extrapolation_past_the_pilot():
    experiment = kb.Experiment(estimator=kb.estimators.Linearized(), n=10**6, pilot=20, trials=1)
    assert not kb.forecast(experiment).forecast_extrapolated.any()


@pytest.mark.parametrize("target", ["sin_norm", "sin_sqnorm"])
def test_the_linear_kernel_learns_nothing_of_an_even_target(target):
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=10, target=target),
        kernel=kb.kernels.Linear(),
        n=5000,
        ridge=0,
        trials=1,
        extras=["forecast"],
    )
    row = kb.run(experiment).iloc[0]
    assert row.forecast_bias == pytest.approx(row.bias, rel=0.05)


def test_modes_that_the_rank_rule_drops_add_no_variance():
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=100, decay="exponential"),
        kernel=kb.kernels.Linear(),
        n=400,
        ridge=0,
        extras=["forecast"],
    )
    table = kb.run(experiment)
    assert table["rank"].max() < 40
    assert table.forecast_variance.mean() == pytest.approx(table.variance.mean(), rel=0.1)


def test_the_spike_from_a_negative_eigenvalue_is_left_empty(said):
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=20, decay="isotropic"),
        estimator=kb.estimators.Linearized(),
        n=[40, 500, 20_000],
        ridge=0,
        trials=1,
    )
    assert kb.forecast(experiment).forecast_mse.isna().tolist() == [False, True, False]
    assert any(warning and "negative eigenvalues" in text for warning, text in said)
