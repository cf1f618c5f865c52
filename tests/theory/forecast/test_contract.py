"""What a forecast may read, what it returns, and when it declines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import krbench as kb
from krbench._solvers import eigh
from krbench.data._folds import Fold

COLUMNS = ["forecast_mse", "forecast_bias", "forecast_variance", "forecast_extrapolated"]
COLUMNS += ["forecast_low", "forecast_high"]
ESTIMATORS = [
    kb.estimators.KRR(),
    kb.estimators.Interpolant(),
    kb.estimators.Linearized(),
    kb.estimators.RandomFeatures(features=15),
    kb.estimators.Nystrom(centers=10),
]


def arrays(x, y):
    raw = {"scale": "none", "center": False, "shuffle": False}
    return kb.data.Arrays(x[:200], y[:200], x[200:], y[200:], **raw)


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((250, 20))
    return x, x[:, 0] + rng.standard_normal(250)


@pytest.fixture
def experiment(sample):
    return kb.Experiment(data=arrays(*sample), n=[8, 50, 150], trials=1, pilot=60)


def warned(said, words):
    return any(warning and words in text for warning, text in said)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, kb.estimators.Nystrom(centers=100)], ids=repr)
def test_it_asks_for_no_training_row_past_the_pilot(experiment, estimator, monkeypatch):
    asked, train = [], Fold.train

    def recorded(self, seed, trial, n, resample=0):
        asked.append((n, resample))
        return train(self, seed, trial, n, resample)

    monkeypatch.setattr(Fold, "train", recorded)
    kb.forecast(replace(experiment, estimator=estimator))
    assert max(asked) == (60, 0)
    assert {resample for _, resample in asked} == {0}


def test_only_the_pilots_rows_move_the_forecast_beside_a_measurement(experiment, sample):
    def run(x, y):
        return kb.run(replace(experiment, data=arrays(x, y), extras=["forecast"]))

    x, y = sample
    first = run(x, y)
    past = np.arange(250) >= 60
    changed = run(np.where(past[:, None], 2 * x, x), np.where(past, -y, y))
    pd.testing.assert_frame_equal(changed[COLUMNS], first[COLUMNS], check_exact=True)
    assert (changed.test_mse != first.test_mse).all()
    assert (run(x, y + (np.arange(250) == 59)).forecast_mse != first.forecast_mse).all()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_forecast_rows_equal_the_extra_and_hold_nothing_measured(experiment, estimator, tmp_path):
    experiment = replace(experiment, estimator=estimator, ridge=[0, 1])
    alone = kb.forecast(experiment, tmp_path)
    beside = kb.run(replace(experiment, extras=["forecast"]))
    pd.testing.assert_frame_equal(alone[COLUMNS], beside[COLUMNS])
    pd.testing.assert_frame_equal(kb.load(tmp_path), alone)
    assert set(alone.status) == {"forecast"}
    assert not {"test_mse", "train_mse", "bias", "variance", "route", "fits"} & set(alone)
    assert alone.forecast_extrapolated.tolist() == (alone.n > 60).tolist()
    assert np.isfinite(alone.forecast_mse[alone.ridge == alone.ridge.max()]).all()


def test_a_cell_does_not_depend_on_the_rest_of_its_grid(experiment):
    grid = kb.forecast(experiment).set_index(["n", "ridge"]).forecast_mse
    for n in experiment.n:
        alone = kb.forecast(replace(experiment, n=n, ridge=0)).forecast_mse[0]
        assert alone == pytest.approx(grid[n, 0], rel=1e-12)


def test_sizes_may_pass_the_pool_and_memory(experiment):
    table = kb.forecast(replace(experiment, n=[200, 201, 10**9], ridge=1e-3, pilot=3000))
    assert table.forecast_extrapolated.tolist() == [False, True, True]
    assert table.forecast_mse.is_monotonic_decreasing
    assert table.forecast_variance[2] < 1e-5


def test_a_dry_run_describes_the_pilot_and_no_fits(experiment, capsys):
    assert kb.forecast(replace(experiment, n=10**9), dry_run=True).empty
    plan = capsys.readouterr().out
    assert "3 cells from a pilot of 60 rows" in plan
    assert "fits from" not in plan


@pytest.mark.parametrize("call", [kb.run, kb.forecast])
def test_a_pilot_too_large_for_memory_is_refused(call):
    with pytest.raises(kb.KrbenchError, match=r"pilot=1000000: .* GB of memory.*Lower it"):
        call(kb.Experiment(n=10, pilot=10**6, extras=["forecast"]))


def test_a_pilot_too_large_for_lapack_is_refused_unless_the_spectrum_is_known(monkeypatch):
    monkeypatch.setattr(eigh, "_MOST_ON_CPU", 49)
    experiment = kb.Experiment(n=10, pilot=50, trials=1)
    with pytest.raises(kb.KrbenchError, match=r"pilot=50: .* at most 49 rows"):
        kb.forecast(experiment, dry_run=True)
    assert kb.forecast(replace(experiment, kernel=kb.kernels.Linear())).forecast_mse.notna().all()


def test_too_few_rows_are_refused_alone_and_left_empty_beside_fits(sample, said):
    x, y = sample
    experiment = kb.Experiment(data=kb.data.Arrays(x[:5], y[:5], x[5:], y[5:]), n=4, trials=1)
    with pytest.raises(kb.KrbenchError, match="the pilot needs 8 rows"):
        kb.forecast(experiment)
    table = kb.run(replace(experiment, extras=["forecast"]))
    assert table.forecast_mse.isna().all()
    assert table.test_mse.notna().all()
    assert warned(said, "the pilot needs 8 rows")


def test_nystrom_is_not_given_a_peak_that_it_does_not_have(experiment, said):
    nystrom = replace(experiment, estimator=kb.estimators.Nystrom(centers=20), ridge=0)
    table = kb.forecast(replace(nystrom, n=[20, 21, 40, 100]))
    assert table.forecast_mse.isna().tolist() == [False, True, True, False]
    assert warned(said, "the centres are training rows")


def test_an_indefinite_kernel_is_forecast_only_under_a_ridge_that_hides_it(said):
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=30, decay="isotropic"),
        kernel=kb.kernels.Polynomial(offset=-1),
        n=[100, 200, 400],
        ridge=[0, 30],
        trials=3,
        extras=["forecast"],
        pilot=200,
    )
    table = kb.run(experiment)
    hidden = table[table.ridge > 0]
    assert table.forecast_mse[table.ridge == 0].isna().all()
    assert hidden.forecast_mse.mean() == pytest.approx(hidden.test_mse.mean(), rel=0.1)
    assert warned(said, "negative eigenvalues that change the fit")


def test_a_negative_implicit_ridge_is_declined():
    linearized = kb.Experiment(
        kernel=kb.kernels.Polynomial(offset=-1), estimator=kb.estimators.Linearized(), n=5, ridge=0
    )
    with pytest.raises(kb.KrbenchError, match="negative eigenvalues"):
        kb.forecast(replace(linearized, trials=1, pilot=50))


def test_interpolation_in_two_dimensions_is_flagged_or_declined(said):
    plane = kb.Experiment(data=kb.data.Synthetic(d=2), n=[30, 300], ridge=0, trials=1, pilot=400)
    assert kb.forecast(plane).forecast_mse.isna().tolist() == [False, True]
    assert warned(said, "too low on this data")
    assert warned(said, "loses to rounding")

    said.clear()
    assert kb.forecast(replace(plane, ridge=1e-2)).forecast_mse.notna().all()
    assert not warned(said, "")


def test_many_repeated_rows_are_flagged(experiment, sample, said):
    x, y = sample
    kb.forecast(experiment)
    assert not warned(said, "repeat another")
    kb.forecast(replace(experiment, data=arrays(x[np.arange(250) // 2], y)))
    assert warned(said, "repeat another")
