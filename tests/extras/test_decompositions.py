"""Bias and variance, over the noise and over disjoint training sets."""

import numpy as np
import oracle
import plain
import pytest
from pytest import approx

import krbench as kb


def test_noise_equals_its_formula():
    x, f, x_test, f_test = data = plain.rows(50, 8, outputs=3)
    noisy = plain.arrays(*data, noise=0.7)
    table = plain.run(noisy, n=[10, 50], ridge=[0, 0.01], decomposition="noise")
    for row in table.itertuples():
        smoother = oracle.smoother(oracle.kernel("rbf"), x[: row.n], x_test, plain.shift(row))
        assert row.bias == approx(oracle.mse(smoother @ f[: row.n], f_test), rel=1e-8)
        assert row.variance == approx(0.49 * 3 * (smoother**2).sum() / len(x_test), rel=1e-8)


def test_test_mse_averages_to_bias_plus_variance_plus_noise():
    experiment = kb.Experiment(kb.data.Synthetic(d=10, noise=2), n=30, ridge=0.01, trials=60)
    table = kb.run(experiment)
    excess = table.test_mse - table.bias - table.variance - 4
    assert abs(excess.mean()) < 4 * excess.sem() < table.variance.mean() / 2


def test_resample_uses_as_many_disjoint_sets_as_fit(capsys):
    x, y, x_test, y_test = data = plain.rows(80, 8, outputs=2)
    table = plain.run(data, n=[20, 21, 40, 41], ridge=0.01, decomposition="resample")
    assert list(table.fits) == [4, 2, 2, 1]
    assert table.loc[3, ["bias", "variance"]].isna().all()
    assert "empty from n = 41" in capsys.readouterr().err
    for row in table[:3].itertuples():
        sets = [slice(start, start + row.n) for start in (0, 40, 20, 60)[: row.fits]]
        k, shift = oracle.kernel("rbf"), plain.shift(row)
        fits = [oracle.smoother(k, x[rows], x_test, shift) @ y[rows] for rows in sets]
        test_mse = np.mean([oracle.mse(fit, y_test) for fit in fits])
        variance = np.var(fits, axis=0, ddof=1).sum(1).mean()
        expected = (test_mse, variance, test_mse - variance)
        assert (row.test_mse, row.variance, row.bias) == approx(expected, rel=1e-8)


@pytest.mark.parametrize("classes", [[3, 7], [1, 2, 8]])
def test_test_error_counts_wrong_classes(classes):
    data = kb.data.Digits(classes=classes)
    source = data._open(None)
    train, test = source.train(0, 0, 7), source.test(0, 0, source.test_pool)
    smoother = oracle.smoother(oracle.kernel("linear"), train.x, test.x, 7.0)
    guess, truth = smoother @ (train.y - train.y.mean(0)) + train.y.mean(0), test.y
    wrong = guess * truth < 0 if len(classes) == 2 else guess.argmax(1) != truth.argmax(1)
    assert wrong.any()
    assert plain.run(data, "linear", n=7, ridge=1).test_error[0] == approx(wrong.mean())
