"""A quick form of benchmarks/verdicts.py. Limits are its targets, with room for the few draws."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy import stats

import krbench as kb

simulate = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks/verdicts.py"))


@pytest.mark.parametrize("split", simulate.SPLITS)
def test_equal_models_are_seldom_told_apart_and_unequal_ones_mostly(split):
    share = simulate.told_apart(simulate.table(60, [1, 1], split, heavy=split != "fixed"))
    assert 60 * share <= stats.binom.ppf(0.95, 60, 0.1)
    assert simulate.told_apart(simulate.table(10, [2, 0], split, heavy=False)) >= 0.7


def test_one_of_eight_equal_models_is_seldom_beaten():
    assert simulate.beaten(simulate.table(20, [1] * 8, "fixed", heavy=False)) <= 0.07


def test_intervals_across_data_sets_hold_the_known_values():
    assert all(0.88 <= share <= 0.995 for share in simulate.held(40, sets=15, models=3).values())


@pytest.mark.parametrize("split", ["fixed", "last"])
def test_a_run_on_one_test_set_stores_what_its_verdict_needs(split):
    data = kb.data.Arrays(*simulate.draw(0, [1, 1], split, heavy=False), split=split)
    grid = {"n": [100, 240], "decomposition": "none", "extras": ["test_mae"], "trials": 3}
    models = [kb.estimators.Mean(), kb.estimators.RidgeCV()]
    table = kb.run([kb.Experiment(data, estimator=model, **grid) for model in models])
    for metric in ("test_mse", "test_rmse", "test_mae"):
        assert list(kb.compare(table, "all", metric).verdict) == ["best", "worse"] * 2
