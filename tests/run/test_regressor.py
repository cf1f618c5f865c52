"""`kb.Regressor` is a scikit-learn regressor."""

import numpy as np
import pandas as pd
import plain
import pytest
from pytest import approx
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import krbench as kb
from krbench.estimators import ARD, KRR, Sklearn, Tuned

X, Y, X_TEST, Y_TEST = plain.rows(80, 3)


@pytest.mark.parametrize("estimator", [None, KRR()], ids=["default", "krr"])
def test_scikit_learn_s_own_checks(estimator):
    check_estimator(kb.Regressor(estimator), on_skip=None)


def test_it_scales_and_centres_from_its_own_rows():
    x, y, scaler = 5 + 9 * X, 100 + Y[:, 0], StandardScaler().fit(5 + 9 * X)
    model = kb.Regressor(KRR(), kb.kernels.RBF(2.0), ridge=0.01).fit(x, y)
    direct = KernelRidge(alpha=0.8, kernel="rbf", gamma=1 / 8)
    direct.fit(scaler.transform(x), y - y.mean())
    assert model.predict(X_TEST) == approx(direct.predict(scaler.transform(X_TEST)) + y.mean())


def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), kb.Regressor(KRR()))
    assert cross_val_score(pipeline, X, Y[:, 0], cv=3).min() > 0.5
    grid = {"regressor__kernel__lengthscale": [0.01, 2.0], "regressor__ridge": [1e-3, 100]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, Y[:, 0])
    assert search.best_params_ == {"regressor__kernel__lengthscale": 2, "regressor__ridge": 1e-3}


def test_after_a_step_that_gives_a_sparse_matrix():
    def predictions(sparse):
        pipeline = make_pipeline(OneHotEncoder(sparse_output=sparse), kb.Regressor(KRR()))
        return pipeline.fit(X > 0, Y).predict(X_TEST > 0)

    assert predictions(True) == approx(predictions(False))


def test_a_frame_with_gaps_words_and_dates():
    rng = np.random.default_rng(0)
    wall, size = rng.choice(["None", "Brick", "Stone"], 120), rng.normal(size=120)
    y = size + 3 * (wall == "Brick")
    frame = pd.DataFrame({"wall": wall, "size": size, "age": rng.normal(size=120)})
    frame["sold"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=120), "D")
    frame.loc[::7, "age"] = np.nan
    model = kb.Regressor().fit(frame[:100], y[:100])
    mean, deviation = model.predict(frame[100:].iloc[:, ::-1], return_std=True)
    assert mean == approx(y[100:], abs=0.2) and (deviation > 0).all()
    assert sorted(model.chosen_["relevance"]) == ["age", "size", "sold", "wall"]
    assert np.isfinite(model.predict(frame[:2].assign(wall="Glass"))).all()


def test_a_sorted_table_is_searched_on_typical_rows():
    x = np.column_stack([np.linspace(-3, 3, 300), np.random.default_rng(0).normal(size=300)])
    y = np.where(x[:, 0] > -1, np.sin(3 * x[:, 0] + 3), 0)
    assert kb.Regressor(ARD(rows=60)).fit(x, y).score(x, y) > 0.98


def test_copies_and_groups_do_not_pass_for_evidence():
    x, noise = np.repeat(X[:40], 4, axis=0), np.repeat(np.random.default_rng(1).normal(size=40), 4)
    near = x + 1e-6 * np.random.default_rng(2).normal(size=x.shape)
    assert kb.Regressor(Tuned()).fit(near, noise).score(near, noise) > 0.99
    for rows, groups in [(x, None), (near, np.repeat([f"p{i}" for i in range(40)], 4))]:
        assert kb.Regressor(Tuned()).fit(rows, noise, groups).chosen_["lam"] > 1e-4


def test_deviations_where_the_model_has_them():
    wrapped = kb.Regressor(Sklearn(BayesianRidge())).fit(X, Y[:, 0])
    assert isinstance(wrapped.model_, BayesianRidge)
    assert wrapped.predict(X_TEST, return_std=True)[1].shape == (len(X_TEST),)
    with pytest.raises(kb.KrbenchError, match="estimator=krr gives no deviation"):
        kb.Regressor(KRR()).fit(X, Y).predict(X_TEST, return_std=True)
