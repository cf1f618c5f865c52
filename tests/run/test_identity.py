"""A stored trial is reused only for the experiment that it belongs to."""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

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
