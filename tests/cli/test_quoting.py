"""What a user may paste is quoted, since zsh refuses a pattern that matches no file."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\$\([^)]*\)|(?<!\S)#.*""")
# KEY=VALUE at the start of a word, with a list or a sweep that is not written as in Python.
BARE_SETTING = re.compile(
    r"""(?<![^\s`])(?<!, )\+?[a-z_][\w./]*=(?:\[[^\s"']*?\]|(?:range|glob|choice)\()"""
)


def unquoted_in_shell(code):
    return [line for line in code.splitlines() if re.search(r"[][(){}*?]", QUOTED.sub("", line))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page):
    text = page.read_text(encoding="utf-8")
    for code in re.findall(r"```(?:bash|sh|shell|console)\n(.*?)```", text, re.DOTALL):
        assert not unquoted_in_shell(code)
    for code in re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL)):
        assert not BARE_SETTING.search(code), code
        if re.match(r"(python -m )?krbench |pip ", code):
            assert not unquoted_in_shell(code)


def test_the_comments_in_conf():
    for file in ROOT.glob("conf/**/*.yaml"):
        for comment in re.findall(r"#.*", file.read_text(encoding="utf-8")):
            assert not BARE_SETTING.search(comment), file


def test_the_messages():
    """Docstrings are left out, since they speak of Python."""
    for file in ROOT.glob("krbench/**/*.py"):
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if node in skipped or not isinstance(node, ast.JoinedStr | ast.Constant):
                continue
            parts = getattr(node, "values", [node])
            skipped.update(parts)
            text = "".join(str(x.value) if isinstance(x, ast.Constant) else "X" for x in parts)
            assert text.startswith("hydra.") or not BARE_SETTING.search(text), (file, text)


def test_the_help(cli):
    assert not BARE_SETTING.findall(cli("--help").out)


def test_the_checks_see_what_zsh_refuses():
    for word in ("n=[50,200]", "seed=range(3)", "kernel=glob(*)", "data.drop=[id]"):
        assert unquoted_in_shell(f"krbench {word}") and BARE_SETTING.search(f"as in {word}.")
        assert not unquoted_in_shell(f"krbench '{word}'  # {word}")
        assert not BARE_SETTING.search(f"as in '{word}'.")
