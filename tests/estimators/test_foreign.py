"""Users' models that draw, catch interrupts, remember or know their own uncertainty."""

import random
import signal
import warnings

import numpy as np
import oracle
import plain
import pytest
import torch
from pytest import approx
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import krbench as kb
from krbench.estimators import Estimator, Mean, Sklearn

X, Y, X_TEST, Y_TEST = DATA = plain.rows(30, 3, outputs=2)


def draw():
    return random.random() + np.random.random() + torch.rand(1).item()


class Drawing(BaseEstimator):
    def fit(self, x, y):
        self.value_ = draw()
        return self

    def predict(self, x):
        return np.full((len(x), 2), self.value_ + draw())


class OwnDrawing(Estimator):
    def fit(self, train):
        return Drawing().fit(train.x, train.y)


@pytest.mark.parametrize("estimator", [Sklearn(Drawing()), OwnDrawing()])
def test_the_global_generators_are_seeded_for_each_fit_and_restored(estimator):
    def after_seeding(seed, action):
        random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)
        return action(), draw()

    def errors(n):
        return list(plain.run(DATA, estimator=estimator, n=n, trials=2).query("n == 9").test_mse)

    first, following = after_seeding(1, lambda: errors(9))
    assert following == after_seeding(1, list)[1]
    assert first == after_seeding(2, lambda: errors([5, 9]))[0] and first[0] != first[1]


class Interrupted(MLPRegressor):
    signal_number, calls = signal.SIGINT, 0

    def _backprop(self, *arguments):
        Interrupted.calls += 1
        if Interrupted.calls == 5:  # in the second trial
            signal.raise_signal(self.signal_number)
        return super()._backprop(*arguments)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_that_a_fit_catches_still_stops_the_run(name, tmp_path, monkeypatch):
    raised = KeyboardInterrupt if name == "SIGINT" else RuntimeError

    def handler(*_):
        raise raised

    monkeypatch.setattr(Interrupted, "signal_number", getattr(signal, name))
    monkeypatch.setattr(Interrupted, "calls", 0)
    settings = {"estimator": Sklearn(Interrupted(max_iter=3)), "trials": 2}
    previous = signal.signal(Interrupted.signal_number, handler)
    with warnings.catch_warnings(action="ignore"):
        try:
            with pytest.raises(raised):
                plain.run(DATA, out=tmp_path, **settings)
            Interrupted.calls = 3
            with pytest.raises(raised):
                kb.Regressor(settings["estimator"]).fit(np.eye(9), np.arange(9))
        finally:
            assert signal.signal(Interrupted.signal_number, previous) is handler
        assert list(kb.load(tmp_path).trial) == [0]
        assert plain.run(DATA, out=tmp_path, **settings).equals(plain.run(DATA, **settings))


class Linear:
    """No get_params. `keeps` is the share of its weights that a fit starts from."""

    def __init__(self, weights, keeps=1, learns=1):
        self.weights, self.keeps, self.learns = weights, keeps, learns

    def fit(self, x, y):
        start = self.keeps * self.weights
        self.weights = start + self.learns * np.linalg.lstsq(x, y - x @ start)[0]
        return self

    def predict(self, x):
        return x @ self.weights


WIDE, WEIGHTS = (np.random.default_rng(0).normal(size=size) for size in [(120, 20), 20])
EXACT = WIDE[:90], WIDE[:90] @ WEIGHTS, WIDE[90:], WIDE[90:] @ WEIGHTS


def test_a_fitted_model_that_goes_on_from_its_weights_is_refused():
    fitted = Linear(np.zeros(20)).fit(*EXACT[:2])
    with pytest.raises(kb.KrbenchError, match="already fitted"):
        plain.run(EXACT, estimator=Sklearn(fitted), n=5)


@pytest.mark.parametrize(
    "settings",
    [(np.zeros(20),), (0.1 * WEIGHTS,), (WEIGHTS, 0), (WEIGHTS, 1, 0)],
    ids=["unfitted", "a lucky start", "starts afresh", "a formula"],
)
def test_other_models_without_get_params_run(settings):
    direct = Linear(*settings).fit(EXACT[0][:5], EXACT[1][:5]).predict(EXACT[2])
    table = plain.run(EXACT, estimator=Sklearn(Linear(*settings)), n=5)
    assert table.test_mse[0] == approx(np.mean((direct - EXACT[3]) ** 2))


def nlpd(estimator):
    data = X, Y[:, 0], X_TEST, Y_TEST[:, 0]
    return plain.run(data, estimator=estimator, extras=["test_nlpd"]).test_nlpd[0]


def test_the_deviation_of_the_mean_counts_its_own_error():
    y = Y[:, 0]
    spread = np.sqrt(np.sum((y - y.mean()) ** 2) / 29 * 31 / 30)
    assert nlpd(Mean()) == approx(-norm.logpdf(Y_TEST[:, 0], y.mean(), spread).mean())


def test_a_model_that_takes_return_std_gives_a_deviation():
    piped = make_pipeline(StandardScaler(), BayesianRidge())
    search = GridSearchCV(piped, {"bayesianridge__tol": [1e-3]}, cv=2)
    mean, spread = piped.fit(X, Y[:, 0]).predict(X_TEST, return_std=True)
    expected = -norm.logpdf(Y_TEST[:, 0], mean, spread).mean()
    assert nlpd(Sklearn(piped)) == approx(expected) == nlpd(Sklearn(search))
    assert np.isnan(nlpd(Sklearn(make_pipeline(SVR()))))


def test_each_output_has_the_deviation_of_its_own_model():
    fitted = Sklearn(BayesianRidge()).fit(kb.estimators.Training(X, Y))
    direct = [BayesianRidge().fit(X, y).predict(X_TEST, return_std=True) for y in Y.T]
    assert oracle.mse(fitted.deviation(X_TEST), np.transpose([pair[1] for pair in direct])) == 0
