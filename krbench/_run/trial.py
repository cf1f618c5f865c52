"""One trial of one job, as a record."""

import json
import platform
import time
from collections.abc import Callable
from functools import cache
from importlib.metadata import version

import pandas as pd

from krbench import __version__, data, estimators
from krbench._results.columns import COMPONENTS, PROTOCOL
from krbench._results.record import Record
from krbench._run.job import Job

_PLAIN_SETTINGS = (*COMPONENTS, *PROTOCOL, "seed", "decomposition")


def run_trial(job: Job, trial: int, on_fit: Callable[[], object]) -> Record:
    start, source = time.perf_counter(), job.source
    found = [job.findings(trial, on_fit)]
    found += [extra.of_trial(job.context(trial)) for extra in job.extras]
    rows = [{**vars(point), "lam": point.lam, **dict.fromkeys(job.empty)} for point in job.points]
    for row, point in zip(rows, job.points, strict=True):
        for findings in found:
            row |= findings.cells.get(point.cell, {})
    spectra = [_labelled(each.spectra, job, trial) for each in found if each.spectra is not None]
    # No command can name a user's Python objects.
    bundled = {*data._REGISTRY.values(), *estimators._REGISTRY.values()}
    typeable = {type(job.experiment.data), type(job.estimator)} <= bundled
    return Record(
        experiment=job.id,
        trial=trial,
        rows=_labelled(pd.DataFrame(rows), job, trial),
        settings=job.settings,
        data_digest=source.digest,
        data_rows=None if source.pool is None else source.pool + (source.test_pool or 0),
        units=source.units,
        verb=job.verb if typeable and job.kernel.spec._built_in else None,
        seconds=time.perf_counter() - start,
        versions={**_versions(), "device": str(job.kernel.device)},
        notes=(*job.notes, *(note for findings in found for note in findings.notes)),
        spectra=spectra[0] if spectra else None,
    )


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
