"""A stored trial is reused only for the experiment that it belongs to."""

import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import krbench as kb
from krbench._results import store
from krbench._results.columns import PREPROCESSING
from krbench.data._pool import RealData

# The eight digits of their ids are the same.
FIRST, SECOND = (
    kb.Experiment(kb.data.Digits(), kb.kernels.RBF(lengthscale), n=100, ridge=1e-3)
    for lengthscale in (4.76, 240.709)
)


@pytest.fixture(scope="module")
def alone():
    tables = [kb.run(FIRST), kb.run(SECOND)]
    assert tables[0].experiment[0] == tables[1].experiment[0]
    return tables


def assert_apart(table, alone):
    first, second = (rows.reset_index(drop=True) for _, rows in table.groupby("experiment"))
    assert_frame_equal(first, alone[0])
    assert second.experiment[0].startswith(first.experiment[0])
    assert_frame_equal(second.drop(columns="experiment"), alone[1].drop(columns="experiment"))


def test_two_experiments_with_one_id_in_one_folder(alone, tmp_path, computed):
    tables = [kb.run(each, out=tmp_path) for each in (FIRST, SECOND, SECOND, FIRST)]
    assert len(computed) == 10
    assert_frame_equal(tables[1], tables[2])
    assert_apart(pd.concat(tables[2:]), alone)
    assert_apart(kb.load(tmp_path), alone)


def test_two_experiments_with_one_id_in_one_list(alone):
    assert_apart(kb.run([FIRST, SECOND]), alone)


def test_two_experiments_with_one_id_in_two_folders(alone, tmp_path):
    kb.run(FIRST, out=tmp_path / "z")
    kb.run(SECOND, out=tmp_path / "a")
    kb.run([FIRST, SECOND], out=tmp_path / "both")
    assert_apart(kb.load(tmp_path), alone)


def test_an_id_taken_while_a_trial_ran_is_not_overwritten(alone, tmp_path):
    kb.run(SECOND, out=tmp_path / "elsewhere")
    kb.run(FIRST, out=tmp_path / "runs")
    for record in store.read_all(tmp_path / "elsewhere"):
        store.write(tmp_path / "runs", record)
    table = kb.load(tmp_path / "runs")
    assert sorted(table.test_mse) == sorted(pd.concat(alone).test_mse)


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


def test_only_a_trial_that_a_correction_affects_is_computed_again(tmp_path, computed, capsys):
    base = kb.Experiment(kb.data.Synthetic(d=4), n=9, ridge=1, n_test=9, trials=1, extras=["dof"])
    experiments = [base, replace(base, ridge=1e12, seed=1)]
    fresh = kb.run(experiments, out=tmp_path / "new")
    for record in store.read_all(tmp_path / "new"):
        rows = record.rows.assign(dof=record.rows.dof.where(record.rows.ridge == 1, -1.0))
        store.write(tmp_path / "runs", replace(record, rows=rows, revision=1, finished=0))
    shutil.rmtree(tmp_path / "new")
    old = {path: path.read_bytes() for path in tmp_path.rglob("*.parquet")}
    kb.run(replace(experiments[1], n=8), out=shutil.copytree(tmp_path / "runs", tmp_path / "grown"))
    assert "holds numbers that have since been corrected" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "grown")
    computed.clear()

    for _ in range(2):
        assert_frame_equal(kb.run(experiments, out=tmp_path / "runs"), fresh)
    assert computed == [0]
    assert "a correction affects them" in capsys.readouterr().err
    assert old == {path: path.read_bytes() for path in old}
    assert_frame_equal(kb.load(tmp_path), fresh)
