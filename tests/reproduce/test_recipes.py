"""Every recipe at a tiny size, and the command that runs them."""

import pandas as pd
import pytest

from krbench._cli import main
from krbench._cli.groups import options
from krbench._cli.sweep import run_overrides
from krbench._reproduce.page import STUDIES, Finding

SIZES = ["data.d=12", "n=[6,9,12,100,120]"]
TINY = {
    "synthetic_demo": [*SIZES, "data.pool=120"],
    "synthetic_text": SIZES,
    "synthetic_kernel": [*SIZES, "data.pool=120"],
    "decays": [*SIZES, "spectrum=20"],
    "peak": ["data.d=40", "n=[6,12,40]"],
    "bias_rate": ["data.d=6,12", "n=[20,40]"],
    "linearization_gap": ["data.d=6,12"],
    "rff_gap": ["data.d=6,12"],
    "yearmsd_spectra": ["n=10", "spectrum=70"],
    "yearmsd_interpolant": ["n=[10,90,100]"],
    "mnist_interpolant": ["n=[10,20,50]"],
    "mnist_rff": ["n=10", "estimator.features=5,10,20"],
}
QUICK = ["trials=1", "n_test=20"]


@pytest.fixture
def reproduce(tmp_path, capsys, monkeypatch):
    """Run the command, with no data at hand, and with rff_gap made tiny."""

    def tiny(words, **options):
        extra = TINY["rff_gap"] if "experiment=rff_gap" in words else []
        return run_overrides([*words, *extra], **options | {"multirun": True})

    monkeypatch.setattr("krbench._cli.sweep.run_overrides", tiny)

    def run(*words):
        folders = [f"out={tmp_path / 'runs'}", f"data_dir={tmp_path / 'data'}"]
        return main(["reproduce", *folders, *QUICK, *words]), *capsys.readouterr()

    return run


def test_every_study_has_a_recipe_and_a_tiny_size():
    assert set(options("experiment", None)) >= set(STUDIES) == set(TINY)


# The bundled digits stand in for real data too, so that no recipe goes untested without it.
@pytest.mark.parametrize(
    ("recipe", "data"),
    [(name, study.data) for name, study in STUDIES.items()]
    + [(name, "digits") for name, study in STUDIES.items() if study.data != "synthetic"],
)
def test_a_recipe_runs_and_is_drawn_and_judged(recipe, data, tmp_path, request):
    study, words = STUDIES[recipe], [f"experiment={recipe}", f"out={tmp_path}", *TINY[recipe]]
    if data == "digits":
        words.append("data=digits")
    elif data != "synthetic":
        words.append(f"data_dir={request.getfixturevalue('real_data')}")
    outcome = run_overrides([*words, *QUICK])
    assert not outcome.failures
    finding = Finding(study, outcome.records)
    assert set(finding.tables.risk["data"]) == {data}
    assert "not tested" not in set(finding.verdicts["verdict"])
    assert all(axes.lines and axes.get_ylabel() for axes in study.figure(finding.tables).axes)
    assert study.table is None or not study.table(finding.tables).empty


def test_the_command_reports_what_it_ran_and_what_it_left_out(reproduce, tmp_path, offline):
    folder = tmp_path / "runs" / "reproduction"
    folder.mkdir(parents=True)
    (folder / "yearmsd_spectra.png").touch()
    words = ["experiment=yearmsd_spectra,rff_gap,yearmsd_interpolant"]
    status, out, err = reproduce(*words)
    assert status == 0
    assert len(offline) == 1
    assert "left out yearmsd_spectra. data=yearmsd cannot be had" in err
    assert str(folder / "report.html") in out
    assert {file.name for file in folder.iterdir()} == {
        "report.html",
        "verdicts.csv",
        "rff_gap.png",
    }
    verdicts = pd.read_csv(folder / "verdicts.csv")
    assert ((verdicts["verdict"] == "not tested") == (verdicts["recipe"] != "rff_gap")).all()
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 1
    assert page.count("could not be downloaded") == 2

    written = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.parquet")}
    assert reproduce(*words)[1] == out
    assert written == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.parquet")}


def test_a_failed_job_leaves_its_recipe_unjudged(reproduce, monkeypatch):
    monkeypatch.setitem(TINY, "rff_gap", ["data.d=6,0"])
    status, out, err = reproduce("experiment=rff_gap")
    assert status == 1
    assert "left out rff_gap" in err
    assert "holds" not in out


def test_it_is_an_error_if_nothing_can_run(reproduce):
    status, out, err = reproduce("experiment=mnist_rff")
    assert (status, out) == (1, "")
    assert "data=mnist cannot be had" in err


def test_a_dry_run_writes_nothing(reproduce, tmp_path):
    status, out, _ = reproduce("experiment=rff_gap", "dry_run=true")
    assert (status, out.count("trials to run")) == (0, 2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("kernel=rbf", "keeps the paper's settings"),
        ("n_test=10,20", "takes no sweep"),
        ("experiment=peek", "Did you mean peak?"),
        ("experiment=glob(suit*)", "experiment=suite: unknown recipe"),
        ("trials=0", "trials=0: give a whole number"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(word, message, reproduce, tmp_path):
    status, _, err = reproduce(word)
    assert status == 1
    assert message in err
    assert not list(tmp_path.iterdir())
