"""Parallel runs give the serial table, and survive their workers."""

import os
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
import submitit
import torch

from krbench import KrbenchError
from krbench._cli import launchers
from krbench._cli.sweep import run_overrides
from krbench._results.store import table


@pytest.fixture
def sweep(tiny, trapped_kernel):
    def run(*words):
        return run_overrides([*tiny, "kernel=trapped", *words], config_dir=Path("mine"))

    return run


@pytest.fixture
def with_joblib():
    return ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


def assert_serial_table(outcome, sweep, traps):
    Path("set").unlink(missing_ok=True)
    serial = sweep(f"kernel.trap={traps}", "out=serial")
    assert len(serial.records) == 2 * len(traps.split(","))
    pd.testing.assert_frame_equal(table(outcome.records), table(serial.records), rtol=1e-9)


def test_joblib_workers_share_the_machine(sweep, with_joblib, monkeypatch, capsys):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(launchers, "available_bytes", lambda: 3 * 2**30)
    words = ["kernel.trap=look1,look2,bug", "out=é, ${data.d}", *with_joblib]
    outcome = sweep(*words)
    for trap in ("look1", "look2"):
        threads, memory = map(int, Path(trap).read_text().split())
        assert threads == 2
        assert 0 < memory < 1.5 * 2**30
    (failure,) = outcome.failures
    assert "ZeroDivisionError: a bug" in failure.cause
    assert not list(Path("é, 5").glob("launch*"))

    sweep(*words)
    assert capsys.readouterr().err.count("2 of 2 trials are stored") == 2
    assert_serial_table(outcome, sweep, "look1,look2")


def test_a_job_that_its_share_of_memory_cannot_hold_runs_alone(
    tiny, with_joblib, monkeypatch, capsys
):
    rooms = iter([2**20, 2**33, 2**33])
    monkeypatch.setattr(launchers, "available_bytes", lambda: next(rooms))
    outcome = run_overrides([*tiny, "seed=0,1", *with_joblib])
    assert (len(outcome.records), outcome.failures) == (4, [])
    assert capsys.readouterr().err.count("Trying again, alone") == 2


def test_a_killed_joblib_worker_loses_only_its_own_job(sweep, with_joblib):
    outcome = sweep("kernel.trap=kill,a,b,c,d,e", *with_joblib)
    (failure,) = outcome.failures
    assert "kernel.trap=kill" in failure.overrides
    assert "killed" in failure.cause
    assert_serial_table(outcome, sweep, "a,b,c,d,e")


# submitit leaves its finished processes to the garbage collector.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_submitit_gives_the_serial_table_and_survives_a_killed_worker(sweep, monkeypatch):
    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 0)  # its wait for a slow disk
    outcome = sweep("kernel.trap=kill,a,b", "hydra/launcher=submitit_local", "out=é, x")
    (failure,) = outcome.failures
    assert "kernel.trap=kill" in failure.overrides
    assert "killed" in failure.cause
    assert list(Path("é, x").glob("launch-*/*/*.err"))
    assert not list(Path("é, x").rglob("*.pkl"))
    assert_serial_table(outcome, sweep, "a,b")


def test_hydra_s_callbacks_and_environment_reach_the_workers(tiny, with_joblib, write):
    write(
        "watch.py",
        """
import os
from hydra.experimental.callback import Callback

class Watch(Callback):
    def on_job_start(self, config, **_):
        open("started", "w").write(os.environ["COLOUR"])

    def on_job_end(self, config, job_return, **_):
        open("ended", "w").write(job_return.status.name)
""",
    )
    words = ["+hydra.callbacks.watch._target_=watch.Watch", "+hydra.job.env_set.COLOUR=red"]
    outcome = run_overrides([*tiny, *words, *with_joblib, "hydra.launcher.batch_size=4"])
    assert not outcome.failures
    assert (Path("started").read_text(), Path("ended").read_text()) == ("red", "COMPLETED")


@pytest.fixture
def slurm(write, monkeypatch):
    """Stand-ins for Slurm's commands, which run an array of two jobs on this machine."""
    commands = {
        "srun": 'while [ "$1" != "$PYTHON" ]; do shift; done; exec "$@"',
        "sacct": "true",
        "sbatch": """cp "$1" submitted.sh
grep -q partition=closed "$1" && { echo "invalid partition" >&2; exit 1; }
export SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_CPUS_ON_NODE=1
for i in 0 1; do SLURM_ARRAY_TASK_ID=$i bash submitted.sh &> log$i & done
echo Submitted batch job 7""",
    }
    for name, text in commands.items():
        write(f"bin/{name}", f"#!/bin/bash\n{text}\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHON", sys.executable)
    return ["hydra/launcher=submitit_slurm", "hydra.launcher.mem_gb=3"]


def test_slurm_gets_one_array_with_the_user_s_settings(sweep, slurm):
    outcome = sweep("kernel.trap=a,bug", *slurm, "hydra.launcher.partition=main")
    script = Path("submitted.sh").read_text()
    assert all(f"--{line}" in script for line in ("array=0-1", "partition=main", "mem=3GB"))
    assert "ZeroDivisionError" in outcome.failures[0].cause
    assert_serial_table(outcome, sweep, "a")
    with pytest.raises(KrbenchError, match="Slurm refused the jobs: invalid partition"):
        sweep(*slurm, "hydra.launcher.partition=closed")
