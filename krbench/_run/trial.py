"""One trial of one job, as a record."""

import platform
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd
from tqdm import tqdm

from krbench import __version__, data
from krbench._base.notes import Note
from krbench._results.columns import COMPONENTS, PROTOCOL
from krbench._results.frames import to_arrow
from krbench._results.identity import REVISION
from krbench._results.merging import as_cell
from krbench._results.record import Record
from krbench._run.job import Job
from krbench._solvers.problem import Cell

_PLAIN_SETTINGS = (*COMPONENTS, *PROTOCOL, "seed", "decomposition")
_LIBRARIES = ("torch", "gpytorch", "numpy", "scipy", "scikit-learn", "pandas")


@dataclass
class Reused:
    """The cells of one trial that need no fit."""

    cells: dict[Cell, dict[str, Any]] = field(default_factory=dict)
    notes: dict[Note, list[Cell]] = field(default_factory=lambda: defaultdict(list))


def run_trial(job: Job, trial: int, reused: Reused, bar: tqdm) -> Record:
    start, source, noted = time.perf_counter(), job.source, reused.notes
    estimator = job.binding(trial).estimator
    found = [job.findings(trial, job.among(set(job.sets[0]) - set(reused.cells)), noted, bar)]
    found += [replace(e, estimator=estimator).of_trial(job.context(trial)) for e in job.extras]
    rows = [{**vars(point), "lam": point.lam, **dict.fromkeys(job.empty)} for point in job.points]
    for row, point in zip(rows, job.points, strict=True):
        for cells in (reused.cells, *(findings.cells for findings in found)):
            row |= {name: as_cell(value) for name, value in cells.get(point.cell, {}).items()}
    table = _labelled(pd.DataFrame(rows, dtype=object), job, trial)
    spectra = [_labelled(each.spectra, job, trial) for each in found if each.spectra is not None]
    given = job.experiment.data
    typeable = given.name in data._REGISTRY and given._typeable and job.estimator._typeable
    typeable &= all(isinstance(extra, str) for extra in job.experiment.extras)
    return Record(
        experiment=job.id,
        trial=trial,
        rows=to_arrow(table),
        settings=job.settings,
        data_digest=source.digest,
        data_rows=None if source.pool is None else source.pool + (source.test_pool or 0),
        units=source.units,
        verb=job.verb if typeable and job.kernel.spec._built_in else None,
        seconds=time.perf_counter() - start,
        versions={**_versions(), "device": str(job.kernel.device)},
        notes=(*job.notes, *noted, *(note for findings in found for note in findings.notes)),
        noted_cells={note.text: sorted(map(list, set(cells))) for note, cells in noted.items()},
        about=dict(source.about),
        worked_out=job.binding(trial).worked_out,
        revision=REVISION,
        finished=time.time(),
        trials=job.experiment.trials,
        statuses=dict(Counter(table["status"])),
        spectra=to_arrow(spectra[0]) if spectra else None,
    )


def _labelled(table: pd.DataFrame, job: Job, trial: int) -> pd.DataFrame:
    """Add the columns that say which experiment and trial the rows belong to."""
    labels = {"experiment": job.id, "trial": trial, "d": job.source.d}
    labels["data_digest"] = job.source.digest
    binding = job.binding(trial)
    labels["automatic"] = as_cell(binding.automatic)
    for key, value in (job.settings | binding.worked_out).items():
        if key in _PLAIN_SETTINGS or "." in key:
            labels[key] = as_cell(value)
    table = table.drop(columns=list(labels), errors="ignore")  # a reused row has another run's
    return pd.concat([table, pd.DataFrame(labels, index=table.index)], axis=1)


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"krbench": __version__, "python": platform.python_version(), **libraries}
