"""Where workers run: what a launcher does, and joblib's. Hydra supplies only their settings."""

import os
import threading
from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from omegaconf import OmegaConf

from krbench._base.errors import NoRoom, bad_value
from krbench._base.memory import available_bytes
from krbench._base.notes import log
from krbench._cli.job import Failure, JobSpec
from krbench._cli.worker import Answer, Share, Task

_LEAST_SHARE = 10**9  # bytes; a worker's libraries alone take about half of this
KILLED = "Its worker was killed before it finished, perhaps for lack of memory."


class Launcher(ABC):
    pause = 0.02  # seconds between two looks at the running jobs
    most_workers: int

    def share(self, jobs: int) -> Share | None:
        """How workers divide this machine; None where they run elsewhere."""
        import torch

        cores, memory = min(torch.get_num_threads(), joblib.cpu_count()), available_bytes()
        workers = min(self.most_workers, jobs, max(2, memory // _LEAST_SHARE))
        return Share(workers, max(1, cores // workers), memory // workers)

    @abstractmethod
    def submit(self, tasks: list[Task]) -> list[Any]:
        """A future for each task."""

    @abstractmethod
    def answer(self, future: Any, job: JobSpec) -> Answer:
        """Of a future that is done."""

    def release(self) -> None:  # noqa: B027
        """End the idle workers, which hold memory, a GPU's included."""

    @abstractmethod
    def close(self) -> None:
        """End whatever still runs."""


class Joblib(Launcher):
    """Each worker has a pool of its own, because a worker that dies breaks its whole pool."""

    def __init__(self, settings: Any, out: Path) -> None:
        if settings.n_jobs == 0:
            raise bad_value("hydra.launcher.n_jobs", 0, "give a count, or -1 for every core.")
        defaults = OmegaConf.structured(OmegaConf.get_type(settings))
        for key in sorted(settings.keys() - {"n_jobs", "timeout"}):
            if settings[key] != defaults[key]:
                log.warning(f"hydra.launcher.{key} has no effect: each job is sent on its own.")
        self.most_workers = joblib.effective_n_jobs(settings.n_jobs)
        self.timeout = settings.timeout
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Any, ProcessPoolExecutor] = {}

    def submit(self, tasks: list[Task]) -> list[Any]:
        pools = [self.idle.pop() if self.idle else ProcessPoolExecutor(1) for _ in tasks]
        futures = [
            pool.submit(_within, self.timeout, task)
            for pool, task in zip(pools, tasks, strict=True)
        ]
        self.busy |= zip(futures, pools, strict=True)
        return futures

    def answer(self, future: Any, job: JobSpec) -> Answer:
        pool = self.busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            return Failure(job.overrides, KILLED, NoRoom), ""
        self.idle.append(pool)
        return future.result()

    def release(self) -> None:
        while self.idle:
            self.idle.pop().shutdown(kill_workers=True)

    def close(self) -> None:
        self.idle += self.busy.values()
        self.release()


def _within(seconds: Any, task: Task) -> Answer:
    """The worker's process ends if the task takes longer."""
    timer = threading.Timer(seconds, os._exit, [1])
    timer.start()
    try:
        return task()
    finally:
        timer.cancel()
