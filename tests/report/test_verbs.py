"""The verbs that read a folder of stored trials."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from results.made_up import trials

import krbench as kb
from krbench._cli import main
from krbench._figures import plot as plotting
from krbench._results import store

HOSTILE = r"=a_b & 5% \input{x}"
ESCAPED = r"=a\_b \& 5\% \textbackslash{}input\{x\}"


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Two data sets, on which rbf is best, laplace ties with it and poly loses."""
    monkeypatch.chdir(tmp_path)
    for name in ("pol", HOSTILE):
        for kernel, gaps in {
            "rbf": [0, 0, 0],
            "laplace": [-1, 1, 0.3],
            "poly": [5, 5.1, 5],
        }.items():
            settings = {"data": "uci", "data.set": name, "kernel": kernel, "ridge": [0.0]}
            columns = {"test_mse": lambda r, gaps=gaps: 2 + gaps[r.trial[0]], "pool_rows": 1000}
            columns |= {"test_fold": lambda rows: rows.trial, "imprecise": kernel == "poly"}
            for one in trials(
                settings=settings | {"n": [10, 20]}, columns=columns, data_digest=name
            ):
                store.write(Path("runs"), one)
    return Path("runs")


def marks(latex):
    rows = (line for line in latex.splitlines() if "krr" in line and not line.startswith("%"))
    return {row.split(",")[0]: re.findall(r"\\textbf|\\d?dagger", row) for row in rows}


def test_compare_writes_its_tables_and_the_ranks(runs, capsys):
    assert main(["compare"]) == 0
    assert re.search(r"laplace, krr, ridge=0 +2\.1 .* 2, tied", capsys.readouterr().out)
    written, table = pd.read_csv(runs / "compare.csv"), kb.load(runs)
    pd.testing.assert_frame_equal(
        written.drop(columns="data"), kb.compare(table).drop(columns="data")
    )
    assert set(written["data"]) == {"pol", f"'{HOSTILE}"}
    pd.testing.assert_frame_equal(pd.read_csv(runs / "ranks.csv"), kb.ranks(table))
    assert (runs / "ranks.png").read_bytes().startswith(b"\x89PNG")

    latex = (runs / "compare.tex").read_text()
    assert ESCAPED in latex and r"\input" not in latex and r"\toprule" in latex
    assert "test fold rotates" in latex
    assert marks(latex) == {
        "rbf": [r"\textbf"] * 2,
        "laplace": [r"\dagger"] * 2,
        "poly": [r"\ddagger"] * 2,
    }
    assert marks((runs / "ranks.tex").read_text())["rbf"] == [r"\textbf"] * 2


def test_every_output_follows_the_reference(runs, capsys):
    assert main(["compare", "runs", "data.set=pol", "n=10", "reference=poly"]) == 0
    written, printed = pd.read_csv(runs / "compare.csv"), capsys.readouterr().out
    assert list(written.difference.round(1)) == [-5, -4.9, 0]
    assert list(written.verdict) == ["better", "tied", "reference"]
    assert list(written.p_value < 0.05) == [True, False, False]
    assert all(text in printed for text in ("best, better", "2, tied", "3, reference, imprecise"))
    latex = (runs / "compare.tex").read_text()
    assert marks(latex) == {"rbf": [r"\textbf"], "laplace": [r"\dagger"], "poly": [r"\ddagger"]}
    assert "ridge=0 (reference) &" in latex and "not told apart from poly" in latex


def test_plot_passes_on_its_arguments_and_the_filtered_rows(runs, monkeypatch):
    words = ["kernel=rbf,poly", f"data.set={HOSTILE}", "ridge=0", "y=[test_mse]", "band=0.1,0.9"]
    assert main(["plot", *words, "width=3.25", "path=a,b.svg"]) == 0
    assert 'width="234pt"' in Path("a,b.svg").read_text()
    calls = []
    monkeypatch.setattr(plotting, "plot", lambda table, **options: calls.append((table, options)))
    main(["plot", *words])
    ((table, options),) = calls
    assert set(table.kernel) == {"rbf", "poly"} and set(table["data.set"]) == {HOSTILE}
    assert options == {"y": ["test_mse"], "band": [0.1, 0.9], "path": runs / "risk.png"}


def test_list_has_a_line_for_each_experiment(runs, capsys):
    settings = {"kernel": "poly", "kernel.degree": 2}
    (one,) = trials(1, settings=settings, columns={"status": "failed"})
    store.write(runs, replace(one, trials=3, statuses={"failed": 16}))
    assert main(["list", "runs"]) == 0
    *lines, last = capsys.readouterr().out.splitlines()
    assert sum(" complete " in line and " n=10,20 ridge=0 " in line for line in lines) == 6
    (line,) = (line for line in lines if one.experiment in line)
    for text in ("incomplete, 2 missing, 16 rows failed", "n=10..400(8)", "kernel.degree=2"):
        assert text in line
    assert "n_test=100" in last


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("plot kernal=rbf", "Did you mean kernel?"),
        ("plot kernel=rbf,lapace", "Did you mean laplace?"),
        ("plot kernel=rbf kernel=poly", "twice"),
        ("plot path=risk.jpg", ".png, .pdf or .svg"),
        ("plot runs figure.pdf", "one folder"),
        ("compare n=15", "All models share 10, 20"),
        ("report goal=1", "Choose from: target"),
        ("report target=low", "target=low"),
        ("list nowhere", "no such folder"),
    ],
)
def test_mistakes_are_explained(runs, command, words, capsys):
    assert main(command.split()) == 1
    assert words in capsys.readouterr().err
