"""One trial of one job, as a record."""

import json
import platform
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from krbench import __version__
from krbench._extras.bound import variance_bounds
from krbench._extras.forecast.curves import forecasts, pilot_context
from krbench._extras.scores import Score
from krbench._extras.spectra import spectra
from krbench._results.columns import COMPONENTS, PROTOCOL
from krbench._results.record import Record
from krbench._run.job import Job
from krbench._solvers.problem import Cell, Problem

_PLAIN_SETTINGS = (*COMPONENTS, *PROTOCOL, "seed", "decomposition")


def run_trial(job: Job, trial: int, on_fit: Callable[[], object]) -> Record:
    start = time.perf_counter()
    source, context = job.source, job.context(trial)
    readable = context if job.measure else pilot_context(context, job.experiment.pilot)
    described, notes = job.estimator._describe(readable)
    by_cell = (_measure if job.measure else _unmeasured)(job, trial, on_fit)
    if "forecast" in job.extras:
        settings = job.experiment.pilot, job.decomposition
        columns, said = forecasts(
            job.estimator, context, list(by_cell), *settings, required=not job.measure
        )
        by_cell, notes = {cell: by_cell[cell] | columns[cell] for cell in by_cell}, notes + said
    if "variance_bound" in job.extras:
        bounds = variance_bounds(
            context, job.cells_by_fold, job.decomposition, described.get("gamma")
        )
        for cell, bound in bounds.items():
            by_cell[cell]["variance_bound"] = bound
    eigenvalues = spectra(job.estimator, context, job.spectrum) if job.spectrum else None
    rows = [
        {**vars(point), "lam": point.lam, **by_cell[point.cell], **described}
        for point in job.points
    ]
    return Record(
        experiment=job.id,
        trial=trial,
        rows=_labelled(pd.DataFrame(rows), job, trial),
        settings=job.settings,
        data_digest=source.digest,
        data_rows=None if source.pool is None else source.pool + (source.test_pool or 0),
        units=source.units,
        verb=job.verb,
        seconds=time.perf_counter() - start,
        versions={**_versions(), "device": str(job.kernel.device)},
        notes=(*job.notes, *notes),
        spectra=None if eigenvalues is None else _labelled(eigenvalues, job, trial),
    )


def _measure(job: Job, trial: int, on_fit: Callable[[], object]) -> dict[Cell, dict[str, Any]]:
    source, seed, tensor, shape = job.source, job.experiment.seed, job.kernel.tensor, job.shape
    test = source.test(seed, trial, job.n_test)
    scores = {cell: Score(source, test, job.decomposition) for cell in job.cells_by_fold[0]}
    for fold, cells in enumerate(job.cells_by_fold):
        train = source.train(seed, trial, cells[-1].n, fold)
        targets = np.hstack([train.y, train.f]) if job.stacks_f else train.y
        problem = Problem(
            tensor(train.x), tensor(targets), tensor(test.x), shape.wants, source.outputs
        )
        for fit in job.estimator._fit(job.context(trial, fold), problem, cells):
            scores[fit.cell].add(fit)
            on_fit()
    return {cell: score.columns(job.extras) for cell, score in scores.items()}


def _unmeasured(job: Job, trial: int, on_fit: Callable[[], object]) -> dict[Cell, dict[str, Any]]:
    for _ in job.cells_by_fold[0]:
        on_fit()
    return {cell: {"status": "forecast"} for cell in job.cells_by_fold[0]}


def _labelled(table: pd.DataFrame, job: Job, trial: int) -> pd.DataFrame:
    """Add the columns that say which experiment and trial the rows belong to."""
    labels = {"experiment": job.id, "trial": trial, "d": job.source.d}
    labels["data_digest"] = job.source.digest
    for key, value in job.settings.items():
        if key in _PLAIN_SETTINGS or "." in key:
            listed = isinstance(value, list | dict)
            text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
            labels[key] = text if listed else value
    return pd.concat([table, pd.DataFrame(labels, index=table.index)], axis=1)


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "gpytorch", "numpy", "pandas")}
    return {"krbench": __version__, "python": platform.python_version(), **libraries}
