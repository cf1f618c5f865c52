"""Skip what is stored, run the other trials, and store them."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from krbench._base import checks
from krbench._base.device import open_device
from krbench._base.errors import bad_value
from krbench._base.files import as_path, check_writable
from krbench._base.notes import log, once, say
from krbench._results import store
from krbench._results.record import Record
from krbench._run.cost import Estimate
from krbench._run.experiment import Experiment
from krbench._run.forecasting import Forecasting
from krbench._run.job import Job
from krbench._run.measuring import Measuring
from krbench._run.trial import run_trial
from krbench.data._base import Source

Folder = str | os.PathLike[str] | None

_KINDS: dict[str, type[Job]] = {kind.verb: kind for kind in (Measuring, Forecasting)}
_LONG_FLOPS = 5e12


def run(
    experiments: Experiment | Iterable[Experiment],
    out: Folder = None,
    *,
    data_dir: Folder = None,
    device: str = "cpu",
    dry_run: bool = False,
) -> pd.DataFrame:
    """Measure the risk curves: a row for each experiment, trial, n, ridge and ridge_decay.

    out: a folder that stores each finished trial. Trials found there are not run again.
    data_dir: where built-in data sets are kept; by default $KRBENCH_DATA, or "datasets".
    device: "cpu" or "cuda".
    dry_run: print the routes, memory and rough time, and return an empty table.
    """
    return store.table(run_records("", experiments, out, data_dir, device, dry_run))


def forecast(
    experiments: Experiment | Iterable[Experiment],
    out: Folder = None,
    *,
    data_dir: Folder = None,
    device: str = "cpu",
    dry_run: bool = False,
) -> pd.DataFrame:
    """Forecast the risk curves from `pilot` training rows, without fitting at those sizes.

    It takes the arguments of `run`. The sizes may go beyond memory, and beyond the data.
    """
    return store.table(run_records("forecast", experiments, out, data_dir, device, dry_run))


@once()
def run_records(
    verb: str,
    experiments: Experiment | Iterable[Experiment],
    out: Folder,
    data_dir: Folder,
    device: str,
    dry_run: bool,
) -> list[Record]:
    """Every job is checked before the first one starts."""
    dry_run = checks.flag("dry_run", dry_run)
    folder = None if out is None else as_path("out", out)
    jobs = _jobs(_KINDS[verb], experiments, data_dir, device)
    stored = {job.id: _stored_trials(job, folder) for job in jobs}
    missing = {job.id: job.experiment.trials - len(stored[job.id]) for job in jobs}
    plans = {job.id: Estimate(job) for job in jobs if missing[job.id] or dry_run}
    if plans and folder is not None and not dry_run:
        check_writable(folder)
    for job in jobs:
        if dry_run:
            print(plans[job.id].describe(missing[job.id]))
        if missing[job.id]:
            plans[job.id].check_memory()

    records = []
    for job in jobs:
        say(*job.notes)
        if dry_run:
            continue
        if stored[job.id]:
            log.info(
                f"{job.id}: {len(stored[job.id])} of {job.experiment.trials} trials are stored"
            )
        if missing[job.id] and plans[job.id].flops * missing[job.id] > _LONG_FLOPS:
            log.info(f"{job.id}: this takes roughly {plans[job.id].duration(missing[job.id])}")
        for record in _trials(job, stored[job.id], folder):
            say(*record.notes)
            records.append(record)
    return records


def _jobs(
    kind: type[Job], experiments: Experiment | Iterable[Experiment], data_dir: Folder, device: str
) -> list[Job]:
    listed = list(experiments) if isinstance(experiments, Iterable) else [experiments]
    if not listed or not all(isinstance(experiment, Experiment) for experiment in listed):
        raise bad_value("experiments", experiments, "give a kb.Experiment, or a list of them.")
    opened_device = open_device(device)
    data_folder = as_path("data_dir", data_dir or os.environ.get("KRBENCH_DATA") or "datasets")
    sources: dict[int, Source] = {}
    jobs: dict[str, Job] = {}
    for experiment in sorted(listed, key=lambda experiment: -experiment.trials):
        if id(experiment.data) not in sources:
            sources[id(experiment.data)] = experiment.data._open(data_folder)
        job = kind(experiment, sources[id(experiment.data)], opened_device)
        if jobs.setdefault(job.id, job) is not job:
            log.warning(f"{job.id} is listed more than once, and runs once.")
    return list(jobs.values())


def _stored_trials(job: Job, folder: Path | None) -> dict[int, Record]:
    if folder is None:
        return {}
    found = (store.read_trial(folder, job.id, trial) for trial in range(job.experiment.trials))
    return {record.trial: record for record in found if record is not None}


def _trials(job: Job, stored: dict[int, Record], folder: Path | None) -> Iterable[Record]:
    fits = (job.experiment.trials - len(stored)) * sum(map(len, job.folds))
    # disable=None draws the bar on a terminal only, so that a cluster's logs stay readable.
    with tqdm(total=fits, desc=job.id, unit="fit", leave=False, delay=0.5, disable=None) as bar:
        for trial in range(job.experiment.trials):
            record = stored.get(trial)
            if record is None:
                record = run_trial(job, trial, bar.update)
                if folder is not None:
                    store.write(folder, record)
            yield record
