"""What the releases gave, and a folder that they filled. Never regenerate anything in stored/."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import plain
import pytest

import krbench as kb
from krbench.data import Arrays, Digits, Synthetic
from krbench.estimators import Interpolant, Linearized, Mean, Nystrom, RandomFeatures, RidgeCV
from krbench.kernels import NTK, RBF, Exponential, Laplace, Linear, Matern, Polynomial
from krbench.kernels import RationalQuadratic as RQ

STORED = Path(__file__).parent / "stored"
BASE = kb.Experiment(Synthetic(d=30), n=[8, 20, 60], ridge=[0, 1e-3], n_test=50, trials=2)
EVERY_EXTRA = ["dof", "forecast", "noise_gain", "gcv_mse", "variance_bound", "loo_mse"]
ORTHOGONAL = Synthetic(d=20, design="orthogonal", pool=80, standardize_rows=True, target="sin_norm")
SOURCE = Synthetic(d=12, decay="polynomial", rate=0.8, design="student", target="source")
CHANGES = {
    "default": {},
    "extras": {"extras": EVERY_EXTRA, "pilot": 100, "spectrum": 12, "seed": 3},
    "schedule": {"kernel": Matern(2.0, nu=2.5), "ridge": 0.01, "ridge_decay": [1 / 3, 1]},
    "path": {"kernel": RQ(alpha=2), "n": 300, "ridge": "log:1e-4:1:24", "decomposition": "none"},
    "linearized": {"data": ORTHOGONAL, "kernel": Polynomial(), "estimator": Linearized()},
    "least squares": {"data": SOURCE, "kernel": Linear(), "extras": ["loo_mse"]},
    "fourier": {"estimator": RandomFeatures(25), "decomposition": "resample", "resamples": 3},
    "raw arrays": {"data": plain.arrays(*plain.rows(60, 9)), "kernel": RBF(1.5), "n_test": "all"},
}
# Real data, pinned by version 0.2. With center=true that version read labels beyond n.
DIGITS = partial(Digits, center=False)
ARRAYS = Arrays(*plain.rows(150, 9, outputs=2)[:2], center=False)
UNCENTRED = {
    "digits": {"data": DIGITS(), "kernel": Laplace("median"), "estimator": Interpolant()},
    "two digits": {"data": DIGITS(classes=[3, 7], scale="range"), "estimator": Nystrom(15)},
    "added noise": {"data": DIGITS(noise=0.5), "kernel": NTK(2), "decomposition": "noise"},
    "arrays": {"data": ARRAYS, "kernel": Exponential(0.5), "extras": ["loo_mse", "dof"]},
    "rotating": {"data": replace(ARRAYS, split="rotate"), "kernel": RBF(3.0), "trials": 3},
    "mean": {"data": ARRAYS, "estimator": Mean()},
    "ridge_cv": {"data": ARRAYS, "estimator": RidgeCV()},
    "forecast": {"data": DIGITS(), "n": [20, 5000], "pilot": 120},
}
# The commands that filled stored/release-1.
STORED_RUNS = {
    "synthetic-rbf-krr": CHANGES["extras"],
    "digits-laplace-interpolant": UNCENTRED["digits"] | {"data": Digits()},
    "arrays-exp-krr": {"data": replace(ARRAYS, center=True), "kernel": Exponential(0.5)},
    "digits-rbf-krr-forecast": UNCENTRED["forecast"] | {"data": Digits()},
}


def run(name, changes, **arguments):
    verb = kb.forecast if name.endswith("forecast") else kb.run
    return verb(replace(BASE, **changes), **arguments)


@pytest.mark.parametrize("name", [*CHANGES, *UNCENTRED])
def test_synthetic_and_uncentred_numbers_are_the_released_ones(name):
    table = run(name, {"resamples": 4} | (CHANGES | UNCENTRED)[name])
    file = "release-1.csv" if name in CHANGES else "release-2-uncentred.csv"
    pinned = pd.read_csv(STORED / file, dtype=object)
    pinned = pinned[pinned.pop("case") == name].dropna(axis=1, how="all").reset_index(drop=True)
    assert len(table) == len(pinned) > 0
    if name == "extras":  # past its pilot, version 0.2 forecasts better than version 0.1
        inside = pinned["forecast_extrapolated"] == "False"
        table, pinned = table[inside.to_numpy()], pinned[inside]
    # A faster route may give the same numbers, and the other two are no results.
    for column in pinned.columns.difference(["route", "experiment", "data.missing"]):
        if pd.api.types.is_numeric_dtype(table[column]) and table[column].dtype.kind != "b":
            expected = pinned[column].astype(float).tolist()
            close = pytest.approx(expected, rel=1e-9, abs=1e-18, nan_ok=True)
            assert table[column].astype(float).tolist() == close, column
        else:
            assert table[column].astype(str).tolist() == pinned[column].tolist(), column


def copied(name, folder):
    (source,) = STORED.glob(f"release-1/{name}-????????")
    shutil.copytree(source, folder / source.name)
    return {path: path.read_bytes() for path in folder.rglob("*.parquet")}


@pytest.mark.parametrize("name", STORED_RUNS)
def test_a_released_trial_and_its_recomputation_count_once(name, tmp_path):
    old = copied(name, tmp_path)
    table = run(name, STORED_RUNS[name], out=tmp_path)
    pd.testing.assert_frame_equal(kb.load(tmp_path), table)
    assert old == {path: path.read_bytes() for path in old}


@pytest.mark.parametrize(("fewer", "left"), [({"trials": 1}, [1]), ({"n": [8]}, [0, 1])])
def test_a_released_trial_that_was_not_recomputed_stays_and_is_marked(fewer, left, tmp_path):
    copied(name := "synthetic-rbf-krr", tmp_path)
    before = kb.load(tmp_path)
    new = run(name, STORED_RUNS[name] | fewer, out=tmp_path)
    old = kb.load(tmp_path).dropna(subset="replaced_by")
    assert list(old.test_mse) == list(before.test_mse[before.trial.isin(left)])
    assert set(old.replaced_by) == set(new.experiment)


@pytest.mark.parametrize(
    "other",
    [
        {"kernel": Laplace("median", norm=1)},
        {"kernel": Laplace(3.0)},
        {"data": Digits(split="rotate")},
        {"data": Digits(components=5)},
        {"data": Digits(classes=[3, 7])},
    ],
)
def test_another_model_replaces_no_released_trial(other, tmp_path):
    copied(name := "digits-laplace-interpolant", tmp_path)
    before = kb.load(tmp_path)
    new = run(name, STORED_RUNS[name] | other | {"resamples": 2}, out=tmp_path)
    table = kb.load(tmp_path)
    assert len(table) == len(before) + len(new) and "replaced_by" not in table
