"""The leaderboard, on made-up rows in place of the shipped ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import krbench as kb
from krbench._analysis.leaderboard import Leaderboard
from krbench._cli import main
from krbench._figures.leaderboard import times
from krbench._results import suite
from krbench.data._pool import Examples, Part

SETS = ["airfoil", "pol", "energy", "kin40k"]
X = np.random.default_rng(0).normal(size=(130, 2))


def run(estimator, out=None, sets=SETS, data=None, **settings):
    protocol = suite.PROTOCOL | {"estimator": estimator} | settings
    return kb.run([kb.Experiment(kb.data.UCI(s, **data or {}), **protocol) for s in sets], out)


class Zero(kb.estimators.Estimator):
    def fit(self, train):
        return self

    def predict(self, x):
        return np.zeros(len(x))


@pytest.fixture(autouse=True)
def ship(monkeypatch, tmp_path, made={}):  # noqa: B006 (the rows are made once)
    def read(self, data_dir):
        y = X[:, :1] + 5 + SETS.index(self.set) + 0.1 * X[:, 1:] ** 2
        return Examples(Part(X, y), folds=np.tile(np.eye(10, dtype=bool), (13, 1)))

    def ship(change=lambda table: table):
        change(made["rows"].copy()).to_parquet(suite.FILE, index=False)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kb.data.UCI, "_read", read)
    monkeypatch.setattr(suite, "FILE", tmp_path / "shipped.parquet")
    monkeypatch.setattr(suite, "SETS", SETS)
    if not made:
        rows = pd.concat([run(kb.estimators.Mean()), run(kb.estimators.RidgeCV())])
        origin = {"processor": "Abacus", "threads": 1, "versions": "{}", "command": "count"}
        made["rows"] = rows.drop(columns="estimator.fingerprint").assign(**origin)
    ship()
    return ship


def said(board):
    return " ".join(note.text for note in board.notes)


def test_the_verb_prints_and_writes_all_but_reads_no_folder_unasked(capsys):
    run(Zero(), "runs")
    assert main(["leaderboard"]) == 0
    out = capsys.readouterr().out
    assert all(title in out for title in ("All sets", "Measured sets", "Simulated sets"))
    assert "zero" not in out
    rows = pd.read_csv("runs/leaderboard.csv").query("model == 'ridge_cv' and n == 100")
    assert (list(rows.sets), set(rows["rank"])) == ([4, 2, 2], {1})
    assert r"ridge\_cv & \textbf{1.0" in Path("runs/leaderboard.tex").read_text()
    assert Path("runs/leaderboard.png").read_bytes().startswith(b"\x89PNG")
    assert "Abacus" in Path("runs/leaderboard.html").read_text(encoding="utf-8")


def test_missing_cells_are_named_and_no_set_counts_for_some_models_only(ship):
    lacks = "estimator == 'ridge_cv' and n == 100 and `data.set` == 'pol'"
    ship(lambda table: table.query(f"not ({lacks})"))
    board = Leaderboard(None)
    assert "some model was not run there: pol at n = 100" in said(board)
    assert board.overall.rows.groupby("n").sets.agg(set).to_dict() == {30: {4}, 100: {3}}


@pytest.mark.parametrize(
    "other",
    [
        {"seed": 1},
        {"trials": 4},
        {"n": 50},
        {"n_test": 5},
        {"decomposition": "resample"},
        {"data": {"noise": 0.1}},
        {"data": {"scale": "range"}},
    ],
    ids=str,
)
def test_rows_of_another_protocol_are_never_mixed_in(other):
    run(Zero(), "runs", SETS[:2], **other)
    board = Leaderboard(Path("runs"))
    assert not board.entered and "rows of zero" in said(board)
    assert board.rows.equals(Leaderboard(None).rows)


def test_a_shipped_model_counts_once_unless_it_is_given_another_name():
    shipped = len(kb.reference().query("n == 30 and `data.set` == 'pol'"))
    assert len(kb.benchmark(kb.estimators.RidgeCV(), sets="pol", n=30)) == shipped
    table = kb.benchmark(kb.estimators.RidgeCV(), "mine", "pol", 30)
    assert kb.ranks(table).set_index("model")["rank"]["mine"] == 1.5


def test_an_entered_model_stands_out_and_foreign_times_are_marked(ship):
    moved = "estimator == 'mean' and n == 30"
    ship(lambda table: table.assign(processor=table.processor.mask(table.eval(moved), "Other")))
    run(Zero(), "runs", trials=6, data={"label": "renamed"})
    run(kb.estimators.RidgeCV(), "runs")
    board = Leaderboard(Path("runs"), reference="zero")
    assert board.entered == ["zero (entered)"] and len(board.table) == 3 * 4 * 2 * 5
    assert list(board.overall.rows.query("model in @board.entered")["rank"]) == [3, 3]
    marked = times(board).query("elsewhere")
    expected = {("mean", 30), ("zero (entered)", 30), ("zero (entered)", 100)}
    assert set(zip(marked.model, marked.n, strict=True)) == expected
    by_time = said(Leaderboard(Path("runs"), "seconds"))
    assert "as the others: mean at n = 30; zero (entered) at n = 30 to 100." in by_time
    assert "same machine" not in said(board)
