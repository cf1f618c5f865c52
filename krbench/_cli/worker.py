"""What a launcher's worker does, and the mailbox through which it gets a job and answers.

A launcher that loses one worker raises and returns nothing, not even what the others finished.
The mailbox can be read however the launch ends.
"""

import io
import os
import pickle
import threading
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig
from tqdm import tqdm

from krbench._base import memory
from krbench._base.files import write_whole
from krbench._cli.job import Job, Result, run_job


@dataclass(frozen=True)
class Mailbox:
    """For each job's number: the "job", then "started", what it "printed" and its "result"."""

    folder: Path  # private to one command

    def put(self, kind: str, number: int, content: object) -> None:
        write_whole(self.file(kind, number), pickle.dumps(content), "out")

    def get(self, kind: str, number: int) -> Any:
        file = self.file(kind, number)
        return pickle.loads(file.read_bytes()) if file.exists() else None

    def take_all(self, kind: str) -> Iterator[tuple[int, Any]]:
        """Each job's number and content, which then leaves the mailbox."""
        for file in sorted(self.folder.glob(f"*.{kind}.pkl")):
            taken = file.replace(self.folder / "taken.pkl")
            yield int(file.name.split(".")[0]), pickle.loads(taken.read_bytes())

    def file(self, kind: str, number: int) -> Path:
        return self.folder / f"{number}.{kind}.pkl"


@dataclass(frozen=True)
class Share:
    """One worker's part of this machine, when that many workers divide it."""

    workers: int
    threads: int
    memory: int  # bytes


def work(mailbox: Mailbox, share: Share | None, config: DictConfig) -> None:
    """Run job number `config.job`. On Slurm `share` is None, as the allocation sets the limits."""
    mailbox.put("started", config.job, True)
    job: Job = mailbox.get("job", config.job)
    # joblib keeps its workers from one launch to the next.
    os.chdir(job.import_dirs[0])
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    # Several workers' progress bars would overwrite each other, so the command prints for them.
    with redirect_stderr(io.StringIO()) as printed:
        result = _run_within(job, share)
    mailbox.put("printed", config.job, printed.getvalue())
    mailbox.put("result", config.job, result)


def _run_within(job: Job, share: Share | None) -> Result:
    import torch
    from threadpoolctl import threadpool_limits

    import krbench._run.runner  # noqa: F401  (loads the libraries whose threads are limited)

    if share is None:
        threads = min(int(os.environ["SLURM_CPUS_ON_NODE"]), torch.get_num_threads())
    else:
        threads = share.threads
        memory.share = share.memory  # or else each worker would count on the whole machine
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        return run_job(job)
