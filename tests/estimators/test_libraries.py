"""Other libraries' models run through Sklearn. Run as a script, this stores those installed."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import oracle
import plain
import pytest
import torch
from pandas.testing import assert_frame_equal

import krbench as kb
from krbench._run import runner

X, Y, X_TEST, Y_TEST = DATA = plain.rows(60, 3)


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = torch.nn.Linear(3, 8).double(), torch.nn.Linear(8, 1).double()

    def forward(self, x):
        return self.last(self.hidden(x).tanh())


class Seeded(Network):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__()


MODELS = {
    "xgboost": ("XGBRegressor", {"n_estimators": 9, "n_jobs": 1}),
    "lightgbm": ("LGBMRegressor", {"n_estimators": 9, "n_jobs": 1, "verbose": -1}),
    "catboost": (
        "CatBoostRegressor",
        {"iterations": 9, "allow_writing_files": False, "silent": True},
    ),
    "skorch": ("NeuralNetRegressor", {"module": Seeded, "train_split": None, "verbose": 0}),
}
INSTALLED = [library for library in MODELS if find_spec(library)]


def made(library, **changes):
    name, settings = MODELS[library]
    return getattr(import_module(library), name)(**settings | changes)


def run(model, out=None, **settings):
    return plain.run(DATA, estimator=kb.estimators.Sklearn(model), out=out, **settings)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs")
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "1"}
    subprocess.run([sys.executable, __file__, out], env=environment, check=True)
    return out


@pytest.mark.parametrize("library", MODELS)
def test_it_equals_the_direct_fit_and_resumes_in_another_process(library, request, monkeypatch):
    pytest.importorskip(library)
    direct = made(library).fit(X, Y if library == "skorch" else Y[:, 0]).predict(X_TEST)
    fresh = run(made(library))
    assert fresh.test_mse[0] == pytest.approx(oracle.mse(direct.reshape(-1, 1), Y_TEST), rel=1e-9)
    monkeypatch.setattr(runner, "run_trial", lambda *_: pytest.fail("a trial was computed"))
    assert_frame_equal(run(made(library), request.getfixturevalue("stored")), fresh)


def test_a_network_has_one_number_for_each_trial():
    pytest.importorskip("skorch")
    first, again = (run(made("skorch", module=Network), trials=2) for _ in range(2))
    assert first.equals(again) and np.ptp(first.test_mse) > 0


if __name__ == "__main__":
    for each in reversed(INSTALLED):
        run(made(each), sys.argv[1])
