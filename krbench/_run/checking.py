"""Try a model that is not ours: that it starts unfitted, and still gives what it stored."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from krbench._extras.base import Extra
from krbench._results.columns import GRID
from krbench._results.frames import to_pandas
from krbench._results.record import Record
from krbench._run.job import Job
from krbench._run.measuring import Measuring
from krbench._run.trial import Reused, run_trial
from krbench.estimators import Sklearn
from krbench.estimators._guarded import training
from krbench.estimators._prefitted import ROWS

# On fewer rows many models predict the mean, whatever their settings. More take too long.
_FEWEST_ROWS, _MOST_ROWS = 40, 500
_REFITS = 3


def refuse_a_fitted_model(job: Job) -> None:
    if isinstance(job, Measuring) and isinstance(job.estimator, Sklearn):
        problem = job.problem(0, 0, min(ROWS, job.source.pool or ROWS))
        job.estimator._check_unfitted(training(job.context(0), problem))


def own_extras(job: Job) -> list[type[Extra]]:
    return [extra for extra in job.experiment.extras if not isinstance(extra, str)]


def has_changed(job: Job, records: Iterable[Record]) -> bool:
    """Fit one small cell of the oldest trial again. The id cannot see a file that a model reads."""
    for record in sorted(records, key=lambda record: record.finished):
        rows = to_pandas(record.rows).query("status == 'ok'")
        if len(rows):
            return _differs(job, record.trial, _small(rows))
    return False


def _small(rows: pd.DataFrame) -> pd.Series:
    sizes = sorted({*rows["n"]})
    sizes = [n for n in sizes if n <= _MOST_ROWS] or sizes[:1]
    n = next((n for n in sizes if n >= _FEWEST_ROWS), sizes[-1])
    return rows[rows["n"] == n].iloc[-1]  # the largest ridge, which rounding affects least


def _differs(job: Job, trial: int, row: pd.Series) -> bool:
    cell = {axis: row[axis] for axis in GRID if pd.notna(row[axis])}
    extras = own_extras(job)
    experiment = replace(job.experiment, **cell, extras=extras, spectrum=None)
    alone = type(job)(experiment, job.source, job.device, job.solver)
    names = ["test_mse", *(name for extra in extras for name in extra.columns or [extra.name])]
    stored = pd.to_numeric(row.reindex(names), errors="coerce").dropna()
    # A linear smoother may take another route for a cell alone.
    rounding, gaps = (1e-3 if job.linear else 1e-6) * stored.abs(), []
    for _ in range(_REFITS):
        refit = to_pandas(run_trial(alone, trial, Reused(), tqdm(disable=True)).rows).iloc[0]
        gaps.append(pd.to_numeric(refit.reindex(stored.index), errors="coerce") - stored)
        if (gaps[-1].abs() <= rounding).all():
            return False
    # A model that never gives one number twice, as on a GPU, must miss by far more than it varies.
    return not (np.abs(gaps).min(0) <= rounding + 10 * np.ptp(gaps, axis=0)).all()
