"""The examples of the README and the tutorial run as written, and the docs' links hold."""

import re
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

import krbench as kb
from krbench._cli import main
from krbench._extras import EXTRAS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run_page(page):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
            if named := re.match(r"# (\S+\.(py|yaml))\n", code):
                Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(named[1]).write_text(code)
            elif language == "python":
                exec(code, {"__name__": "__main__"})
            for command in re.findall(r"^python -m krbench(.*)", code, re.MULTILINE):
                assert not main(shlex.split(command, comments=True)), command

    yield run_page
    sys.modules.pop("mykernels", None)


def test_tutorial(follow):
    follow(ROOT / "docs" / "tutorial.md")
    assert Path("mine.pdf").read_bytes().startswith(b"%PDF")
    assert "inversemultiquadric" in Path("runs/report.html").read_text()


def test_extending(follow):
    with patch.dict(EXTRAS):
        follow(ROOT / "docs" / "extending.md")
    table = kb.load("runs")
    neighbours = table[table.estimator == "neighbours"]
    assert (neighbours.variance > 0.01).all() and neighbours.ridge.isna().all()
    others = table[table.estimator == "krr"]
    assert (others.worst_error**2 > others.test_mse).all()
    assert Path("neighbours.png").exists() and Path("worst.png").exists()


def test_readme(follow, real_data, monkeypatch):
    monkeypatch.setenv("KRBENCH_DATA", str(real_data))
    follow(ROOT / "README.md")
    assert "yearmsd-rbf-krr" in Path("runs/report.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
