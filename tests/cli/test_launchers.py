"""Parallel runs give the serial table, and survive their workers."""

from pathlib import Path

import joblib
import pandas as pd
import pytest
import submitit
import torch
from joblib.externals.loky import get_reusable_executor

from krbench._cli import launch
from krbench._cli.sweep import run_overrides
from krbench._results.store import table


@pytest.fixture
def sweep(tiny, trapped_kernel):
    def run(*words):
        return run_overrides([*tiny, "kernel=trapped", *words], config_dir=Path("mine"))

    return run


@pytest.fixture(scope="module")
def with_joblib():
    yield ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def assert_serial_table(outcome, sweep, traps):
    Path("set").unlink(missing_ok=True)
    serial = sweep(f"kernel.trap={traps}", "out=serial")
    assert len(serial.records) == 2 * len(traps.split(","))
    pd.testing.assert_frame_equal(table(outcome.records), table(serial.records), rtol=1e-9)


def test_joblib_workers_share_the_machine(sweep, with_joblib, monkeypatch, capsys):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(launch, "available_bytes", lambda: 3 * 2**30)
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
    monkeypatch.setattr(launch, "available_bytes", lambda: next(rooms))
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
