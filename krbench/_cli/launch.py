"""Run a sweep's jobs here or on workers. A job that fails never stops the others."""

from __future__ import annotations

import shlex
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from krbench._base.errors import NoRoom, Unavailable, bad_value
from krbench._base.files import check_writable
from krbench._base.notes import log, once
from krbench._cli.job import Failure, JobSpec, Result, build_experiment, failure, run_job
from krbench._cli.worker import Task

if TYPE_CHECKING:
    from krbench._cli.launchers import Launcher


def launch(jobs: list[JobSpec], config: Any, out: Path) -> list[Result]:
    """A result for each job, in order. `config` is as Hydra composed it, with its own settings."""
    settings = config.hydra.launcher
    name = settings._target_.rpartition(".")[2]
    dry_run = all(job.options["dry_run"] is not False for job in jobs)
    if not dry_run:
        check_writable(out)
    batch = _Batch(jobs, config)
    if dry_run or name == "BasicLauncher" or settings.get("n_jobs") == 1:
        batch.run_here()
    else:
        with closing(_launcher(name)(settings, out)) as launcher:
            batch.run_on(launcher)
    return [batch.results[number] for number in range(len(jobs))]


def _launcher(name: str) -> Callable[[Any, Path], Launcher]:
    """By the name of the class that Hydra's settings name."""
    if name == "JoblibLauncher":
        from krbench._cli.launchers import Joblib

        return Joblib
    if name not in ("LocalLauncher", "SlurmLauncher"):
        raise bad_value("hydra/launcher", name, "use joblib, submitit_local or submitit_slurm.")
    from krbench._cli.submitted import Local, Slurm

    return Local if name == "LocalLauncher" else Slurm


class _Batch:
    def __init__(self, jobs: list[JobSpec], config: Any) -> None:
        self.jobs, self.config = jobs, config
        self.results: dict[int, Result] = {}
        self.unavailable: dict[str, str] = {}  # why, by the settings of the data
        self.common = set.intersection(*(set(job.overrides) for job in jobs))

    @once()
    def run_here(self) -> None:
        for number, job in enumerate(self.jobs):
            if len(self.jobs) > 1:
                log.info(f"[{number + 1}/{len(self.jobs)}] {self._label(number)}")
            self._keep(number, self._known_failure(job) or run_job(job))

    def run_on(self, launcher: Launcher) -> None:
        for number, job in enumerate(self.jobs):
            try:
                build_experiment(job)  # so that a bad value does not wait in a queue
            except Exception as error:
                self.results[number] = failure(job, error)
        numbers = [number for number in range(len(self.jobs)) if number not in self.results]
        if numbers and self._together(launcher, numbers):
            for number in numbers:
                if isinstance(result := self.results[number], Failure) and result.kind is NoRoom:
                    log.info(f"Trying again, alone: {shlex.join(result.overrides)}")
                    launcher.release()
                    self._together(launcher, [number])

    def _together(self, launcher: Launcher, numbers: list[int]) -> bool:
        """Run these jobs, and say whether they had to share this machine's memory."""
        share = launcher.share(len(numbers))
        tasks = [Task(number, self.jobs[number], share, self.config) for number in numbers]
        workers = share.workers if share else len(tasks)
        for task, result, printed in self._as_they_end(launcher, tasks, workers):
            self._keep(task.number, result)
            count = f"[{len(self.results)}/{len(self.jobs)}]"
            log.info(f"{count} {self._label(task.number)}\n{printed}".rstrip())
        return share is not None and workers > 1

    def _label(self, number: int) -> str:
        """The overrides that tell this job from the others."""
        return shlex.join(word for word in self.jobs[number].overrides if word not in self.common)

    def _as_they_end(
        self, launcher: Launcher, tasks: list[Task], workers: int
    ) -> Iterator[tuple[Task, Result, str]]:
        waiting = deque(tasks)
        running: dict[Any, Task] = {}
        while waiting or running:
            starting: list[Task] = []
            while waiting and len(running) + len(starting) < workers:
                if known := self._known_failure((task := waiting.popleft()).job):
                    yield task, known, ""
                else:
                    starting.append(task)
            running |= zip(launcher.submit(starting) if starting else [], starting, strict=True)
            time.sleep(launcher.pause)
            for future in [future for future in running if future.done()]:
                task = running.pop(future)
                yield task, *launcher.answer(future, task.job)

    def _keep(self, number: int, result: Result) -> None:
        self.results[number], data = result, repr(self.jobs[number].settings["data"])
        if isinstance(result, Failure) and result.kind is Unavailable:
            if data not in self.unavailable and len(self.jobs) > 1:
                log.warning(f"Going on without this data. {result.cause}")
            self.unavailable[data] = result.cause

    def _known_failure(self, job: JobSpec) -> Failure | None:
        """A download that failed is not tried again by every job that needs it."""
        cause = self.unavailable.get(repr(job.settings["data"]))
        return Failure(job.overrides, cause, Unavailable) if cause else None
