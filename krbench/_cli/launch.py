"""Run a sweep's jobs in this process, or through Hydra's joblib and submitit launchers."""

import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import joblib
import psutil
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import check_writable
from krbench._base.memory import available_bytes
from krbench._base.notes import log
from krbench._cli.compose import compose, config_loader
from krbench._cli.expand import Sweep
from krbench._cli.job import Failure, Job, Result, build_experiment, failure, run_job
from krbench._cli.overrides import quote
from krbench._cli.worker import Mailbox, Share, work

_LEAST_SHARE = 10**9  # bytes; a worker's libraries alone take about half of this
_KILLED = "Its worker was killed before it finished, perhaps for lack of memory."
_TIMED_OUT = "It ran out of time. Raise hydra.launcher.timeout_min, or run it again to go on."


def launch(sweep: Sweep, out: Path) -> list[Result]:
    """A result for each job, in order. Needs a Hydra session."""
    settings = compose(sweep.launcher_overrides, sweep.config_dir).hydra.launcher
    name = settings._target_.rpartition(".")[2]
    dry_run = all(job.options["dry_run"] is not False for job in sweep.jobs)
    if not dry_run:
        check_writable(out)
    if dry_run or name == "BasicLauncher" or settings.get("n_jobs") == 1:
        return list(_run_here(sweep.jobs))
    if name not in _KINDS:
        raise bad_value("hydra/launcher", name, "use joblib, submitit_local or submitit_slurm.")
    # Below `out`, because a cluster's nodes must reach it.
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("launch-%Y%m%d-%H%M%S-"), dir=out))
    results: list[Result] = []
    try:
        results = _KINDS[name](sweep, folder.absolute()).results()
        return results
    finally:
        _tidy(folder, keep_logs=any(isinstance(result, Failure) for result in results))


def _run_here(jobs: list[Job]) -> Iterator[Result]:
    for count, (job, label) in enumerate(zip(jobs, _labels(jobs), strict=True), 1):
        if len(jobs) > 1:
            log.info(f"[{count}/{len(jobs)}] {label}")
        yield run_job(job)


def _labels(jobs: list[Job]) -> list[str]:
    """The overrides that tell the jobs apart."""
    common = set.intersection(*(set(job.overrides) for job in jobs))
    return [shlex.join(word for word in job.overrides if word not in common) for job in jobs]


def _tidy(folder: Path, *, keep_logs: bool) -> None:
    if keep_logs and any(folder.rglob("*.err")):
        for file in folder.rglob("*.pkl"):
            file.unlink(missing_ok=True)
        log.info(f"The jobs' logs are in {folder}")
    else:
        shutil.rmtree(folder, ignore_errors=True)


class _Launch(ABC):
    """Jobs sent to workers. A subclass waits for them in its launcher's way."""

    def __init__(self, sweep: Sweep, folder: Path) -> None:
        self.sweep, self.mailbox = sweep, Mailbox(folder)
        overrides = [*sweep.launcher_overrides, f"hydra.sweep.dir={quote(str(folder))}"]
        self.config = compose(overrides, sweep.config_dir)
        self.settings = self.config.hydra.launcher
        if "submitit_folder" in self.settings:
            self.settings.submitit_folder = "${hydra.sweep.dir}/%j"
        self.done: dict[int, Result] = {}

    def results(self) -> list[Result]:
        for number, job in enumerate(self.sweep.jobs):
            try:
                build_experiment(job)  # so that a bad value does not wait in a queue
            except Exception as error:
                self.done[number] = failure(job, error)
            self.mailbox.put("job", number, job)
        numbers = range(len(self.sweep.jobs))
        if batch := [number for number in numbers if number not in self.done]:
            with self._progress():
                self.run(batch)
        return [self.done[number] for number in numbers]

    @abstractmethod
    def run(self, batch: list[int]) -> None:
        """Put a result for each of these jobs in `done`."""

    def send(self, batch: list[int], share: Share | None) -> None:
        """Hand the jobs to Hydra's launcher, and wait until it returns or raises."""
        context = HydraContext(config_loader(), Callbacks(self.config))
        task = partial(work, self.mailbox, share)
        launcher = Plugins.instance().instantiate_launcher(context, task, self.config)
        recipe = [word for word in self.sweep.launcher_overrides if word.startswith("experiment=")]
        for returned in launcher.launch([[*recipe, f"+job={number}"] for number in batch], 0):
            # A worker that could not answer, as on a full disk, loses only its own job.
            if isinstance(error := returned._return_value, Exception):
                number = returned.cfg.job  # type: ignore[union-attr]
                self.done[number] = failure(self.sweep.jobs[number], error)

    def collect(self, number: int, lost: str = _KILLED) -> None:
        result = self.mailbox.get("result", number)
        overrides = self.sweep.jobs[number].overrides
        if result is None:
            result = self.done.get(number, Failure(overrides, lost))
        elif isinstance(result, Failure) and "Job not requeued" in result.cause:
            result = Failure(overrides, _TIMED_OUT)  # submitit raises this inside the job
        self.done[number] = result

    @contextmanager
    def _progress(self) -> Iterator[None]:
        """Name each job as it ends, and print what its worker printed."""
        stop, labels = threading.Event(), _labels(self.sweep.jobs)

        def show() -> None:
            ended, last_look = set(self.done), False
            while not last_look:
                last_look = stop.wait(0.5)
                for number, printed in self.mailbox.take_all("printed"):
                    ended.add(number)
                    log.info(f"[{len(ended)}/{len(labels)}] {labels[number]}\n{printed}".rstrip())

        thread = threading.Thread(target=show, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


class _OneMachine(_Launch):
    """Workers split the cores and the memory. A job that its share may have failed runs alone."""

    @abstractmethod
    def most_workers(self) -> int: ...

    @abstractmethod
    def run_together(self, batch: list[int], share: Share) -> None:
        """Return when no worker is left running, whether or not each has answered."""

    def run(self, batch: list[int]) -> None:
        import torch

        cores = min(torch.get_num_threads(), joblib.cpu_count())
        memory = available_bytes()
        workers = min(self.most_workers(), len(batch), max(2, memory // _LEAST_SHARE))
        self.run_together(batch, Share(workers, max(1, cores // workers), memory // workers))
        # A worker's death can stop the launcher before it reaches the other jobs.
        begun = [number for number in batch if self.mailbox.get("started", number)] or batch
        for number in begun:
            self.collect(number)
        if rest := [number for number in batch if number not in begun]:
            self.run(rest)
        for number in begun if workers > 1 else []:
            result = self.done[number]
            if isinstance(result, Failure) and "memory" in result.cause.lower():
                log.info(f"Trying again, alone: {shlex.join(result.overrides)}")
                del self.done[number]
                self.mailbox.file("result", number).unlink(missing_ok=True)
                self.run([number])


class _Joblib(_OneMachine):
    def most_workers(self) -> int:
        if self.settings.n_jobs == 0:
            raise bad_value("hydra.launcher.n_jobs", 0, "give a count, or -1 for every core.")
        return joblib.effective_n_jobs(self.settings.n_jobs)

    def run_together(self, batch: list[int], share: Share) -> None:
        given = self.settings.n_jobs
        # At least two, because given one, joblib would run the job in this process.
        self.settings.n_jobs = max(2, share.workers)
        self.settings.batch_size = "1"
        try:
            with suppress(BrokenExecutor):
                self.send(batch, share)
        finally:
            self.settings.n_jobs = given


class _SubmititLocal(_OneMachine):
    def most_workers(self) -> int:
        return max(1, joblib.cpu_count() // (self.settings.cpus_per_task or 1))

    def run_together(self, batch: list[int], share: Share) -> None:
        from submitit.core.utils import FailedJobError, UncompletedJobError

        def send_one(number: int) -> None:
            # Workers inherit the mask, so Ctrl-C reaches this process alone, which ends them.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            with suppress(FailedJobError, UncompletedJobError):
                self.send([number], share)

        # This launcher starts all that it is given at once, so it gets one job at a time.
        earlier = set(psutil.Process().children(recursive=True))
        try:
            with ThreadPool(share.workers) as pool:
                pool.map(send_one, batch, chunksize=1)
        except KeyboardInterrupt:
            for process in set(psutil.Process().children(recursive=True)) - earlier:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            raise


class _Slurm(_Launch):
    def run(self, batch: list[int]) -> None:
        from submitit.core.utils import FailedJobError, UncompletedJobError

        if not (shutil.which("sbatch") and shutil.which("srun")):
            remedy = "there is no sbatch here. Run this on a cluster, or use hydra/launcher=joblib."
            raise bad_value("hydra/launcher", "submitit_slurm", remedy)
        log.info(f"Waiting for Slurm. The logs go to {self.mailbox.folder}")
        try:
            try:
                self.send(batch, None)
            except (FailedJobError, UncompletedJobError) as error:
                if not self._submitted():
                    raise KrbenchError(f"Slurm refused the jobs: {str(error).strip()}") from None
            for number, job in zip(batch, self._submitted(), strict=True):
                job.wait()  # the launcher stops waiting at the first job that is lost
                lost = f"Slurm ended job {job.job_id} before it finished ({job.state})."
                self.collect(number, lost)
        except KeyboardInterrupt:
            if arrays := {job.job_id.split("_")[0] for job in self._submitted()}:
                subprocess.run(["scancel", *arrays], check=False)
            raise

    def _submitted(self) -> list[Any]:
        """The launcher keeps its jobs to itself, but each has a folder named by its id."""
        from submitit import SlurmJob

        folder = self.mailbox.folder
        ids = [file.parent.name for file in folder.glob("*/*_submitted.pkl")]
        ids.sort(key=lambda each: [int(part) for part in each.split("_")])
        return [SlurmJob(folder / "%j", each) for each in ids]


_KINDS: dict[str, type[_Launch]] = {
    "JoblibLauncher": _Joblib,
    "LocalLauncher": _SubmititLocal,
    "SlurmLauncher": _Slurm,
}
