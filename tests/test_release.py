"""The numbers that the first release gave. Never regenerate anything under stored/."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import plain
import pytest

import krbench as kb
from krbench.data import Arrays, Digits, Synthetic, YearMSD
from krbench.estimators import Interpolant, Linearized, Nystrom, RandomFeatures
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
    "digits": {"data": Digits(), "kernel": Laplace("median"), "estimator": Interpolant()},
    "two digits": {"data": Digits(classes=[3, 7], scale="range"), "estimator": Nystrom(15)},
    "added noise": {"data": Digits(noise=0.5), "kernel": NTK(2), "decomposition": "noise"},
    "arrays": {"data": Arrays(*plain.rows(150, 9, outputs=2)[:2]), "kernel": Exponential(0.5)},
    "raw arrays": {"data": plain.arrays(*plain.rows(60, 9)), "kernel": RBF(1.5), "n_test": "all"},
    "forecast": {"data": Digits(), "n": [20, 5000], "pilot": 120},
}


def released(name, **arguments):
    verb = kb.forecast if name == "forecast" else kb.run
    return verb(replace(BASE, **CHANGES[name]), **arguments)


def assert_released(table, name):
    """Every column of the release, less the route: a faster one may give the same numbers."""
    pinned = pd.read_csv(STORED / "release-1.csv", dtype=object)
    pinned = pinned[pinned.pop("case") == name].dropna(axis=1, how="all").reset_index(drop=True)
    assert len(table) == len(pinned) > 0
    if "forecast_extrapolated" in pinned:  # past its pilot, the forecast has been improved
        inside = pinned["forecast_extrapolated"] == "False"
        table, pinned = table[inside.to_numpy()], pinned[inside]
    for column in pinned.columns.difference(["route", "experiment"]):
        if pd.api.types.is_numeric_dtype(table[column]) and table[column].dtype.kind != "b":
            expected = pinned[column].astype(float).tolist()
            close = pytest.approx(expected, rel=1e-9, abs=1e-18, nan_ok=True)
            assert table[column].astype(float).tolist() == close, column
        else:
            assert table[column].astype(str).tolist() == pinned[column].tolist(), column


@pytest.mark.parametrize("name", CHANGES)
def test_numbers(name):
    assert_released(released(name), name)


def test_the_first_command_of_the_readme(real_data):
    table = kb.run(kb.Experiment(YearMSD(), trials=1), data_dir=real_data)
    # Without a ridge the release's own bias moves by 1e-8 with the number of threads.
    assert_released(table[table.ridge > 0], "yearmsd")
