"""Whole commands: what they leave, and how they fail and resume."""

import html
import re
import shlex
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import krbench as kb
from krbench._base.errors import Unavailable
from krbench._cli.sweep import run_overrides
from krbench._results.export import write_csv
from krbench._results.store import read_all, table
from krbench._run import runner
from krbench.data._pool import Examples, Part


@pytest.fixture
def computed(monkeypatch):
    """The ids of the trials that this process computes."""
    trials, run_trial = [], runner.run_trial

    def counted(job, trial, *rest):
        trials.append((job.id, trial))
        return run_trial(job, trial, *rest)

    monkeypatch.setattr(runner, "run_trial", counted)
    return trials


def test_the_command_line_and_python_give_the_same_table(cli, tiny, tmp_path):
    done = cli(*tiny, "kernel=poly", "kernel.degree=2")
    experiment = kb.Experiment(
        data=kb.data.Synthetic(d=5),
        kernel=kb.kernels.Polynomial(degree=2),
        n=[4, 12],
        ridge=[0, 0.01],
        n_test=20,
        trials=2,
    )
    assert done.status == 0
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
    write_csv(kb.run(experiment), "python.csv")
    assert Path("runs/results.csv").read_bytes() == Path("python.csv").read_bytes()
    assert Path("runs/risk.png").read_bytes().startswith(b"\x89PNG")
    assert all(text in done.out for text in ("test MSE", "runs/results.csv", "runs/risk.png"))


def test_a_command_whose_trials_are_stored_loads_no_library_that_it_does_not_use(cli, tiny):
    assert cli(*tiny).status == 0
    script = f"import sys, krbench._cli as c; c.main({tiny}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    slow = {"sklearn", "seaborn", "scipy.stats", "scipy.optimize", "joblib", "matplotlib.figure"}
    assert {"torch"} == (slow | {"torch"}) & set(done.stdout.split())


def test_awkward_names_run_and_the_report_s_command_repeats_them(cli, write, results, computed):
    rows = np.random.default_rng(0).normal(size=(40, 3))
    lines = [",".join(map(str, row)) for row in rows]
    write("données, v=2 [~].csv", "\n".join(["a,1e4,Größe (m)", *lines]))
    words = ["data.path=données, v=2 [~].csv", "data.target=Größe (m)", "data.drop=1e4"]
    done = cli("data=file", *words, "data.header=true", "n=8", "trials=1", "out=2024")
    assert done.status == 0, done.err
    assert set(results("2024")["d"]) == {1}

    done = cli("report", "2024")
    page = Path(done.out.removeprefix("Report: ").strip()).read_text(encoding="utf-8")
    command = re.search(r"python -m krbench (data=[^<]*)", page)[1]
    again = run_overrides([*shlex.split(html.unescape(command)), "out=2024"], multirun=False)
    assert (len(again.records), len(computed)) == (1, 1)


def test_a_sweep_gathers_what_finished_and_lists_what_failed(cli, tiny, trapped_kernel, results):
    words = [*tiny, *trapped_kernel, "kernel.trap=none,bug", "data.noise=1,-1", "-m"]
    done = cli(*words)
    assert done.status == 1
    assert "3 of 4 jobs failed" in done.err
    listing = done.err.split("jobs failed")[1]
    assert listing.count("Traceback") == 1
    assert "ZeroDivisionError: a bug" in listing
    assert "kernel.trap=none data.noise=-1\n" in listing
    assert listing.count("data.noise=-1: give") == 1
    assert set(results()["kernel.trap"]) == {"none"}
    assert Path("runs/risk.png").exists()

    Path("set").unlink()
    assert "2 of 4 jobs failed" in cli(*words).err
    assert set(results()["kernel.trap"]) == {"none", "bug"}


def test_identical_jobs_count_once_and_a_finished_sweep_computes_nothing(tiny, computed):
    words = [*tiny, "kernel.lengthscale=2,2.0,2,3", "trials=1,2"]
    first = run_overrides(words)
    assert len(first.records) == len(computed) == 4
    second = run_overrides(words)
    assert len(computed) == 4
    pd.testing.assert_frame_equal(table(second.records), table(first.records), check_exact=True)
    assert not Path("runs/results.csv").exists()


def test_a_killed_sweep_resumes_to_the_table_of_an_unbroken_one(tiny, trapped_kernel, computed):
    sweep = [*tiny, "trials=1", "kernel=trapped", "kernel.trap=a,b,c,kill,e,f"]
    Path("mine/traps.py").rename("traps.py")  # the console script must find it here too
    script = Path(sysconfig.get_path("scripts")) / "krbench"
    killed = subprocess.run([script, "-m", *trapped_kernel, *sweep], capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    Path("set").unlink()

    resumed = run_overrides(sweep, config_dir=Path("mine"))
    assert len(computed) == 3
    unbroken = run_overrides([*sweep, "out=unbroken"], config_dir=Path("mine"))
    assert len(unbroken.records) == 6
    pd.testing.assert_frame_equal(table(resumed.records), table(unbroken.records), rtol=1e-9)
    assert len(kb.load("runs")) == len(table(unbroken.records))


@pytest.fixture
def ctrl_c():
    """A test run in the background inherits an ignored SIGINT."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_a_sweep_and_keeps_finished_trials(cli, tiny, trapped_kernel, ctrl_c):
    done = cli(*tiny, *trapped_kernel, "-m", "kernel.trap=first,interrupt,last")
    assert done.status == 130
    assert "Finished trials are kept" in done.err
    assert set(kb.load("runs")["kernel.trap"]) == {"first"}


def test_ctrl_c_does_not_wait_for_compiled_code(ctrl_c):
    # The lock stands for a long LAPACK call: taken twice, it never returns to Python.
    script = """
import ctypes, os, signal, threading
from krbench._cli.interrupt import promptly
libc, lock = ctypes.CDLL(None), ctypes.create_string_buffer(256)
libc.pthread_mutex_init(lock, None)
libc.pthread_mutex_lock(lock)
with promptly():
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    libc.pthread_mutex_lock(lock)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == 130
    assert b"Finished trials are kept" in done.stderr


def test_forecast_sweeps_without_measuring(cli, tiny, results):
    done = cli(*tiny, "forecast", "-m", "kernel=linear,rbf", "pilot=100", "trials=1")
    assert done.status == 0, done.err
    assert set(results()["kernel"]) == {"linear", "rbf"}
    assert [record.verb for record in read_all("runs")] == ["forecast"] * 2


def test_eigenvalues_get_a_table_of_their_own(cli, tiny):
    assert "runs/spectra.csv" in cli(*tiny, "n=8", "spectrum=10").out
    assert Path("runs/spectra.png").exists()
    stored = kb.load("runs", table="spectra")["eigenvalue"]
    assert list(pd.read_csv("runs/spectra.csv")["eigenvalue"]) == pytest.approx(list(stored))


def test_an_old_figure_never_stands_beside_a_new_table(cli, tiny, write, monkeypatch):
    old = write("runs/risk.png", "old")
    monkeypatch.setattr("krbench._figures.plot.plot", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli(*tiny)
    assert Path("runs/results.csv").exists()
    assert not old.exists()


def test_a_dry_run_writes_and_submits_nothing(cli, tiny, tmp_path):
    done = cli(*tiny, "-m", "seed=0,1", "dry_run=true", "hydra/launcher=submitit_slurm")
    assert done.status == 0
    assert done.out.count("synthetic-rbf-krr-") == 2
    assert not list(tmp_path.iterdir())


def test_the_suite_goes_on_past_a_set_that_cannot_be_had(cli, results, monkeypatch):
    asked = []

    def read(self, data_dir):
        asked.append(self.set)
        if self.set == "gas":
            raise Unavailable("gas could not be downloaded.")
        x = np.random.default_rng(0).normal(size=(70, 2))
        return Examples(Part(x, x[:, :1] ** 2), folds=np.tile(np.eye(10, dtype=bool), (7, 1)))

    monkeypatch.setattr(kb.data.UCI, "_read", read)
    done = cli("experiment=suite", "data.set=gas,servo", "estimator=tuned,mean", "trials=2")
    assert (done.status, asked.count("gas")) == (1, 1)
    assert "Going on without this data. gas" in done.err
    table = results()
    assert (set(table.n), len(table), table.seconds.gt(0).all()) == ({30}, 8, True)
    assert Path("runs/chosen.png").exists()
