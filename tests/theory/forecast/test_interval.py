"""The 80% interval, and the warnings on data that it does not cover."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import krbench as kb

ENDS = ["forecast_low", "forecast_mse", "forecast_high"]


def rows(count, d=20, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((count, d))
    return x, x[:, 0] + 0.3 * rng.standard_normal(count)


def warnings(said):
    return [text for warning, text in said if warning]


@given(
    kernel=st.sampled_from([kb.kernels.Linear(), kb.kernels.RBF(), kb.kernels.Laplace()]),
    ridge=st.sampled_from([0, 1e-9, 1e-2, 1e20]),
    pilot=st.integers(10, 40),
    scale=st.sampled_from([0, 1e-100, 1, 1e100]),
)
def test_it_surrounds_every_forecast(kernel, ridge, pilot, scale):
    x, y = rows(80, d=12)
    sizes = [1, 12, pilot, 10 * pilot, 10**9]
    data = kb.data.Arrays(x, scale * y)
    table = kb.forecast(kb.Experiment(data, kernel, n=sizes, ridge=ridge, trials=1, pilot=pilot))
    low, mse, high = table[ENDS].to_numpy().T
    assert ((low >= 0) & (low <= mse) & (mse <= high)).all()
    assert (low < high).tolist() == ((mse > 0) & (mse < np.inf)).tolist()


def test_it_widens_past_the_pilot_and_narrows_with_a_larger_one():
    experiment = kb.Experiment(kb.data.Arrays(*rows(600)), n=[40, 400, 4000], ridge=1e-3, trials=1)
    small, large = (kb.forecast(replace(experiment, pilot=pilot)) for pilot in (40, 400))
    small, large = (table.forecast_high / table.forecast_low for table in (small, large))
    assert small.is_monotonic_increasing
    assert (large < small).all()


def test_it_holds_most_measured_means_and_stays_narrow():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (4000, 6))
    data = kb.data.Arrays(x, np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, 4000))
    experiment = kb.Experiment(data, kb.kernels.Matern(), n=[150, 500], ridge=[1e-5, 1e-3])
    means = kb.run(replace(experiment, decomposition="none", n_test=400))
    means = means.groupby(["n", "ridge"]).test_mse.mean()
    table = kb.forecast(replace(experiment, pilot=50, trials=20)).join(means, on=["n", "ridge"])
    assert table.test_mse.between(table.forecast_low, table.forecast_high).mean() >= 0.7
    assert (table.forecast_high / table.forecast_low).median() <= 3


def shifted(change):
    (x, y), (x_test, y_test) = rows(400), rows(300, seed=1)
    data = kb.data.Arrays(x, y, change(x_test), y_test)
    return kb.Experiment(data, n=50, ridge=1e-2, trials=1, pilot=300, extras=["forecast"])


@pytest.mark.parametrize("call", [kb.run, kb.forecast])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: 2 * x,
        lambda x: x / 2,
        lambda x: x + np.eye(20)[3],
        lambda x: np.repeat(x[:, :1], 20, axis=1),
    ],
    ids=["wider", "narrower", "one feature moved", "correlated"],
)
def test_test_inputs_that_differ_are_flagged(call, change, said):
    call(shifted(change))
    assert any("test inputs differ from the training inputs" in text for text in warnings(said))


def test_test_inputs_from_the_same_law_are_not(said):
    rng = np.random.default_rng(0)
    x = np.hstack([rng.standard_t(2, (900, 4)), rng.random((900, 30)) < 0.1])
    data = kb.data.Arrays(x, rng.standard_normal(900), split="rotate")
    kb.forecast(kb.Experiment(data, n=50, ridge=1, pilot=200))
    assert not warnings(said)


def test_a_warning_names_the_one_curve_that_it_is_about(said):
    data = kb.data.Synthetic(d=2)
    kb.forecast(kb.Experiment(data, n=30, ridge=[0, 0.01, 0.1], trials=1, pilot=400))
    assert {text.partition(":")[0] for text in warnings(said)} == {"ridge=0"}


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (kb.data.Arrays(*rows(200), group=np.arange(200) // 5), "data.group"),
        (kb.data.Arrays(rows(200)[0], np.arange(200) % 2, classes="all", flip=0.2), "data.flip"),
    ],
    ids=["groups", "flipped labels"],
)
def test_data_that_the_pilot_would_misread_gets_no_forecast(data, key, said):
    experiment = kb.Experiment(data, n=20, trials=1)
    with pytest.raises(kb.KrbenchError, match=f"{key} is set"):
        kb.forecast(experiment, dry_run=True)
    table = kb.run(replace(experiment, extras=["forecast"]))
    assert table[ENDS].isna().all(axis=None)
    assert any(f"{key} is set" in text for _, text in said)


@pytest.mark.parametrize("estimator", [kb.estimators.GradientFlow(), kb.estimators.Truncated()])
def test_a_filter_is_not_given_the_forecast_of_ridge_regression(estimator):
    experiment = kb.Experiment(estimator=estimator, n=20, trials=1, pilot=30)
    with pytest.raises(kb.KrbenchError, match="does not cover it"):
        kb.forecast(experiment)
    assert kb.run(replace(experiment, extras=["forecast"]))[ENDS].isna().all(axis=None)


def test_a_precomputed_kernel_has_the_forecast_of_its_features(said):
    x, y = rows(200)
    both = kb.data.Arrays(x, y, scale="none"), kb.data.Gram(np.exp(-(cdist(x, x) ** 2) / 20), y)
    first, second = (kb.forecast(kb.Experiment(data, n=[30, 900], trials=2)) for data in both)
    np.testing.assert_allclose(second[ENDS], first[ENDS], rtol=1e-7)
    assert not warnings(said)
