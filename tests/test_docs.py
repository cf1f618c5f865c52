"""Every example in the manual runs, and its links hold."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import krbench as kb
from krbench._cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NEED_REAL_DATA = ["README", "benchmark", "data"]
# Commands run smaller. The first pattern that matches adds its overrides.
SMALLER = {
    "^ (list|leaderboard|compare|plot|report|--help)": "",
    "experiment=suite data=file": "n=30 estimator=tuned,mean kernel=rbf",
    "experiment=suite": "data.set=yacht,energy n=30 trials=2 estimator=tuned,mean kernel=rbf",
    "hydra/launcher": "seed=0,1 dry_run=true",
    "reproduce": "experiment=rff_gap dry_run=true",
    "saturation |flipped_labels": "n=[100,200] trials=2",
    "experiment=|iterative": "dry_run=true",
    "forecast": "pilot=100 n=[20,200] trials=1",
    r"^(?!.* '?n=)": "n=[20,40] trials=2",
    "data=mnist": "n=[20,40] trials=2",
    "": "trials=2",
}


@pytest.fixture
def follow(tmp_path, monkeypatch, request, no_leaderboard_page):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run_page(name):
        if name in NEED_REAL_DATA:
            monkeypatch.setenv("KRBENCH_DATA", str(request.getfixturevalue("real_data")))
        names = {"__name__": "__main__"}
        text = PAGES[name].read_text(encoding="utf-8").replace("\\\n", "")
        for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if named := re.match(r"# (\S+\.(py|yaml))\n", code):
                Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(named[1]).write_text(code)
            elif language == "python":
                exec(code, names)
            for command in re.findall(r"^python -m krbench(.*?)(?:#.*)?$", code, re.MULTILINE):
                more = next(SMALLER[each] for each in SMALLER if re.search(each, command))
                assert not main(shlex.split(f"{command} {more}")), command

    yield run_page
    sys.modules.pop("mykernels", None)


@pytest.fixture
def users_files(tmp_path):
    """The files that the pages take a reader to have."""
    x = np.random.default_rng(0).normal(size=(130, 3))
    table = pd.DataFrame(x, columns=["area", "age", "rooms"])
    y = np.sin(x[:, 0]) + x[:, 1]
    table.assign(price=y).to_csv(tmp_path / "mine.csv", index=False)
    table.assign(price=y, id=range(130), street="a").to_csv(tmp_path / "houses.csv", index=False)
    table.assign(pressure=y, patient=np.arange(130) // 2).to_csv(tmp_path / "visits.csv")
    np.savez(tmp_path / "kernel.npz", K=x @ x.T, y=y)


@pytest.mark.parametrize("name", sorted(PAGES.keys() - {"tutorial", "extending", "benchmark"}))
def test_examples(name, follow, users_files):
    follow(name)


def test_tutorial(follow):
    follow("tutorial")
    assert all(Path(name).read_bytes().startswith(b"%PDF") for name in ("houses.pdf", "mine.pdf"))
    assert "boosting" in Path("runs/compare.tex").read_text()
    assert list(kb.needed(kb.load("labels"), target=0.5).basis) == ["measured"]
    assert "inversemultiquadric" in set(kb.load("kernels").kernel)


def test_benchmark(follow, users_files):
    follow("benchmark")
    assert "mine (entered)" in Path("mine/leaderboard.tex").read_text()
    assert "tuned" in Path("own/compare.tex").read_text()


def test_extending(follow):
    follow("extending")
    table = kb.load("runs")
    neighbours = table[table.estimator == "neighbours"]
    assert (neighbours.variance > 0.01).all() and neighbours.ridge.isna().all()
    others = table[table.estimator == "krr"]
    assert (others.worst_error**2 > others.test_mse).all()
    assert Path("worst.png").exists()


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
