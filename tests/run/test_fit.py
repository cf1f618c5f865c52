"""`kb.fit` gives the model behind a row of the table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
from pytest import approx
from sklearn.svm import SVR

import krbench as kb
from krbench.estimators import Nystrom, Sklearn

X, Y, _, _ = plain.rows(60, 3, outputs=2)
EXPERIMENT = kb.Experiment(
    kb.data.Arrays(5 + X * [1, 9, 80], 100 + Y, split="rotate", components=2),
    n=[9, 25],
    ridge=[0, 1e-3],
    trials=2,
    decomposition="none",
)
OTHERS = {"sklearn": Sklearn(SVR()), "nystrom": Nystrom(9)}


def mse(model):
    return np.square(model.predict(model.x_test) - model.y_test).sum() / len(model.y_test)


@pytest.mark.parametrize("name", kb.estimators._REGISTRY)
def test_every_estimator_gives_the_tables_error_and_choice(name):
    estimator = OTHERS.get(name) or kb.estimators._REGISTRY[name]()
    experiment = replace(EXPERIMENT, estimator=estimator)
    row = kb.run(experiment).sort_values(["trial", "n", "ridge"]).iloc[-1]
    model = kb.fit(experiment, n=25, ridge=1e-3, trial=1)
    assert mse(model) == approx(row.test_mse, rel=1e-7)
    assert model.y_test.mean() > 90 and model.x_test.shape[1] == 3
    assert bool(model.chosen) == (name in ("tuned", "ard"))
    if name == "tuned":
        assert model.chosen == approx(row[["lam", "chosen_lengthscale"]].to_dict())


@pytest.mark.parametrize(
    "data",
    [
        kb.data.Synthetic(d=4),
        kb.data.Digits(classes=[1, 7]),
        kb.data.Gram(np.exp(X @ X.T / 3), Y[:, 0]),
    ],
)
def test_other_kinds_of_data(data):
    experiment = kb.Experiment(data, n=20, ridge=0.1, trials=1, resamples=1)
    model = kb.fit(experiment)
    assert model.y_test.ndim == 1
    assert mse(model) == approx(kb.run(experiment).test_mse[0], rel=1e-7)


def test_a_frame_is_read_by_name():
    frame = pd.DataFrame(X, columns=list("abc"))
    model = kb.fit(kb.Experiment(kb.data.Arrays(frame, Y), n=20, ridge=0.1))
    assert model.predict(frame[list("cab")]) == approx(model.predict(X))


def test_what_is_ambiguous_or_wrong_is_named():
    with pytest.raises(kb.KrbenchError, match="Pass one ridge="):
        kb.fit(EXPERIMENT, n=9)
    with pytest.raises(kb.KrbenchError, match=r"failed.*'kernel' parameter"):
        kb.fit(replace(EXPERIMENT, estimator=Sklearn(SVR(kernel="?"))), n=9)
    model = kb.fit(EXPERIMENT, n=9, ridge=0)
    for x, message in [(X[:, :2], "has 3"), (X * 1j, "real number")]:
        with pytest.raises(kb.KrbenchError, match=message):
            model.predict(x)


def test_a_size_past_the_pool_is_not_cut():
    with pytest.raises(kb.KrbenchError, match="n=5000"):
        kb.fit(kb.Experiment(kb.data.Digits(), ridge=1, cut_to_pool=True), n=5000)
