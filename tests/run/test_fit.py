"""`kb.fit` gives the model behind a row of the table."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
from pytest import approx
from sklearn.linear_model import BayesianRidge
from sklearn.svm import SVR

import krbench as kb
from krbench.estimators import Nystrom, Sklearn
from krbench.estimators._rivals import Rival

X, Y, _, _ = plain.rows(60, 3, outputs=2)
EXPERIMENT = kb.Experiment(
    kb.data.Arrays(5 + X * [1, 9, 80], 100 + Y, split="rotate", components=2),
    n=[9, 25],
    ridge=[0, 1e-3],
    trials=2,
    decomposition="none",
)
BUILT_IN = {k: kind for k, kind in kb.estimators._REGISTRY.items() if not issubclass(kind, Rival)}
OTHERS = {"sklearn": Sklearn(SVR()), "nystrom": Nystrom(9)}


def mse(model):
    return np.square(model.predict(model.x_test) - model.y_test).sum() / len(model.y_test)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_estimator_gives_the_tables_error_and_choice(name):
    estimator = OTHERS.get(name) or BUILT_IN[name]()
    experiment = replace(EXPERIMENT, estimator=estimator)
    row = kb.run(experiment).sort_values(["trial", "n", "ridge"]).iloc[-1]
    model = kb.fit(experiment, n=25, ridge=1e-3, trial=1)
    assert mse(model) == approx(row.test_mse, rel=1e-7)
    assert model.y_test.mean() > 90 and model.x_test.shape[1] == 3
    assert bool(model.chosen) == (name in ("tuned", "ard", "blend"))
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


def test_every_saved_model_predicts_in_a_new_process_without_its_data(tmp_path):
    frame = pd.DataFrame(X, columns=list("abc")).assign(wall=["brick", "stone"] * 30, y=Y[:, 0])
    frame.loc[::9, "a"] = np.nan
    frame.to_csv(path := tmp_path / "mine.csv", index=False)
    experiment = kb.Experiment(kb.data.File(path), n=25, ridge=1e-3)
    estimators = [OTHERS.get(name) or kind() for name, kind in BUILT_IN.items()]
    models = [kb.fit(replace(experiment, estimator=each)) for each in estimators]
    kernels = [kind() for name, kind in kb.kernels._REGISTRY.items() if name != "gpytorch"]
    kernels.append(kb.kernels.GPyTorch({"_target_": "gpytorch.kernels.RBFKernel"}))
    models += [kb.fit(replace(experiment, kernel=each)) for each in kernels]
    saved = [(model, model.predict(frame.drop(columns="y"))) for model in models]
    (tmp_path / "saved").write_bytes(pickle.dumps((frame.drop(columns="y"), saved)))
    path.unlink()
    script = (
        "import pickle, numpy; x, saved = pickle.load(open('saved', 'rb'))\n"
        "for model, expected in saved: numpy.testing.assert_allclose(model.predict(x), expected)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_saved_model_holds_its_own_rows_and_not_the_pool():
    x, y, _, _ = plain.rows(20_000, 10)
    for estimator in (kb.estimators.KRR(), kb.estimators.Tuned(), kb.estimators.RandomFeatures(9)):
        experiment = kb.Experiment(kb.data.Arrays(x, y), estimator=estimator, n_test=10)
        assert len(pickle.dumps(kb.fit(experiment, n=20, ridge=0.1))) < x.nbytes / 20


def test_it_gives_its_training_rows_and_a_wrapped_model():
    rows = plain.arrays(X, Y[:, 0], X + 1, Y[:, 1])
    model = kb.fit(kb.Experiment(rows, estimator=Sklearn(BayesianRidge()), n=20))
    assert (model.x_train == X[:20]).all() and (model.y_train == Y[:20, 0]).all()
    direct = BayesianRidge().fit(X[:20], Y[:20, 0])
    assert model.model.coef_ == approx(direct.coef_)
    assert np.allclose(model.predict(X, return_std=True), direct.predict(X, return_std=True))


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
