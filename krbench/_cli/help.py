"""The text of --help, read from the YAML files so that it needs no heavy import."""

import re
import textwrap
from pathlib import Path

from krbench._cli.groups import COMPONENTS, bundled_dir, options

_USAGE = """\
Exact, fast risk curves for kernel regression.

usage:
  krbench [KEY=VALUE ...]           measure test MSE, bias and variance against n
  krbench -m [KEY=A,B ...]          sweep: one job for each combination, then one comparison
  krbench forecast [KEY=VALUE ...]  predict the curves from a pilot sample; takes -m too
  krbench report [DIR]              one HTML page on all that DIR holds (default: runs)
  krbench reproduce                 the paper's experiments and a verdict on each claim

examples:
  krbench kernel=rbf data=yearmsd
  krbench data=mnist 'data.classes=[3,7]' estimator=interpolant n=log:10:2000:20
  krbench data=file data.path=mine.csv data.target=price
  krbench -m kernel=rbf,poly kernel.degree=2 'seed=range(4)' hydra/launcher=joblib

flags, in any position:
  -m, --multirun         read A,B and range(N) as sweeps
  -cd, --config-dir DIR  also look in DIR/kernel, DIR/data, DIR/estimator and DIR/experiment
  -h, --help             show this text
  --version              show the version"""
_LAUNCHERS = "hydra/launcher=basic (default), joblib, submitit_local or submitit_slurm"
_WIDTH = 100
_YAML_LINE = re.compile(r"^(\w+): +(.+?)(?: +# (.*))?$", re.MULTILINE)


def help_text(config_dir: Path | None) -> str:
    config = (bundled_dir() / "config.yaml").read_text(encoding="utf-8")
    keys = {_setting(key, value): meaning for key, value, meaning in _YAML_LINE.findall(config)}
    sections = [_USAGE, _section("keys, with their defaults:", keys)]
    for group in COMPONENTS:
        files = options(group, config_dir)
        default = re.findall(rf"- {group}: (\w+)", config)[0]
        title = f"{group}=NAME (default: {default}), with the keys {group}.KEY:"
        sections.append(_section(title, {name: _fields(file) for name, file in files.items()}))
    if recipes := options("experiment", config_dir):
        title = "experiment=NAME, a recipe whose settings you may override:"
        sections.append(_section(title, {"": ", ".join(recipes)}))
    return "\n\n".join([*sections, _LAUNCHERS])


def _fields(file: Path) -> str:
    lines = _YAML_LINE.findall(file.read_text(encoding="utf-8", errors="replace"))
    return " ".join(_setting(key, value) for key, value, _ in lines if key != "name")


def _setting(key: str, value: str) -> str:
    return f"{key}={value.replace(', ', ',')}"


def _section(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    lines = [title]
    for name, text in rows.items():
        first = f"  {name:{width}}  " if width else "  "
        wrapped = textwrap.wrap(text, _WIDTH - len(first), break_on_hyphens=False)
        lines.append((first + f"\n{'':{len(first)}}".join(wrapped)).rstrip())
    return "\n".join(lines)
