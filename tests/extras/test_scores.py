"""The errors that every estimator is scored by."""

from dataclasses import replace

import numpy as np
import plain
import pytest
from pytest import approx
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier

import krbench as kb


def test_other_errors_equal_scikit_learn_s(capsys):
    x, y, x_test, y_test = rows = plain.rows(30, 4, outputs=2)
    extras = np.array(["test_rmse", "test_mae", "excess_risk"])
    row = plain.run(rows, "linear", ridge=0.1, extras=extras).iloc[0]
    errors = KernelRidge(alpha=0.1 * 30 * 4).fit(x, y).predict(x_test) - y_test
    assert row.test_rmse == approx(np.sqrt((errors**2).sum(1).mean()))
    assert row.test_mae == approx(np.abs(errors).sum(1).mean())
    assert np.isnan(row.excess_risk)
    assert "excess_risk is empty" in capsys.readouterr().err


def test_excess_risk_leaves_out_the_noise():
    data = kb.data.Synthetic(d=5, noise=2)
    experiment = kb.Experiment(data, n=40, ridge=0.1, n_test=20_000, extras="excess_risk", trials=1)
    row = kb.run(experiment).iloc[0]
    assert row.test_mse - row.excess_risk == approx(4, abs=0.15)


def test_seconds_share_out_the_work_and_change_nothing_else():
    experiment = kb.Experiment(kb.data.Synthetic(d=5), n=[10, 30], ridge=0, trials=1)
    timed = kb.run(replace(experiment, extras=["seconds"]))
    assert timed.seconds[1] == approx(9 * timed.seconds[0])
    assert timed.seconds[0] > 0
    assert list(timed.test_mse) == list(kb.run(experiment).test_mse)


@pytest.mark.parametrize("center", [True, False])
def test_tied_classes_are_a_fair_draw_whatever_the_grid(center):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (500, 4)).astype(float)
    y = np.where(x[:, 0] + rng.normal(size=500) > 0.5, "yes", "no")
    data = kb.data.Arrays(x[:400], y[:400], x[400:], y[400:], shuffle=False, center=center)
    # The interpolant predicts each repeated row's mean label, so a tie is a tied vote.
    same = (x[400:, None] == x[:100]).all(2)
    votes = same @ np.where(y[:100] == "yes", 1, -1) * np.where(y[400:] == "yes", 1, -1)
    assert same.any(1).all() and (votes == 0).any()
    for n in (100, [30, 100], "lin:10:400:40"):
        table = plain.run(data, "laplace", n=n, ridge=[0, 1e-3])
        error = table.query("n == 100 and ridge == 0").test_error.item()
        assert error == approx(np.mean((1 - np.sign(votes)) / 2))


def test_tiny_predictions_are_no_tie():
    x, y, x_test, y_test = plain.rows(40, 3)
    y, y_test = (np.where(np.ravel(each) > 0, "a", "b") for each in (y, y_test))
    table = plain.run(plain.arrays(x, y, x_test, y_test), kb.kernels.Laplace(0.01))
    nearest = KNeighborsClassifier(1).fit(x, y)
    assert table.test_error.item() == approx(1 - nearest.score(x_test, y_test))
