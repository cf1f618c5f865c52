"""The baselines, and users' own regressors, against scikit-learn used by hand."""

from functools import partial

import numpy as np
import oracle
import plain
import pytest
import sklearn
from pytest import approx
from refits import left_out, with_intercept
from sklearn import ensemble, linear_model
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import ExtraTreeRegressor

import krbench as kb
from krbench.estimators import Boosting, Forest, Mean, RidgeCV, Sklearn
from krbench.estimators._baselines import left_out_errors

X, Y, X_TEST, Y_TEST = DATA = plain.rows(30, 3, outputs=2)


def error(estimator, data=DATA, **settings):
    return plain.run(data, estimator=estimator, **settings).test_mse[0]


def by_output(model):
    return oracle.mse(np.transpose([model.fit(X, y).predict(X_TEST) for y in Y.T]), Y_TEST)


def test_the_mean_is_that_of_the_first_n_labels_whatever_the_kernel():
    data = plain.arrays(*DATA, center=True)
    table = plain.run(data, estimator=Mean(), n=4)
    assert table.test_mse[0] == approx(oracle.mse(Y[:4].mean(0), Y_TEST))
    assert table.kernel[0] == "none" and table[["ridge", "lam"]].isna().all(axis=None)
    assert table.equals(plain.run(data, kb.kernels.Laplace(3), estimator=Mean(), n=4))


@pytest.mark.parametrize("d", [3, 40])
@pytest.mark.parametrize("groups", [None, np.repeat(np.arange(6), [2, 9, 1, 5, 5, 8])])
def test_ridge_cv_equals_the_refits(d, groups):
    x, y, x_test, y_test = data = plain.rows(30, d, outputs=2)
    alphas = x.var(0).sum() * np.logspace(-6, 6, 49)
    codes = np.arange(30) if groups is None else groups
    errors = [left_out(x @ x.T, y, alpha, codes) for alpha in alphas]
    assert left_out_errors(x, y, codes, alphas)[8:] == approx(errors[8:], rel=1e-8)
    best = with_intercept(x @ x.T, x_test @ x.T, y, alphas[np.argmin(errors)])
    assert error(RidgeCV(), plain.arrays(*data, group=groups)) == approx(oracle.mse(best, y_test))


def test_boosting_has_small_leaves():
    model = ensemble.HistGradientBoostingRegressor(min_samples_leaf=5)
    assert error(Boosting()) == approx(by_output(model))


def test_boosting_does_not_stop_early_by_a_split_that_cuts_groups(monkeypatch):
    stopping = []

    def spy(early_stopping, **_):
        stopping.append(early_stopping)
        return linear_model.Ridge()

    monkeypatch.setattr(ensemble, "HistGradientBoostingRegressor", spy)
    error(Boosting(), plain.arrays(*DATA, group=np.arange(30) // 5))
    assert stopping == [False, False]


def test_the_forest_is_seeded_from_the_trial_and_heeds_no_units():
    first, second = plain.run(DATA, estimator=Forest(), trials=2).test_mse
    assert first != second and first < 0.8 * error(Mean())
    assert error(Forest(), (X * 1e-9 + 1, Y, X_TEST * 1e-9 + 1, Y_TEST)) == approx(first, rel=0.02)


@pytest.mark.parametrize("estimator", [Mean(), RidgeCV(), Forest(), Boosting()])
def test_no_baseline_heeds_the_units_or_the_origin_of_y(estimator):
    x, y, x_test, y_test = plain.rows(60, 3)
    expected = error(estimator, (x, y, x_test, y_test))
    for unit, origin in [(1e-8, 0), (1, 1e8), (1e40, 0), (1e-50, -1e-43)]:
        data = x, y * unit + origin, x_test, y_test * unit + origin
        # Rounding decides between a forest's splits that tie.
        close = approx(expected, rel=0.05 if estimator == Forest() else 1e-5)
        assert error(estimator, data) / unit**2 == close


@pytest.mark.parametrize("version", ["the same", "9.0"])
def test_a_forest_that_grows_after_its_library_changed_is_run_afresh(
    version, tmp_path, monkeypatch
):
    def with_trees(count):
        monkeypatch.setattr(ensemble, "RandomForestRegressor", partial(forest, count))

    forest = ensemble.RandomForestRegressor
    with_trees(2)
    old = plain.run(DATA, estimator=Forest(), n=10, out=tmp_path)
    with_trees(3)
    if version != "the same":
        monkeypatch.setattr(sklearn, "__version__", version)
    grown = plain.run(DATA, estimator=Forest(), n=[10, 20], out=tmp_path)
    assert grown.equals(plain.run(DATA, estimator=Forest(), n=[10, 20]))
    assert grown.test_mse[0] != old.test_mse[0]


@pytest.mark.parametrize(
    "model", [SVR(C=3), make_pipeline(StandardScaler(copy=False), SVR()), KNeighborsRegressor()]
)
def test_any_regressor_takes_many_outputs(model):
    table = plain.run(DATA, estimator=Sklearn(model), n=[10, 30])
    assert not hasattr(model, "n_features_in_")  # the caller's own is not fitted
    assert table.estimator[0] == type(model).__name__.lower()
    x, x_test = X.copy(), X_TEST.copy()
    expected = [model.fit(x.copy(), y).predict(x_test.copy()) for y in Y.T]
    assert table.test_mse[1] == approx(oracle.mse(np.transpose(expected), Y_TEST))


def test_every_random_state_left_open_is_seeded_from_the_trial():
    trees = {"svr": [ExtraTreeRegressor(max_depth=depth) for depth in (2, 3)]}
    search = GridSearchCV(make_pipeline(SVR()), trees, cv=KFold(2, shuffle=True))
    state = np.random.get_state()[1].copy(), np.random.get_state()[2]
    first, again = (plain.run(DATA, estimator=Sklearn(search), trials=2) for _ in range(2))
    assert first.equals(again) and first.test_mse.nunique() == 2
    assert np.random.get_state()[2] == state[1] and (np.random.get_state()[1] == state[0]).all()
    fixed = Sklearn(ExtraTreeRegressor(random_state=3))
    assert plain.run(DATA, estimator=fixed, trials=2).test_mse.nunique() == 1


def test_the_id_goes_by_the_settings_and_the_code():
    def identify(model, name=None):
        return plain.run(DATA, estimator=Sklearn(model, name), n=5).experiment[0]

    def piped(function):
        return make_pipeline(FunctionTransformer(function), SVR())

    same = [SVR(C=2), SVR(C=2).fit(X, Y[:, 0]), {"_target_": "sklearn.svm.SVR", "C": 2}]
    assert len({identify(model) for model in same}) == 1
    others = [SVR(C=2), SVR(C=3), piped(lambda x: x + 1), piped(lambda x: x + 2), piped(np.sin)]
    assert len({identify(model, "mine") for model in [*others, piped(np.cos)]}) == 6


class Unsteady(BaseEstimator):
    def fit(self, x, y):
        self.value_ = {5: np.nan, 10: 0.0}[len(x)]

    def predict(self, x):
        return np.full(len(x), self.value_)


def test_a_model_that_fails_loses_its_own_cells_only(capsys):
    table = plain.run(DATA, estimator=Sklearn(Unsteady()), n=[5, 10, 20])
    assert list(table.status) == ["failed", "ok", "failed"]
    assert list(table.test_mse.isna()) == [True, False, True]
    said = capsys.readouterr().err
    assert "KeyError: 20" in said and "not finite" in said


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (None, "give a regressor"),
        (SVR, "give a regressor"),
        (SVC(), "not a classifier"),
        ({"_target_": "sklearn.svm.SVR", "c": 1}, "cannot build.*'c'"),
        ({"_target_": "sklearn.svm.Missing"}, "cannot build"),
    ],
)
def test_a_bad_model_is_refused(model, message):
    with pytest.raises(kb.KrbenchError, match=message):
        Sklearn(model)


def test_the_same_values_in_another_shape_are_another_model():
    def fingerprint(blocks):
        sums = FunctionTransformer(lambda x: np.column_stack([x[:, b].sum(1) for b in blocks]))
        model = Sklearn(make_pipeline(sums, linear_model.Ridge()))
        return plain.run(DATA, estimator=model, n=5).experiment[0]

    assert fingerprint([[0], [1, 2]]) == fingerprint([[0], [1, 2]]) != fingerprint([[0, 1], [2]])
