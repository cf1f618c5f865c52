"""One cell of an experiment, as a model that predicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import say
from krbench._extras.base import Context
from krbench._run.cost import Estimate
from krbench._run.experiment import Experiment
from krbench._run.measuring import Measuring
from krbench._run.runner import Folder, open_jobs
from krbench.data._base import Array
from krbench.estimators._base import Fitted
from krbench.estimators._guarded import cause_of, fitted_alone, predicted, training


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted predictor. Inputs and outputs are in the data's own units.

    x_test, y_test: the trial's test rows. A single output is a vector.
    chosen: what tuning chose, under the names of the table's columns.
    """

    x_test: Any = field(repr=False)
    y_test: Array = field(repr=False)
    chosen: Mapping[str, Any]
    _context: Context = field(repr=False)
    _fitted: Fitted = field(repr=False)

    def predict(self, x: ArrayLike) -> Array:
        """A prediction for each row of x, shaped as `y_test` is."""
        source = self._context.source
        rows, gram = source.encoder(x), source.gram
        if gram is not None and not np.isin(rows, np.arange(len(gram))).all():
            raise KrbenchError(f"predict: give numbers of K's rows, from 0 to {len(gram) - 1:,}.")
        return _as_given(predicted(self._fitted, rows, source.outputs))


def fit(
    experiment: Experiment,
    n: int | str | None = None,
    *,
    ridge: float | None = None,
    ridge_decay: float | None = None,
    trial: int = 0,
    data_dir: Folder = None,
    device: str = "cpu",
) -> Model:
    """The model behind one row of `run`'s table, fitted to the trial's first training set.

    n, ridge, ridge_decay: each is needed where the experiment's grid has several.
    data_dir, device: as for `run`.
    """
    if not isinstance(experiment, Experiment):
        raise bad_value("experiment", experiment, "give one kb.Experiment.")
    trial = checks.integer("trial", trial, least=0)
    cell: dict[str, Any] = {"n": n, "ridge": ridge, "ridge_decay": ridge_decay}
    cell = {key: value for key, value in cell.items() if value is not None}
    alone = replace(experiment, **cell, trials=1, decomposition="none", extras=(), spectrum=None)
    alone = alone if n is None else replace(alone, cut_to_pool=False)
    (job,) = open_jobs(Measuring, alone, data_dir, device)
    for key, values in job.axes.items():
        if len(values) > 1:
            raise bad_value(key, list(values), f"kb.fit makes one model. Pass one {key}= to it.")
    Estimate(job, job.folds).check_memory()

    context, (cells,) = job.context(trial), job.folds
    source, seed = context.source, experiment.seed
    problem = job.problem(trial, 0, cells[0].n)
    try:
        fitted = fitted_alone(job.binding(trial).estimator, training(context, problem), cells[0])
    except KrbenchError:
        raise
    except Exception as error:
        cause = cause_of(error)
        raise KrbenchError(f"n={cells[0].n}: the fit's status is failed. {cause}") from error
    say(
        *job.notes,
        *job.binding(trial).estimator._describe(context)[1],
        *getattr(fitted, "_notes", ()),
    )
    chosen = dict(getattr(fitted, "chosen", {}))
    test = source.test(seed, trial, job.n_test)
    return Model(source.encoder.as_given(test.frame), _as_given(test.y), chosen, context, fitted)


def _as_given(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs
