"""An estimator that is no linear system gets honest columns, or none."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from pytest import approx

import krbench as kb
from krbench._solvers.problem import Cost, Fit
from krbench.estimators._base import Estimator


@dataclass(frozen=True)
class Median(Estimator):
    def _fits(self, context, problem, cells):
        for cell in cells:
            median = np.median(problem.targets[: cell.n].numpy(), axis=0)
            yield Fit(cell, np.tile(median, (len(problem.x_test), 1)))

    def _cost(self, context, shape, folds, memory):
        return Cost(0, 0)


EXPERIMENT = kb.Experiment(kb.data.Synthetic(d=3), estimator=Median(), n=[5, 9], trials=1)


def test_its_variance_is_that_of_its_refits():
    source = EXPERIMENT.data._open(None)
    for row in kb.run(EXPERIMENT).itertuples():
        medians = [np.median(source.train(0, 0, row.n, fold).y) for fold in range(4)]
        assert (row.decomposition, row.variance) == ("resample", approx(np.var(medians, ddof=1)))


def test_it_has_one_row_for_each_size_whatever_the_ridge():
    table = kb.run(EXPERIMENT)
    assert list(table.n) == [5, 9]
    assert table[["ridge", "ridge_decay", "lam"]].isna().all(axis=None)
    assert table.equals(kb.run(replace(EXPERIMENT, ridge=7)))


def test_an_extra_that_it_cannot_give_is_empty_with_a_note(capsys):
    extras = ["noise_gain", "variance_bound", "loo_mse", "dof"]
    table = kb.run(replace(EXPERIMENT, extras=[*extras, "forecast"], spectrum=5))
    assert table[[*extras, "forecast_mse"]].isna().all(axis=None)
    assert capsys.readouterr().err.count("estimator=median cannot give it") == 6


def test_what_needs_linearity_is_refused():
    with pytest.raises(kb.KrbenchError, match=r"decomposition=noise.*not linear"):
        kb.run(replace(EXPERIMENT, decomposition="noise"))
    with pytest.raises(kb.KrbenchError, match=r"estimator=median.*Measure"):
        kb.forecast(EXPERIMENT)
