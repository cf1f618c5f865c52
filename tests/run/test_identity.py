"""A stored trial is reused only for the experiment that it belongs to."""

import math
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsRegressor

import krbench as kb
from krbench._results.columns import PREPROCESSING
from krbench.data._pool import RealData


def test_every_setting_that_changes_real_rows_tells_experiments_apart():
    assert {f"data.{each.name}" for each in fields(RealData)} == {*PREPROCESSING, "data.label"}


def test_resumed_trials_name_the_file_as_it_was_last_given(tmp_path, computed, capsys):
    def save(name, seed):
        rows = np.random.default_rng(seed).normal(size=(30, 3))
        pd.DataFrame(rows, columns=["a", "b", "y"]).to_csv(tmp_path / name, index=False)

    def run(name, trials, **settings):
        data = kb.data.File(tmp_path / name, target="y", **settings)
        return kb.run(kb.Experiment(data, n=10, trials=trials), out=tmp_path / "runs")

    save("old.csv", 0)
    run("old.csv", 1)
    (tmp_path / "old.csv").rename(tmp_path / "new.csv")
    save("old.csv", 1)
    capsys.readouterr()
    table = run("new.csv", 2)
    assert {Path(path).name for path in table["data.path"]} == {"new.csv"}
    assert_frame_equal(kb.load(tmp_path / "runs"), table)
    assert "old.csv" not in capsys.readouterr().err + kb.report(tmp_path / "runs").read_text()

    labelled = run("new.csv", 2, label="mine")
    assert set(labelled["data.label"]) == {"mine"}
    assert_frame_equal(kb.load(tmp_path / "runs"), labelled)
    assert computed == [0, 1]


def test_the_latest_content_of_a_file_replaces_the_others(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "y"])
    experiment = kb.Experiment(kb.data.File(tmp_path / "t.csv", target="y"), n=10, trials=2)
    for cell in (0.0, 1.0, 0.0, 1.0):  # it is corrected, and changed back, and corrected again
        rows.loc[0, "y"] = cell
        rows.to_csv(tmp_path / "t.csv", index=False)
        latest = kb.run(experiment, out=tmp_path / "runs")
        table = kb.load(tmp_path / "runs")
        marks = table.reindex(columns=["replaced_by"]).replaced_by
        assert marks.notna().equals(table.data_digest != latest.data_digest[0])
        assert set(marks.dropna()) <= {latest.data_digest[0]}
    assert len(table) == 2 * len(latest)


class Shrunk(BaseEstimator):
    """The mean, times a factor that no fingerprint sees."""

    def __init__(self, path):
        self.path = path

    def fit(self, x, y):
        self.value_ = y.mean() * float(Path(self.path).read_text())

    def predict(self, x):
        return np.full(len(x), self.value_)


SMALL = kb.Experiment(kb.data.Synthetic(d=3), n=[5, 20], n_test=20, trials=3, resamples=2)


@pytest.mark.parametrize("then", [{}, {"trials": 2}, {"n": [5, 20, 30]}, {"n": [9]}])
def test_a_model_whose_settings_file_was_edited_is_run_afresh(then, tmp_path, computed, capsys):
    (factor := tmp_path / "factor").write_text("9")
    first = replace(SMALL, estimator=kb.estimators.Sklearn(Shrunk(str(factor))))
    stale = kb.run(first, out=tmp_path / "runs")
    assert_frame_equal(kb.run(first, out=tmp_path / "runs"), stale)
    assert computed == [0, 1, 2]
    old = {path.read_bytes() for path in tmp_path.rglob("*.parquet")}

    factor.write_text("1")
    second = replace(first, **then)
    kb.run(second, out=tmp_path / "runs", dry_run=True)
    assert_frame_equal(kb.load(tmp_path / "runs"), stale)
    fresh = kb.run(second)
    assert_frame_equal(kb.run(second, out=tmp_path / "runs"), fresh)
    assert_frame_equal(kb.load(tmp_path / "runs"), fresh)
    assert "the model has changed" in capsys.readouterr().err
    assert old < {path.read_bytes() for path in tmp_path.rglob("*.parquet")}


def test_an_extra_whose_settings_file_was_edited_is_run_afresh(tmp_path):
    class Read(kb.Extra):
        def of_fit(self, fit, test):
            return {"read": float((tmp_path / "factor").read_text())}

    for factor in (1, 2):
        (tmp_path / "factor").write_text(str(factor))
        assert set(kb.run(replace(SMALL, extras=[Read]), out=tmp_path).read) == {factor}


def test_a_model_that_never_repeats_itself_still_resumes(tmp_path, computed):
    class Jittery(Shrunk):
        def fit(self, x, y):
            self.value_ = 1e-3 * math.sin(len(fits) ** 2)
            fits.append(len(x))

    fits = []
    experiment = replace(SMALL, estimator=kb.estimators.Sklearn(Jittery("")))
    first = kb.run(experiment, out=tmp_path)
    assert_frame_equal(kb.run(experiment, out=tmp_path), first)
    assert computed == [0, 1, 2]


def test_an_estimator_that_was_fixed_is_another_experiment(tmp_path):
    source = """
class Neighbours(kb.estimators.Estimator):
    def fit(self, train):
        return KNeighborsRegressor(COUNT).fit(train.x, train.y)
"""
    for count in "13":
        names = {"kb": kb, "KNeighborsRegressor": KNeighborsRegressor}
        exec(source.replace("COUNT", count), names)
        experiment = replace(SMALL, estimator=names["Neighbours"]())
        assert_frame_equal(kb.run(experiment, out=tmp_path), kb.run(experiment))
    assert kb.load(tmp_path).experiment.nunique() == 2
