"""Skip what is stored, run the other trials, and store them."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

import pandas as pd
from tqdm import tqdm

from krbench._base import checks
from krbench._base.device import open_device
from krbench._base.errors import bad_value
from krbench._base.files import as_path, check_writable
from krbench._base.notes import Note, log, once, say
from krbench._results import store
from krbench._results.record import Record
from krbench._run.checking import refuse_a_fitted_model
from krbench._run.cost import Estimate
from krbench._run.experiment import Experiment
from krbench._run.forecasting import Forecasting
from krbench._run.job import Job
from krbench._run.measuring import Measuring
from krbench._run.resuming import Stored
from krbench._run.trial import run_trial
from krbench.data._base import Source

Folder = str | os.PathLike[str] | None
AnyJob = TypeVar("AnyJob", bound=Job)

_KINDS: dict[str, type[Job]] = {kind.verb: kind for kind in (Measuring, Forecasting)}
_LONG_FLOPS = 5e12
_IMPRECISE = Note(
    "Rounding may have left fewer than four right digits in the rows where `imprecise` is true. "
    "Use a larger ridge or a shorter lengthscale, scale the features, or remove repeated rows.",
    warning=True,
)


def run(
    experiments: Experiment | Iterable[Experiment],
    out: Folder = None,
    *,
    data_dir: Folder = None,
    device: str = "cpu",
    dry_run: bool = False,
    solver: str = "auto",
) -> pd.DataFrame:
    """Measure the risk curves: a row for each experiment, trial, n, ridge and ridge_decay.

    out: a folder that stores each finished trial. Trials and cells found there are reused.
    data_dir: where built-in data sets are kept; by default $KRBENCH_DATA, or "datasets".
    device: "cpu" or "cuda".
    dry_run: print the routes, memory and rough time, and return an empty table.
    solver: "direct", "iterative", or "auto", which iterates only where memory is short.
    """
    return store.table(run_records("", experiments, out, data_dir, device, dry_run, solver))


def forecast(
    experiments: Experiment | Iterable[Experiment],
    out: Folder = None,
    *,
    data_dir: Folder = None,
    device: str = "cpu",
    dry_run: bool = False,
    solver: str = "auto",
) -> pd.DataFrame:
    """Forecast the risk curves from `pilot` training rows, without fitting at those sizes.

    It takes the arguments of `run`. The sizes may go beyond memory, and beyond the data.
    """
    return store.table(run_records("forecast", experiments, out, data_dir, device, dry_run, solver))


@once()
def run_records(
    verb: str,
    experiments: Experiment | Iterable[Experiment],
    out: Folder,
    data_dir: Folder,
    device: str,
    dry_run: bool,
    solver: str,
) -> list[Record]:
    """Every job is checked before the first one starts."""
    dry_run = checks.flag("dry_run", dry_run)
    folder = None if out is None else as_path("out", out)
    jobs = open_jobs(_KINDS[verb], experiments, data_dir, device, solver)
    stored = [Stored(job, folder, checked=not dry_run) for job in jobs]
    plans = {each: _estimate(each) for each in stored if each.missing or dry_run}
    if plans and folder is not None and not dry_run:
        check_writable(folder)
    for each, plan in plans.items():
        if dry_run:
            print(plan.describe(len(each.missing)))
        if each.missing:
            plan.check_memory()

    records: list[Record] = []
    for each in stored:
        say(*each.job.notes)
        _announce(each, None if dry_run else plans.get(each))
        if not dry_run:
            records += _trials(each)
    if any(map(_is_imprecise, records)):
        say(_IMPRECISE)
    return records


def open_jobs(
    kind: type[AnyJob],
    experiments: Experiment | Iterable[Experiment],
    data_dir: Folder,
    device: str,
    solver: str = "auto",
) -> list[AnyJob]:
    listed = list(experiments) if isinstance(experiments, Iterable) else [experiments]
    if not listed or not all(isinstance(experiment, Experiment) for experiment in listed):
        raise bad_value("experiments", experiments, "give a kb.Experiment, or a list of them.")
    checks.choice("solver", solver, ("auto", "direct", "iterative"))
    opened_device = open_device(device)
    data_folder = as_path("data_dir", data_dir or os.environ.get("KRBENCH_DATA") or "datasets")
    sources: dict[int, Source] = {}
    jobs: dict[str, AnyJob] = {}
    for experiment in listed:
        if id(experiment.data) not in sources:
            sources[id(experiment.data)] = experiment.data._open(data_folder)
        job = kind(experiment, sources[id(experiment.data)], opened_device, solver)
        refuse_a_fitted_model(job)
        twin = jobs.setdefault(job.id, job)
        # Kernels that are ignored make twins by design.
        if twin is not job and job.estimator.uses_kernel and not experiment.data._kernel:
            log.warning(f"{job.id} is listed more than once, and runs once.")
        if experiment.trials > twin.experiment.trials:
            jobs[job.id] = job
    return list(jobs.values())


def _is_imprecise(record: Record) -> bool:
    return "imprecise" in record.rows.column_names and any(record.rows["imprecise"].to_pylist())


def _estimate(stored: Stored) -> Estimate:
    """Of the trial that has most to fit."""
    trial = min(stored.missing, key=lambda trial: len(stored.reused[trial].cells), default=0)
    return Estimate(stored.job, stored.job.among(stored.to_fit(trial)))


def _announce(stored: Stored, plan: Estimate | None) -> None:
    job, missing = stored.job, stored.missing
    if stored.whole:
        log.info(f"{job.id}: {len(stored.whole)} of {job.experiment.trials} trials are stored")
    if reused := sum(len(stored.reused[trial].cells) for trial in missing):
        cells = len(missing) * len(job.sets[0])
        log.info(f"{job.id}: reused {reused:,} of {cells:,} cells from stored runs")
    if plan and plan.flops * len(missing) > _LONG_FLOPS:
        log.info(f"{job.id}: this takes roughly {plan.duration(len(missing))}")


def _trials(stored: Stored) -> Iterator[Record]:
    job, resumed = stored.job, stored.resumed()
    fits = sum(len(cells) for trial in stored.missing for cells in job.among(stored.to_fit(trial)))
    # disable=None draws the bar on a terminal only, so that a cluster's logs stay readable.
    with tqdm(total=fits, desc=job.id, unit="fit", leave=False, delay=0.5, disable=None) as bar:
        for trial in range(job.experiment.trials):
            if (record := resumed.get(trial)) is None:
                record = run_trial(job, trial, stored.reused.pop(trial), bar)
                if stored.out is not None:
                    store.write(stored.out, record)
            say(*record.notes)
            yield record
