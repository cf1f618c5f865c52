"""Forecasts from the exact spectrum on the isotropic sphere."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import comb, gammaln, iv

import krbench as kb

COLUMNS = ["forecast_mse", "forecast_low", "forecast_high", "forecast_bias", "forecast_variance"]


def sphere(d, kernel=None, target="harmonics", **settings):
    data = kb.data.Synthetic(d=d, decay="isotropic", design="sphere", target=target)
    return kb.Experiment(data, kernel or kb.kernels.RBF(), **{"ridge": 0, "trials": 1, **settings})


@given(
    d=st.sampled_from([3, 8, 24, 150]),
    n=st.integers(1, 3000),
    lengthscale=st.floats(0.5, 2),
    ridge=st.sampled_from([1e-6, 1e-2]),
)
def test_rbf_equals_the_theory_on_its_bessel_spectrum(d, n, lengthscale, ridge):
    k, a, c = np.arange(40), d / 2 - 1, 1 / lengthscale**2
    values = np.exp(gammaln(d / 2) + a * np.log(2 / c) - c) * iv(k + a, c)
    counts = (k + a) / a * comb(k + 2 * a - 1, k)
    log = brentq(
        lambda t: counts @ (values / (values + np.exp(t))) + n * ridge / np.exp(t) - n, -40, 9
    )
    learned = values / (values + np.exp(log))
    inflation = n / (n - counts @ learned**2)

    kernel = kb.kernels.RBF(lengthscale * np.sqrt(d))
    row = kb.forecast(sphere(d, kernel, n=n, ridge=ridge)).iloc[0]
    assert row.forecast_variance == pytest.approx(inflation - 1, rel=1e-5)
    assert row.forecast_bias == pytest.approx(inflation * np.sum((1 - learned[1:4]) ** 2), rel=1e-5)


@pytest.mark.parametrize(
    ("kernel", "estimator"),
    [
        (kb.kernels.RBF(12), kb.estimators.KRR()),
        (kb.kernels.Laplace(), kb.estimators.KRR()),
        (kb.kernels.NTK(), kb.estimators.KRR()),
        (kb.kernels.RBF(), kb.estimators.Linearized()),
    ],
    ids=repr,
)
def test_it_matches_fits_away_from_the_peaks(kernel, estimator):
    settings = {"n": [70, 130], "trials": 6, "n_test": 500, "extras": ["forecast"]}
    means = kb.run(sphere(24, kernel, estimator=estimator, **settings)).groupby("n")
    means = means.mean(numeric_only=True)
    np.testing.assert_allclose(means.forecast_variance, means.variance, rtol=0.05)
    np.testing.assert_allclose(means.forecast_bias, means.bias, rtol=0.15)


def test_it_takes_no_pilot():
    experiment = sphere(24, n=[10, 10**6], trials=2, pilot=10)
    small, large = (kb.forecast(replace(experiment, pilot=pilot)) for pilot in (10, 100_000))
    assert small[COLUMNS].equals(large[COLUMNS])
    assert (small.groupby("n").forecast_mse.nunique() == 1).all()
    assert not small.forecast_extrapolated.any()


@pytest.mark.parametrize(
    ("kernel", "peaks"),
    [
        (kb.kernels.Linear(), [24]),
        (kb.kernels.Polynomial(degree=3), [25, 324, 2900]),
        (kb.kernels.Polynomial(degree=2, offset=0), [300]),
    ],
    ids=repr,
)
def test_the_peaks_count_the_kernels_own_modes_and_the_last_is_infinite(kernel, peaks):
    table = kb.forecast(sphere(24, kernel, n=[peaks[-1], 2 * peaks[-1]]))
    assert json.loads(table.forecast_peaks[0]) == peaks
    assert table.forecast_variance.tolist() == pytest.approx([np.inf, 1])


@pytest.mark.parametrize(
    "change",
    [
        {"kernel": kb.kernels.Laplace(norm=1)},
        {"kernel": kb.kernels.RBF([2.0] * 9 + [2.1])},
        {"target": lambda x: np.abs(x[:, 0])},
        {"estimator": kb.estimators.RandomFeatures(features=12)},
    ],
    ids=["norm", "lengthscales", "own target", "random features"],
)
def test_whatever_has_no_exact_spectrum_takes_a_pilot(change):
    table = kb.forecast(sphere(10, n=[20, 80], ridge=1e-3, pilot=40, **change))
    assert table.forecast_extrapolated.tolist() == [False, True]
    assert "forecast_peaks" not in table


def test_few_dimensions_are_flagged_at_a_small_ridge(said):
    kb.forecast(sphere(3, n=60, ridge=[0, 1]))
    (text,) = (text for warning, text in said if warning)
    assert text.startswith("ridge=0: The theory needs a sphere")


def test_an_indefinite_kernel_is_declined():
    with pytest.raises(kb.KrbenchError, match="negative eigenvalues"):
        kb.forecast(sphere(24, kb.kernels.Polynomial(offset=-1), n=200))
