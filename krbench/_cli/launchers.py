"""Where workers run. Hydra supplies each launcher's settings; loky and submitit do the work."""

import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from concurrent.futures import BrokenExecutor
from dataclasses import fields
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from omegaconf import OmegaConf

from krbench._base.errors import KrbenchError, NoRoom, bad_value
from krbench._base.memory import available_bytes
from krbench._base.notes import log
from krbench._cli.job import Failure, Job
from krbench._cli.worker import Answer, Share, Task

_LEAST_SHARE = 10**9  # bytes; a worker's libraries alone take about half of this
_KILLED = "Its worker was killed before it finished, perhaps for lack of memory."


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
    def answer(self, future: Any, job: Job) -> Answer:
        """Of a future that is done."""

    @abstractmethod
    def close(self) -> None:
        """End whatever still runs."""


class _Joblib(Launcher):
    """Each worker has a pool of its own, because a worker that dies breaks its whole pool."""

    def __init__(self, settings: Any, out: Path) -> None:
        if settings.n_jobs == 0:
            raise bad_value("hydra.launcher.n_jobs", 0, "give a count, or -1 for every core.")
        self.most_workers = joblib.effective_n_jobs(settings.n_jobs)
        self.timeout = settings.timeout
        self.idle: list[ProcessPoolExecutor] = []
        self.busy: dict[Any, ProcessPoolExecutor] = {}

    def submit(self, tasks: list[Task]) -> list[Any]:
        pools = [self.idle.pop() if self.idle else ProcessPoolExecutor(1) for _ in tasks]
        futures = [pool.submit(task, self.timeout) for pool, task in zip(pools, tasks, strict=True)]
        self.busy |= zip(futures, pools, strict=True)
        return futures

    def answer(self, future: Any, job: Job) -> Answer:
        pool = self.busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            return Failure(job.overrides, _KILLED, NoRoom), ""
        self.idle.append(pool)
        return future.result()

    def close(self) -> None:
        for pool in [*self.idle, *self.busy.values()]:
            pool.shutdown(kill_workers=True)


class _Submitit(Launcher):
    cluster = "local"

    def __init__(self, settings: Any, out: Path) -> None:
        import submitit
        from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

        # Below `out`, because a cluster's nodes must reach it.
        self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("launch-%Y%m%d-%H%M%S-"), dir=out))
        self.most_workers = max(1, joblib.cpu_count() // (settings.cpus_per_task or 1))
        self.running: set[Any] = set()
        self.failed = False
        settings.submitit_folder = ""
        given: Any = OmegaConf.to_container(settings, resolve=True)
        del given["_target_"], given["submitit_folder"]
        general = {field.name for field in fields(BaseQueueConf)}
        given = {key if key in general else f"{self.cluster}_{key}": given[key] for key in given}
        retries = {key: given.pop(key) for key in given.keys() & {"slurm_max_num_timeout"}}
        self.executor = submitit.AutoExecutor(self.folder / "%j", self.cluster, **retries)
        self.executor.update_parameters(**given)

    def submit(self, tasks: list[Task]) -> list[Any]:
        from submitit.core.utils import FailedJobError, UncompletedJobError

        try:
            with self.executor.batch():
                # submitit raises UncompletedJobError inside a job whose time is up.
                jobs = [self.executor.submit(task, None, UncompletedJobError) for task in tasks]
        except FailedJobError as error:
            raise KrbenchError(f"Slurm refused the jobs: {str(error).strip()}") from None
        self.running.update(jobs)
        return jobs

    def answer(self, future: Any, job: Job) -> Answer:
        from submitit.core.utils import UncompletedJobError

        self.running.remove(future)
        try:
            answer = future.results()[0]
        except UncompletedJobError:
            cause = f"{_KILLED} See job {future.job_id} ({future.state})."
            answer = Failure(job.overrides, cause, NoRoom), ""
        self.failed |= isinstance(answer[0], Failure)
        return answer

    def close(self) -> None:
        for job in self.running:
            job.cancel(check=False)
        if self.failed:
            for file in self.folder.rglob("*.pkl"):
                file.unlink(missing_ok=True)
            log.info(f"The jobs' logs are in {self.folder}")
        else:
            shutil.rmtree(self.folder, ignore_errors=True)


class _Slurm(_Submitit):
    cluster, pause = "slurm", 1.0

    def __init__(self, settings: Any, out: Path) -> None:
        if not (shutil.which("sbatch") and shutil.which("srun")):
            remedy = "there is no sbatch here. Run this on a cluster, or use hydra/launcher=joblib."
            raise bad_value("hydra/launcher", "submitit_slurm", remedy)
        super().__init__(settings, out)
        log.info(f"Waiting for Slurm. The logs go to {self.folder}")

    def share(self, jobs: int) -> None:
        return None


# By the name of the class that Hydra's settings name.
LAUNCHERS: dict[str, type[_Joblib | _Submitit]] = {
    "JoblibLauncher": _Joblib,
    "LocalLauncher": _Submitit,
    "SlurmLauncher": _Slurm,
}
