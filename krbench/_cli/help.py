"""The text of --help, read from the YAML files so that it needs no heavy import."""

import itertools
import re
import shlex
import textwrap
from pathlib import Path

from krbench._base.files import bundled_dir
from krbench._cli.groups import COMPONENTS, options
from krbench._cli.verbs import VERBS

_EXAMPLES = """\
examples:
  krbench kernel=rbf data=yearmsd
  krbench data=mnist 'data.classes=[3,7]' estimator=interpolant n=log:10:2000:20
  krbench data=file data.path=mine.csv data.target=price
  krbench -m kernel=rbf,poly kernel.degree=2 'seed=range(4)' hydra/launcher=joblib

flags, in any position:
  -m, --multirun         read A,B and range(N) as a sweep, with a job for each combination
  -cd, --config-dir DIR  also look in DIR/kernel, DIR/data, DIR/estimator and DIR/experiment
  -h, --help             show this text, or after compare, plot or reproduce that verb's keys
  --version              show the version"""
_LAUNCHERS = "hydra/launcher=basic (default), joblib, submitit_local or submitit_slurm"
_WIDTH = 100
_Row = tuple[str, str]
_YAML_LINE = re.compile(r"^(\w+): +(.+?)(?: +# (.*))?$", re.MULTILINE)


def help_text(config_dir: Path | None) -> str:
    config = _read(bundled_dir() / "config.yaml")
    usage = [(" ".join(f"krbench {v.name} {v.usage}".split()), v.purpose) for v in VERBS.values()]
    sections = ["Exact, fast risk curves for kernel regression.", _section("usage:", usage)]
    sections += [_EXAMPLES, _section("keys, with their defaults:", _keys(config))]
    for group in COMPONENTS:
        default = re.findall(rf"- {group}: (\w+)", config)[0]
        title = f"{group}=NAME (default: {default}), each with its own keys {group}.KEY:"
        sections.append(_section(title, _group_rows(group, config_dir)))
    if recipes := options("experiment", config_dir):
        title = "experiment=NAME, a recipe whose settings you may override:"
        sections.append(_section(title, [(n, _heading(_read(f))) for n, f in recipes.items()]))
    return "\n\n".join([*sections, _LAUNCHERS])


def _group_rows(group: str, config_dir: Path | None) -> list[_Row]:
    """Each name, then its keys. Those that were explained above share a line."""
    rows: list[_Row] = []
    for name, file in options(group, config_dir).items():
        text = _read(file)
        keys = [(f"  {setting}", meaning) for setting, meaning in _keys(text)]
        new = [row for row in keys if row[1] and row not in rows]
        others = " ".join(row[0].strip() for row in keys if row not in new)
        rows += [(name, _heading(text)), *new, *[(f"  {others}", "")] * bool(others)]
    return rows


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace")


def _heading(text: str) -> str:
    """The comment that opens a file."""
    lines = itertools.takewhile(lambda line: line.startswith("#"), text.splitlines())
    return " ".join(line.lstrip("# ") for line in lines if "@package" not in line)


def _keys(text: str) -> list[_Row]:
    """The top-level settings, each with its comment."""
    lines = [line for line in _YAML_LINE.findall(text) if line[0] != "name"]
    return [(shlex.quote(f"{key}={value.replace(', ', ',')}"), text) for key, value, text in lines]


def _section(title: str, rows: list[_Row]) -> str:
    width = max((len(name) for name, text in rows if text), default=0)
    lines = [title]
    for name, text in rows:
        indent = " " * (width + 4 if text else 4)
        line = f"  {name:{width}}  {text}"
        lines += textwrap.wrap(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return "\n".join(lines)
