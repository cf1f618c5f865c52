"""One cell of an experiment, as a model that predicts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import say
from krbench._base.rows import Array
from krbench._run.cost import Estimate
from krbench._run.experiment import Experiment
from krbench._run.measuring import Measuring
from krbench._run.predictor import Predictor
from krbench._run.runner import Folder, open_jobs
from krbench.estimators import Sklearn
from krbench.estimators._guarded import cause_of, fitted_alone, training


@dataclass(frozen=True, eq=False)
class FittedModel:
    """It pickles, and needs no data file. Inputs and outputs are in the data's own units.

    x_train, y_train, x_test, y_test: the trial's rows. A single output is a vector. A table with
        words or dates, or for a model with `raw=True`, is a DataFrame.
    chosen: what tuning chose, under the names of the table's columns.
    model: a wrapped regressor, or else what the estimator's `fit` returned.
    """

    x_train: Any = field(repr=False)
    y_train: Array = field(repr=False)
    x_test: Any = field(repr=False)
    y_test: Array = field(repr=False)
    chosen: Mapping[str, Any]
    model: Any = field(repr=False)
    _predictor: Predictor = field(repr=False)
    _gram_rows: int | None = field(repr=False)  # of a precomputed kernel

    def predict(self, x: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """A prediction for each row of x, shaped as `y_test` is. A frame is read by name.

        With `return_std`, also the standard deviation of each new label, noise included.
        """
        if (rows := self._gram_rows) and not np.isin(self._predictor.encoder(x), range(rows)).all():
            raise KrbenchError(f"predict: give numbers of K's rows, from 0 to {rows - 1:,}.")
        return self._predictor.predict(x, return_std)


def fit(
    experiment: Experiment,
    n: int | str | None = None,
    *,
    ridge: float | None = None,
    ridge_decay: float | None = None,
    trial: int = 0,
    data_dir: Folder = None,
    device: str = "cpu",
) -> FittedModel:
    """The model behind one row of `run`'s table, fitted to the trial's first training set.

    n, ridge, ridge_decay: each is needed where the experiment's grid has several.
    data_dir, device: as for `run`.
    """
    if not isinstance(experiment, Experiment):
        raise bad_value("experiment", experiment, "give one kb.Experiment.")
    trial = checks.integer("trial", trial, least=0)
    grid: dict[str, Any] = {"n": n, "ridge": ridge, "ridge_decay": ridge_decay}
    grid = {key: value for key, value in grid.items() if value is not None}
    alone = replace(experiment, **grid, trials=1, decomposition="none", extras=(), spectrum=None)
    alone = alone if n is None else replace(alone, cut_to_pool=False)
    (job,) = open_jobs(Measuring, alone, data_dir, device)
    for key, values in job.axes.items():
        if len(values) > 1:
            raise bad_value(key, list(values), f"kb.fit makes one model. Pass one {key}= to it.")
    Estimate(job, job.sets).check_memory()

    context, ((cell,),), estimator = job.context(trial), job.sets, job.binding(trial).estimator
    try:
        fitted = fitted_alone(estimator, training(context, job.problem(trial, 0, cell.n)), cell)
    except KrbenchError:
        raise
    except Exception as error:
        raise KrbenchError(f"n={cell.n}: the fit's status is failed. {cause_of(error)}") from error
    say(*job.notes, *estimator._describe(context)[1], *getattr(fitted, "_notes", ()))

    source, draw = context.source, (experiment.seed, trial)
    shape = () if source.outputs == 1 else (source.outputs,)
    predictor = Predictor(estimator, fitted, source.encoder, shape)
    raw = isinstance(estimator, Sklearn) and estimator.raw  # it may need the columns' own dtypes
    train, test = (
        (rows.frame if raw else source.encoder.as_given(rows.frame), rows.y.reshape(-1, *shape))
        for rows in (source.train(*draw, cell.n), source.test(*draw, job.n_test))
    )
    gram_rows = None if source.gram is None else len(source.gram)
    return FittedModel(*train, *test, predictor.chosen, predictor.model, predictor, gram_rows)
