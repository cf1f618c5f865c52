"""What a launcher's worker does with one job."""

import io
import os
import threading
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Any

from hydra.core.utils import JobReturn, JobStatus, env_override
from hydra.utils import instantiate
from tqdm import tqdm

from krbench._base import memory
from krbench._cli.job import JobSpec, Result, run_job

Answer = tuple[Result, str]  # and what the job printed


@dataclass(frozen=True)
class Share:
    """One worker's part of this machine, when that many workers divide it."""

    workers: int
    threads: int
    memory: int  # bytes


@dataclass(frozen=True)
class Task:
    number: int
    job: JobSpec
    share: Share | None  # None on Slurm, where the allocation sets the limits
    config: Any  # for Hydra's `env_set` and `callbacks`

    def __call__(self) -> Answer:
        tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
        callbacks = [instantiate(each) for each in self.config.hydra.callbacks.values()]
        # Several workers' progress bars would overwrite each other, so the command prints for them.
        with env_override(self.config.hydra.job.env_set), redirect_stderr(io.StringIO()) as printed:
            for callback in callbacks:
                callback.on_job_start(config=self.config, task_function=run_job)
            result = self._run_within_share()
        returned = JobReturn(self.job.overrides, self.config, status=JobStatus.COMPLETED)
        for callback in reversed(callbacks):
            callback.on_job_end(config=self.config, job_return=returned)
        return result, printed.getvalue()

    def _run_within_share(self) -> Result:
        import torch
        from threadpoolctl import threadpool_limits

        import krbench._run.runner  # noqa: F401  (loads the libraries whose threads are limited)

        if self.share is None:
            threads = min(int(os.environ["SLURM_CPUS_ON_NODE"]), torch.get_num_threads())
        else:
            threads = self.share.threads
            memory.share = self.share.memory  # or else each would count on the whole machine
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            return run_job(self.job)
