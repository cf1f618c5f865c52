"""The wrapper round other libraries' models, and each of them on a table with words and gaps."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest

import krbench as kb
from krbench._cli import main
from krbench._cli.expand import expand
from krbench.estimators import Training
from krbench.estimators._rivals import _equal_folds, _folds

RNG = np.random.default_rng(0)


def training(n, groups=None):
    return Training(RNG.normal(size=(n, 2)), RNG.normal(size=n), groups)


def test_no_fold_cuts_a_group():
    groups = RNG.integers(12, size=60)
    folds = pd.Series(_folds(training(60, groups)))
    assert set(folds) == set(range(5)) and (folds.groupby(groups).nunique() == 1).all()


@pytest.mark.parametrize(("n", "shape"), [(30, (5, 6)), (63, (5, 12)), (3, (3, 1))])
def test_equal_folds_share_no_row_and_part_one_group_at_most_at_each_cut(n, shape):
    groups = RNG.permutation(n) % 20
    folds = _equal_folds(training(n, groups))
    assert folds.shape == shape and len(np.unique(folds)) == folds.size
    assert sum(len(set(groups[rows])) for rows in folds) <= len(set(groups)) + len(folds) - 1


@pytest.mark.parametrize("name", ["catboost", "lightgbm", "realmlp", "xrfm"])
def test_each_learns_words_past_gaps_and_units_in_silence(name, tmp_path, monkeypatch, capfd):
    if (kind := kb.estimators._REGISTRY[name])._lacking():
        pytest.skip("needs the rivals")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("krbench.estimators._rivals._FOLDS", 2)
    rng = np.random.default_rng(1)
    word, number = rng.integers(6, size=160), rng.normal(size=160)
    x = pd.DataFrame({"a [b]": 1e9 + number, "kind": np.array([*"abcde", None])[word]})
    x["gappy"] = np.where(np.arange(160) % 7, rng.normal(size=160), np.nan)
    y = 1e-8 * (np.array([3, -3, 0, 2, -2, 5])[word] + number)
    model = kb.fit(kb.Experiment(kb.data.Arrays(x, y), estimator=kind()), n=100)
    predictions = pickle.loads(pickle.dumps(model)).predict(model.x_test)
    assert np.mean((predictions - model.y_test) ** 2) < 0.2 * y.var()
    assert not capfd.readouterr().out and not list(tmp_path.iterdir())


def test_an_absent_one_says_what_to_install_and_the_suite_goes_on(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "catboost", None)
    jobs = expand(["experiment=suite", "data.set=pol"], False, None).jobs
    names = {job.settings["estimator"]["name"] for job in jobs}
    assert "catboost" not in names and "blend" in names
    assert "Going on without estimator=catboost" in capsys.readouterr().err
    assert main(["-m", "estimator=catboost,mean", "n=10", "trials=1", "data.d=2"]) == 1
    assert "`rivals` extra, or pip install catboost" in capsys.readouterr().err
    assert set(kb.load("runs").estimator) == {"mean"}
    with pytest.raises(kb.KrbenchError, match="pip install catboost"):
        kb.Regressor(kb.estimators.CatBoost()).fit(np.eye(9), np.arange(9))
