"""The warning that a linearization does not stand for its kernel."""

import pytest

import krbench as kb
from krbench.data import Digits, Synthetic


@pytest.mark.parametrize(
    ("warns", "settings"),
    [
        (True, {"data": Synthetic(d=10), "ridge": 0}),
        (True, {"data": Synthetic(d=10), "ridge": [1e-7, 1], "n": 1200}),
        (True, {"data": Digits(), "ridge": 0}),
        (False, {"data": Synthetic(d=10), "ridge": 0.1}),
        (False, {"data": Synthetic(d=400, decay="isotropic"), "ridge": 0}),
        (False, {"data": Synthetic(d=10, noise=0), "kernel": kb.kernels.Linear(), "ridge": 0}),
    ],
)
def test_it_goes_by_the_predictions_and_not_by_the_matrix(warns, settings, capsys):
    shared = {"n": 300, "n_test": 100, "trials": 1, "decomposition": "none"}
    table = kb.run(kb.Experiment(estimator=kb.estimators.Linearized(), **shared | settings))
    assert table.linearization_error.max() < 0.1
    assert ("far from the kernel" in capsys.readouterr().err) == warns


def test_a_reused_cell_still_warns(tmp_path, capsys):
    shared = {"estimator": kb.estimators.Linearized(), "ridge": 0, "n_test": 100, "trials": 1}
    for sizes in ([50, 100, 200], 100):
        kb.run(kb.Experiment(Synthetic(d=10), n=sizes, **shared), out=tmp_path)
        said = capsys.readouterr().err
    assert "reused 1 of 1" in said and "far from the kernel" in said
