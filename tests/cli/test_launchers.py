"""Parallel runs give the serial table, and survive their workers."""

from pathlib import Path

import joblib
import pandas as pd
import pytest
import torch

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


def test_a_job_that_is_killed_or_finds_the_gpu_full_runs_again_alone(sweep, with_joblib, capsys):
    outcome = sweep("kernel.trap=kill,full,a", *with_joblib)
    assert capsys.readouterr().err.count("Trying again, alone") == 2
    (failure,) = outcome.failures
    assert "kernel.trap=kill" in failure.overrides
    assert "killed" in failure.cause
    assert_serial_table(outcome, sweep, "full,a")


# submitit leaves its finished processes to the garbage collector.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_submitit_gives_the_serial_table_and_survives_a_killed_worker(sweep):
    outcome = sweep("kernel.trap=kill,a", "hydra/launcher=submitit_local", "out=é, x")
    (failure,) = outcome.failures
    assert "kernel.trap=kill" in failure.overrides
    assert "killed" in failure.cause
    assert list(Path("é, x").glob("launch-*/*/*.err"))
    assert not list(Path("é, x").rglob("*.pkl"))
    assert_serial_table(outcome, sweep, "a")


def test_hydra_s_callbacks_and_environment_reach_the_workers(tiny, with_joblib, write, capsys):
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
    assert capsys.readouterr().err.count("has no effect") == 1
    assert (Path("started").read_text(), Path("ended").read_text()) == ("red", "COMPLETED")
