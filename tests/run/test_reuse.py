"""A growing study computes only the cells that no stored run holds."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsRegressor

import krbench as kb
from krbench._results import store
from krbench._run import runner

SMALL = kb.Experiment(kb.data.Synthetic(d=6), n=[5, 20], ridge=[0, 1e-2], n_test=20, trials=2)
GROWN = replace(SMALL, ridge=[0, 1e-2, 1])


def comparable(table):
    """Without the route, which is the one that gave the stored number. Relevances are numbers."""
    if "relevance" in table:
        shares = pd.DataFrame(map(json.loads, table.relevance)).add_prefix("relevance of ")
        table = table.drop(columns="relevance").join(shares)
    return table.drop(columns="route", errors="ignore")


def assert_fresh(table, experiment):
    assert_frame_equal(comparable(table), comparable(kb.run(experiment)), rtol=1e-9, atol=1e-18)


def test_one_more_ridge_computes_that_ridge_alone(tmp_path, fitted, capsys):
    kb.run(SMALL, out=tmp_path)
    fitted.clear()
    kb.run(GROWN, out=tmp_path, dry_run=True)
    assert "2 fits" in capsys.readouterr().out
    table = kb.run(GROWN, out=tmp_path)
    assert sorted(fitted) == [(5, 5), (5, 5), (20, 20), (20, 20)]
    assert "reused 8 of 12 cells" in capsys.readouterr().err
    assert_fresh(table, GROWN)


@pytest.mark.parametrize(
    "settings",
    [
        {"data": kb.data.Digits(split="rotate"), "extras": ["loo_mse", "test_mae"]},
        {"extras": ["variance_bound", "forecast"], "pilot": 60, "spectrum": 8},
        {"estimator": kb.estimators.Linearized(), "ridge_decay": 0.5},
        {"estimator": kb.estimators.Tuned([1, 2], [1e-3, 1])},
        {"estimator": kb.estimators.ARD(rows=9), "data": kb.data.Synthetic(d=2), "resamples": 1},
        {"estimator": kb.estimators.Mean()},
    ],
)
def test_sizes_and_trials_from_several_runs_make_a_fresh_table(settings, tmp_path, capsys):
    small = replace(SMALL, **settings)
    kb.run([small, replace(small, n=[9, 20], trials=1)], out=tmp_path / "runs")
    grown = replace(small, n=[5, 9, 20, 30], trials=3)
    assert_fresh(kb.run(grown, out=tmp_path / "runs"), grown)
    assert "reused" in capsys.readouterr().err
    kb.run(grown, out=tmp_path / "fresh")
    reused, fresh = (store.read_all(tmp_path / name) for name in ("runs", "fresh"))
    notes = [set(each.notes) for each in reused if each.experiment == fresh[0].experiment]
    assert all(mine >= set(each.notes) for mine, each in zip(notes, fresh, strict=True))


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"n_test": 19}, {"kernel": kb.kernels.RBF(3)}, {"extras": ["dof"]}]
)
def test_cells_of_other_settings_are_not_reused(other, tmp_path, fitted):
    kb.run(replace(SMALL, **other), out=tmp_path)
    fitted.clear()
    kb.run(GROWN, out=tmp_path)
    assert len(fitted) == 12


def test_an_interruption_or_a_second_run_loses_nothing(tmp_path, monkeypatch):
    before = kb.run(SMALL, out=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(runner.store, "write_whole", lambda *_, **__: 1 / 0)
        kb.run(GROWN, out=tmp_path)
    assert_frame_equal(kb.load(tmp_path), before)
    with ThreadPoolExecutor(2) as pool:
        for table in pool.map(lambda _: kb.run(GROWN, out=tmp_path), range(2)):
            assert_fresh(table, GROWN)
    assert len(kb.load(tmp_path)) == len(before) + len(table)


def test_only_failed_cells_are_tried_again(tmp_path, capsys):
    experiment = replace(SMALL, estimator=kb.estimators.Sklearn(KNeighborsRegressor(9)))
    first = kb.run(experiment, out=tmp_path)
    assert list(first.status) == ["failed", "ok"] * 2
    assert first.test_mse.isna().tolist() == [True, False] * 2
    assert_frame_equal(kb.run(experiment, out=tmp_path), first)
    assert "reused 2 of 4 cells" in capsys.readouterr().err


@pytest.mark.parametrize("n", [20, [10, 20]])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.rename(columns={"a": "b", "b": "a"}),
        lambda x: x.assign(b=pd.to_datetime(x.b, unit="D")),
        lambda x: x.assign(b=x.b.map("abc".__getitem__)),
    ],
    ids=["names", "dates", "words"],
)
def test_the_same_numbers_with_another_meaning_get_no_stored_rows(change, n, tmp_path):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"a": rng.normal(size=40), "b": rng.integers(3, size=40)})
    y = np.sin(x.a) + x.b + 0.1 * rng.normal(size=40)
    data = kb.data.Arrays(x, y, split="fixed")
    first = kb.Experiment(data, estimator=kb.estimators.ARD(), n=20, trials=1, resamples=1)
    kb.run(first, out=tmp_path)
    second = replace(first, data=replace(data, x=change(x)), n=n)
    assert_fresh(kb.run(second, out=tmp_path), second)
