"""The shipped rows are what the code gives today, on the protocol that the command line runs."""

import json
import subprocess
import sys
from importlib.metadata import version
from itertools import product

import pytest
from sklearn.linear_model import BayesianRidge

import krbench as kb
from krbench._cli import main
from krbench._cli.expand import expand
from krbench._cli.job import build_experiment
from krbench._results import suite
from krbench._results.identity import REVISION

SETS = ["autompg", "sacramento"]
STALE = "Run benchmarks/leaderboard.py with --forget for this model, and then without."


@pytest.fixture
def with_data(real_data, monkeypatch, tmp_path):
    monkeypatch.setenv("KRBENCH_DATA", str(real_data))
    monkeypatch.chdir(tmp_path)


def test_the_file_is_small_current_and_says_how_it_was_made():
    table = kb.reference()
    assert suite.FILE.stat().st_size < 2e6
    assert set(table.revision) == {REVISION}, STALE
    assert table[["processor", "threads", "versions", "command", "seconds"]].notna().all(axis=None)


def test_every_model_has_every_trial_that_each_pool_allows():
    table = kb.reference()
    pools = table.groupby("data.set").pool_rows.min()
    expected = [
        (kernel, estimator, name, n, trial, "ok")
        for (kernel, estimator), name, n, trial in product(
            suite.MODELS, suite.SETS, suite.PROTOCOL["n"], range(5)
        )
        if n <= pools[name]
    ]
    found = table[["kernel", "estimator", "data.set", "n", "trial", "status"]]
    assert sorted(found.itertuples(index=False, name=None)) == sorted(expected)


@pytest.mark.parametrize(("name", "n"), [("autompg", 100), ("sacramento", 30)])
@pytest.mark.parametrize(
    ("kernel", "estimator"),
    [each for each in suite.MODELS if each[1] not in ("realmlp", "xrfm")],
)
def test_a_shipped_cell_comes_out_again(name, n, kernel, estimator, with_data):
    table = kb.reference().query("kernel == @kernel and estimator == @estimator and trial == 0")
    rows = table[(table["data.set"] == name) & (table.n == n)]
    if library := json.loads(rows.versions.iloc[0]).get("model"):
        pytest.importorskip(library.split()[0].replace("scikit-learn", "sklearn"))
        if version(library.split()[0]) != library.split()[1]:
            pytest.skip(f"shipped from {library}")
    words = ["experiment=suite", f"data.set={name}", f"estimator={estimator}", f"n={n}", "trials=1"]
    (job,) = expand(words + [f"kernel={kernel}"] * (kernel != "none"), False, None).jobs
    again, scores = kb.run(build_experiment(job)), ["test_mse", "test_crps", "n_test"]
    assert again.data_digest[0] == rows.data_digest.iloc[0]
    expected = pytest.approx(list(rows[scores].iloc[0]), rel=1e-3, nan_ok=True)
    assert list(again[scores].iloc[0]) == expected, STALE


def test_an_entered_model_alone_is_computed_and_ranked(with_data, no_leaderboard_page, capsys):
    table = kb.benchmark(BayesianRidge(), "mine", SETS, 30, out="runs")
    assert set(kb.load("runs").estimator) == set(table.estimator[table.entered]) == {"mine"}
    assert len(table) == 10 + len(kb.reference().query("n == 30 and `data.set` in @SETS"))
    mine = kb.ranks(table, reference="mine").set_index("model").loc["mine"]
    assert mine.sets == 2 and mine.rank_low < mine["rank"] < mine.rank_high
    words = ["experiment=suite", f"data.set={','.join(SETS)}", "estimator=mean", "n=30"]
    assert main(words) == 0
    capsys.readouterr()
    assert main(["leaderboard", "runs"]) == 0
    out = capsys.readouterr().out
    assert "mine (entered)" in out and "mean (entered)" not in out and "Left out: " not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "forest"}, "a shipped model has this name"),
        ({"sets": "bike"}, "sets=bike"),
        ({"n": 50}, r"the shipped rows have n = \[30, 100"),
        ({"sets": "autompg", "n": 3000}, "no pool"),
    ],
)
def test_what_is_not_the_protocol_is_refused(arguments, message):
    with pytest.raises(kb.KrbenchError, match=message):
        kb.benchmark(BayesianRidge(), **arguments)


def test_the_verb_needs_no_torch():
    script = (
        "import sys, krbench._cli, krbench._report.leaderboard as r; r.Leaderboard(None)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
