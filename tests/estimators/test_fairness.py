"""A model that tunes itself reads its own n rows, and nothing else."""

import numpy as np
import plain
import pytest
from pytest import approx

import krbench as kb
from krbench.estimators import ARD, Blend, Boosting, Forest, Mean, RidgeCV, Tuned

X, Y, X_TEST, Y_TEST = DATA = plain.rows(220, 3)
KERNEL_MODELS = [Tuned([0.5, 2], [1e-3, 0.1]), ARD(rows=30), Blend()]
MODELS = [*KERNEL_MODELS, Mean(), RidgeCV(), Forest(), Boosting()]


def name(estimator):
    return estimator.name


@pytest.mark.parametrize("estimator", MODELS, ids=name)
def test_no_test_row_and_no_later_label_changes_the_fit(estimator):
    def fit(y, x_test, y_test):
        data = plain.arrays(X, y, x_test, y_test, scale="standard", center=True)
        return kb.fit(kb.Experiment(data, estimator=estimator), n=20)

    first = fit(Y, X_TEST, Y_TEST)
    second = fit(np.vstack([Y[:20], 1e3 - Y[20:]]), 5 + 9 * X_TEST, 1 - Y_TEST)
    assert first.chosen == second.chosen
    assert (first.predict(X_TEST) == second.predict(X_TEST)).all()


@pytest.mark.parametrize("estimator", KERNEL_MODELS, ids=name)
def test_more_sizes_change_no_other_row(estimator):
    few = plain.run(DATA, estimator=estimator, n=[2, 20, 40])
    many = plain.run(DATA, estimator=estimator, n=[2, 9, 20, 40, 220]).iloc[[0, 2, 3]]
    for column in few.filter(regex="^(test_mse|lam|chosen_.*)$").dropna(axis=1):
        assert list(few[column]) == (
            list(many[column]) if "chosen" in column else approx(list(many[column]), rel=1e-10)
        )


@pytest.mark.parametrize("estimator", MODELS, ids=name)
def test_constant_inputs_and_a_single_row_give_the_mean(estimator):
    table = plain.run((np.ones((9, 3)), Y[:9], X_TEST, Y_TEST), estimator=estimator, n=[1, 9])
    expected = [np.mean((Y_TEST - Y[:n].mean()) ** 2) for n in (1, 9)]
    assert list(table.test_mse) == approx(
        expected, rel=0.05 if name(estimator) == "forest" else 1e-6
    )


@pytest.mark.parametrize("estimator", [*KERNEL_MODELS, RidgeCV()], ids=name)
def test_classes_are_learnt_and_resampled(estimator):
    data = kb.data.Digits(classes=[0, 1, 2])
    row = plain.run(data, estimator=estimator, n=40, decomposition="resample", resamples=2).iloc[0]
    assert row.test_error < 1 / 3  # half of what guessing gets
    assert row.fits == 2 and row.variance > 0


@pytest.mark.parametrize("estimator", [kb.estimators.KRR(), *MODELS], ids=name)
def test_noise_that_a_group_shares_cannot_be_learned(estimator):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(250), 4)
    x = rng.normal(size=(250, 4))[group] + 0.01 * rng.normal(size=(1000, 4))
    data = kb.data.Arrays(x, rng.normal(size=250)[group], group=group)
    shared = {"n": 400, "ridge": 1e-5, "trials": 1, "decomposition": "none"}
    fit = kb.fit(kb.Experiment(data, estimator=estimator, **shared))
    assert np.mean((fit.predict(fit.x_test) - fit.y_test) ** 2) > 0.9 * fit.y_test.var()
