import numpy as np
import pytest
from report.by_hand import FIXED, made, stacked
from scipy import stats

import krbench as kb

SIZES = [10, 100, 1000, 10000]


def needed(table, target, **arguments):
    (row,) = kb.needed(table, target, **arguments).itertuples()
    return row


def forecast(values, sizes):
    band = {"forecast_low": np.divide(values, 2), "forecast_high": np.multiply(values, 2)}
    return made({"a": values}, sizes, y="forecast_mse", status="forecast", n_test=None, **band)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [([8, 4, 2, 1], 317), ([2, 5, 3, 1], 1000), ([1, 9, 4, 2], 3163), ([3, 2, 1, 1], 10)],
)
def test_the_size_is_that_of_the_last_crossing(curve, expected):
    row = needed(made({"a": curve}, SIZES), 3)
    assert (row.n, row.basis) == (expected, "measured") and np.isnan(row.low)


def test_the_interval_is_where_the_means_band_crosses():
    offsets = np.array([-0.2, -0.1, 0, 0.1, 0.2])
    table = made({"a": offsets[:, None] + [8, 4, 2, 1]}, SIZES)
    margin = stats.t(4).ppf(0.975) * stats.sem(offsets)
    row = needed(table, 3)
    assert [row.low, row.high] == list(np.ceil(10 ** (2.5 + np.array([-margin, margin]) / 2)))
    assert needed(table, 1.05).high == np.inf


def test_past_half_of_a_fixed_pool_there_is_no_interval(capsys):
    table = made({"a": np.add.outer([-0.1, 0, 0.1], [8, 4, 2])}, [10, 100, 400], FIXED)
    assert needed(table, 6).low < 32 < needed(table, 6).high
    late = needed(table, 2.5)
    assert late.n == 283 and np.isnan([late.low, late.high]).all()
    assert "nearly the same fit" in capsys.readouterr().err


def test_the_measured_curve_comes_first_and_the_forecast_beyond_it():
    measured = made({"a": [8, 6]}, SIZES[:2])
    table = stacked(measured, forecast([1, 1, 4, 1], SIZES))
    assert (needed(table, 7).n, needed(table, 7).basis) == (32, "measured")
    assert needed(table, 2)[3:] == (4642, 1000, 10000, "forecast")
    assert needed(forecast([8, 6, 4, 1], SIZES), 2).n == 4642
    for row in (needed(table, 0.5), needed(measured, 2)):
        assert row.basis == "not reached" and np.isnan([row.n, row.low, row.high]).all()


def test_a_size_with_a_failed_trial_reaches_nothing(capsys):
    table = made({"a": [[8, 4, 1], [8, 4, 1]]}, SIZES[:3])
    table.loc[5, "status"] = "unconverged"
    assert needed(table, 2).basis == "not reached"
    assert "left out at n = 1000" in capsys.readouterr().err


def test_least_squares_on_gaussian_rows():
    data, sizes = kb.data.Synthetic(d=10, decay="isotropic"), "log:15:400:12"
    experiment = kb.Experiment(data, kb.kernels.Linear(), n=sizes, ridge=0, n_test=4000, trials=30)
    table = kb.run(experiment)
    row = needed(table, 1.25)
    assert row.n == pytest.approx(10 / 0.25 + 11, rel=0.15) and row.low < 51 < row.high
    assert needed(table, 0.9).basis == "not reached"


@pytest.mark.parametrize("arguments", [{"target": "low"}, {"target": np.nan}, {"y": "rmse"}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(kb.KrbenchError, match=f"^{next(iter(arguments))}="):
        kb.needed(made({"a": [1]}), **{"target": 1} | arguments)
