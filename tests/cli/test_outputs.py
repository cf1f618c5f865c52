"""No output replaces a user's file, and none goes without a word."""

import os
from pathlib import Path

import numpy as np
import pytest

import krbench as kb

SMALL = ["n=8", "trials=2", "estimator=mean", "decomposition=none"]


@pytest.fixture
def table(write):
    def write_table(name, seed=0):
        rows = np.random.default_rng(seed).normal(size=(30, 3))
        text = "\n".join(["experiment,trial,y", *(",".join(map(str, row)) for row in rows)])
        return write(name, text), text

    return write_table


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("D/results.csv", ["data.path=D/results.csv"]),
        ("D/risk.png", ["data.path=D/../D/risk.png"]),
        ("D/results.csv", ["data.path=other.csv", "data.test_path=D/results.csv"]),
        ("D/spectra.csv", ["data.path=D/spectra.csv", "spectrum=5"]),
        ("D/results.csv", ["-m", "data.path=other.csv,D/results.csv"]),
        ("D/results.csv", ["data.path=other.csv"]),
    ],
)
def test_a_run_is_refused_before_it_starts(cli, table, name, words):
    table("other.csv", seed=1)
    file, text = table(name)
    done = cli("data=file", *SMALL, *words, "out=D")
    assert (done.status, file.read_text()) == (1, text)
    assert f"{Path(name)} is" in done.err
    assert list(Path("D").iterdir()) == [Path(name)]


def test_krbench_s_own_table_is_safe_as_an_input_even_through_a_link(cli, tiny):
    assert cli(*tiny).status == 0
    os.link("runs/results.csv", "linked.csv")
    done = cli("data=file", "data.path=linked.csv", "data.target=test_mse")
    assert "is the data of data.path=linked.csv" in done.err
    assert cli(*tiny).status == 1  # this process knows it as data
    Path("runs/results.csv").unlink()
    assert cli(*tiny).status == cli(*tiny).status == 0


@pytest.mark.parametrize("name", ["compare.csv", "compare.tex", "report.html"])
def test_a_later_verb_spares_the_data_of_a_stored_run(cli, table, monkeypatch, name):
    file, text = table(f"runs/{name}")
    kb.run(kb.Experiment(kb.data.File(file), n=8, trials=2), out="runs")
    monkeypatch.setattr("krbench._base.files._inputs", {})  # as in a new process
    done = cli(name.partition(".")[0], "runs")
    assert (done.status, file.read_text()) == (1, text)
    assert "is the data of data.path=" in done.err


def test_python_s_figure_spares_the_data(table):
    file, text = table("data.svg")
    rows = kb.run(kb.Experiment(kb.data.File(file), n=8, trials=2))
    with pytest.raises(kb.KrbenchError, match="would overwrite it"):
        kb.plot(rows, path=file)
    assert file.read_text() == text


def test_compare_names_what_it_removes_and_leaves_what_is_not_its_own(cli, table):
    file, text = table("runs/spectra.csv")  # no output of this command has that name
    table("other.csv", seed=1)
    words = ["data=file", "data.path=runs/spectra.csv,other.csv", *SMALL, "estimator=mean,ridge_cv"]
    assert cli("-m", *words).status == cli("compare").status == 0
    assert Path("runs/ranks.csv").exists()
    done = cli("compare", "data.path=other.csv")
    assert all(f"Removed {Path('runs', name)}" in done.err for name in ("ranks.csv", "ranks.png"))
    mine, _ = table("runs/ranks.csv")
    assert cli("compare", "data.path=other.csv").status == 0
    assert "not a table that krbench wrote" in cli("compare").err
    assert mine.read_text() == file.read_text() == text


def test_a_table_that_is_open_in_excel(cli, tiny, monkeypatch):
    replace = Path.replace

    def as_on_windows(partial, target):
        if target.name == "results.csv":
            raise PermissionError(13, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    done = cli(*tiny)
    assert done.status == 1
    assert "results.csv cannot be replaced: it is open in another program" in done.err
    assert len(kb.load("runs")) and not list(Path("runs").glob(".*"))
