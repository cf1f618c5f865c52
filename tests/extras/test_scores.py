"""The errors that every estimator is scored by."""

from dataclasses import replace

import numpy as np
import plain
import pytest
from pytest import approx
from scipy.stats import norm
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


def test_seconds_are_those_of_each_fit_alone(monkeypatch):
    """On a clock that advances by n³ whenever a size is the largest of those fitted together."""
    clock, fits = [0], kb.estimators.Tuned._fits

    def slow(self, context, problem, cells):
        clock[0] += max(cells).n ** 3
        return fits(self, context, problem, cells)

    data, tuned = kb.data.Synthetic(d=5), kb.estimators.Tuned(1, 0.1)
    experiment = kb.Experiment(data, estimator=tuned, n=[10, 30], trials=1)
    plainly = kb.run(experiment)
    monkeypatch.setattr(kb.estimators.Tuned, "_fits", slow)
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    timed = kb.run(replace(experiment, extras=["seconds"]))
    assert list(timed.seconds) == [10**3, 30**3]
    assert list(timed.test_mse) == approx(list(plainly.test_mse))


class Normal(kb.estimators.Estimator, kb.estimators.Fitted):
    """It predicts 0, with the size of the first feature as the deviation."""

    def fit(self, train):
        return self

    def predict(self, x):
        return np.zeros((len(x), 2))

    def deviation(self, x):
        return np.abs(x[:, [0, 0]])


def test_scores_of_a_normal_prediction_equal_their_definitions():
    _, _, x, y = rows = plain.rows(10, 3, outputs=2)
    extras = ["test_nlpd", "test_crps", "coverage", "test_nrmse"]
    row = plain.run(rows, estimator=Normal(), extras=extras).iloc[0]
    normal = norm(0, np.abs(x[:, [0, 0]]))
    assert row.test_nlpd == approx(-normal.logpdf(y).sum(1).mean())
    assert row.coverage == approx(np.mean((normal.ppf(0.05) <= y) & (y <= normal.ppf(0.95))))
    levels = np.linspace(0, 1, 4001)[1::2, None, None]  # the CRPS is twice the mean pinball loss
    gaps = y - normal.ppf(levels)
    assert row.test_crps == approx(2 * (gaps * (levels - (gaps < 0))).mean((0, 1)).sum(), rel=1e-4)
    assert row.label_variance == approx(y.var(0).sum())
    assert row.test_nrmse == approx(np.sqrt(row.test_mse / y.var(0).sum()))


def test_a_deviation_of_zero_gives_each_score_its_limit():
    x, y, x_test, y_test = plain.rows(10, 3, outputs=2)
    x_test[:, 0], y_test[:15] = 0, 0
    extras = ["test_nlpd", "test_crps", "coverage", "test_mae"]
    row = plain.run((x, y, x_test, y_test), estimator=Normal(), extras=extras).iloc[0]
    assert (row.test_nlpd, row.test_crps, row.coverage) == (np.inf, approx(row.test_mae), 0.5)


def test_the_number_of_resampled_sets_depends_on_n_alone():
    data, sizes = kb.data.Synthetic(d=2), [10, 300, 1000, 3000]
    linear = kb.Experiment(data, kb.kernels.Linear(), n=sizes, ridge=1, trials=1, n_test=10)
    linear = replace(linear, decomposition="resample")
    assert list(kb.run(linear).fits) == [32, 27, 8, 4]
    assert list(kb.run(replace(linear, n=300)).fits) == [27]
    assert set(kb.run(replace(linear, estimator=kb.estimators.Mean())).fits) == {4}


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


def test_an_extra_of_one_s_own_is_stored_under_its_code(tmp_path):
    class Worst(kb.Extra):
        def of_fit(self, fit, test):
            return {"worst": abs(fit.predictions - test.y).max()}

    first = Worst

    class Worst(kb.Extra):
        def of_fit(self, fit, test):
            return {"worst": 2 * abs(fit.predictions - test.y).max()}

    _, y, _, y_test = rows = plain.rows(10, 2)
    mean = kb.estimators.Mean()
    found = [plain.run(rows, out=tmp_path, estimator=mean, extras=[e]) for e in (first, Worst)]
    worst = abs(y_test - y.mean()).max()
    assert [table.worst.item() for table in found] == approx([worst, 2 * worst])


def test_nothing_takes_the_place_of_a_measured_column():
    class Intercept(kb.Extra):
        def of_fit(self, fit, test):
            return {"bias": 1.0}

    with pytest.raises(kb.KrbenchError, match="'bias'"):
        plain.run(plain.rows(10, 2), extras=Intercept)
