"""The launchers that go through submitit: Slurm, and its likeness on this machine."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import joblib
import submitit
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from omegaconf import OmegaConf
from submitit.core.utils import FailedJobError, UncompletedJobError
from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

from krbench._base.errors import KrbenchError, NoRoom, bad_value
from krbench._base.notes import log
from krbench._cli.job import Failure, JobSpec
from krbench._cli.launchers import KILLED, Launcher
from krbench._cli.worker import Answer, Task

_OUT_OF_TIME = "It ran out of time. Raise hydra.launcher.timeout_min, or run it again to go on."
_ENDED = re.compile(r"GONE|COMPLETED|CANCELLED|PREEMPTED|TIMEOUT|DEADLINE|OUT_OF_MEMORY|.*FAIL.*")
_POLL_SECONDS = 10
_DISK_LAG_SECONDS = 20  # a shared disk may show a result some time after its job has ended


@dataclass(frozen=True)
class _Resumable:
    task: Task

    def __call__(self) -> Answer:
        """When time is up, stop as Ctrl-C does.

        submitit would raise its error in whatever code runs then, where a model's fit would catch
        it, or be blamed for it.
        """
        time_up = getattr(signal, f"SIG{submitit.JobEnvironment.USR_SIG}")
        requeue: Any = signal.getsignal(time_up)

        def requeue_or_stop(*arguments: object) -> None:
            try:
                requeue(*arguments)
            except UncompletedJobError:
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a batch job may ignore it
        signal.signal(time_up, requeue_or_stop)
        try:
            return self.task()
        except KeyboardInterrupt:
            return Failure(self.task.job.overrides, _OUT_OF_TIME), ""

    def checkpoint(self) -> Any:
        """submitit queues this again after a pre-emption. The job then resumes from the store."""
        return submitit.helpers.DelayedSubmission(self)


class Local(Launcher):
    cluster = "local"

    def __init__(self, settings: Any, out: Path) -> None:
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
        submitit.Job._results_timeout_s = 0  # it would wait for each killed job in turn

    def submit(self, tasks: list[Task]) -> list[Any]:
        try:
            with self.executor.batch():
                jobs = [self.executor.submit(_Resumable(task)) for task in tasks]
        except FailedJobError as error:
            raise KrbenchError(f"Slurm refused the jobs: {str(error).strip()}") from None
        self.running.update(jobs)
        return jobs

    def answer(self, future: Any, job: JobSpec) -> Answer:
        self.running.remove(future)
        try:
            answer = future.results()[0]
        except UncompletedJobError:
            cause = _OUT_OF_TIME if future.state == "TIMEOUT" else KILLED
            cause += f" See job {future.job_id} ({future.state})."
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


class Slurm(Local):
    cluster, pause = "slurm", 1.0

    def __init__(self, settings: Any, out: Path) -> None:
        if not (shutil.which("sbatch") and shutil.which("srun")):
            remedy = "there is no sbatch here. Run this on a cluster, or use hydra/launcher=joblib."
            raise bad_value("hydra/launcher", "submitit_slurm", remedy)
        super().__init__(settings, out)
        self.at_once = settings.array_parallelism
        SlurmJob.watcher = _Queue()
        log.info(f"Waiting for Slurm. The logs go to {self.folder}")

    def share(self, jobs: int) -> None:
        return None

    def submit(self, tasks: list[Task]) -> list[Any]:
        """In as many arrays as the cluster needs, which divide `array_parallelism` among them."""
        size, jobs = _longest_array(), []
        for array in (tasks[start : start + size] for start in range(0, len(tasks), size)):
            part = max(1, self.at_once * len(array) // len(tasks))
            self.executor.update_parameters(slurm_array_parallelism=part)
            jobs += super().submit(array)
        return jobs


def _longest_array() -> int:
    try:
        config = subprocess.run(["scontrol", "show", "config"], capture_output=True).stdout
    except OSError:
        config = b""
    limits = re.findall(rb"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", config)
    return max(1, min(map(int, limits), default=1001))  # 0 means no arrays; 1,001 is the default


class _Queue(SlurmInfoWatcher):
    """The jobs' states from squeue. submitit asks sacct, which needs a cluster with accounting."""

    def __init__(self) -> None:
        super().__init__(delay_s=_POLL_SECONDS)
        self.ended: dict[str, float] = {}

    def _make_command(self) -> list[str]:
        which = ["--all", "--array", "--states=all", f"--user={os.getuid()}"]
        return ["squeue", *which, "--noheader", "--format=%i %T"]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        states = dict.fromkeys(self._info_dict, "GONE")  # Slurm soon forgets a job that has ended
        states |= re.findall(r"^(\S+) (\S+)$", os.fsdecode(string), re.MULTILINE)
        ended = (job for job, state in states.items() if _ENDED.fullmatch(state))
        self.ended = {job: self.ended.get(job, time.monotonic()) for job in ended}
        return {job: {"State": state} for job, state in states.items()}

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        if self.get_state(job_id, mode) in ("CANCELLED", "FAILED"):  # no result is on its way
            return True
        return job_id in self.ended and time.monotonic() > self.ended[job_id] + _DISK_LAG_SECONDS
