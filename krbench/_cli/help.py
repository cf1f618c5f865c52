"""The text of --help, read from the YAML files so that it needs no heavy import."""

import itertools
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
    config = bundled_dir() / "config.yaml"
    keys = {f"{key}={value}": meaning for key, value, meaning in _keys(config)}
    sections = [_USAGE, _section("keys, with their defaults:", keys)]
    for group in COMPONENTS:
        default = re.findall(rf"- {group}: (\w+)", config.read_text(encoding="utf-8"))[0]
        title = f"{group}=NAME (default: {default}), each with its own keys {group}.KEY:"
        sections.append(_section(title, _group_rows(group, config_dir)))
    if recipes := options("experiment", config_dir):
        title = "experiment=NAME, a recipe whose settings you may override:"
        sections.append(_section(title, {"": ", ".join(recipes)}))
    return "\n\n".join([*sections, _LAUNCHERS])


def _group_rows(group: str, config_dir: Path | None) -> dict[str, str]:
    """Each name with its defaults, then each key that has a comment."""
    names = {name: _keys(file) for name, file in options(group, config_dir).items()}
    meanings: dict[str, dict[str, None]] = {}
    for key, _, meaning in itertools.chain(*names.values()):
        if meaning:
            meanings.setdefault(f"{group}.{key}", {})[meaning] = None
    rows = {name: " ".join(f"{k}={value}" for k, value, _ in keys) for name, keys in names.items()}
    return rows | {key: " | ".join(texts) for key, texts in meanings.items()}


def _keys(file: Path) -> list[tuple[str, str, str]]:
    """The top-level keys, each with its value and its comment."""
    lines = _YAML_LINE.findall(file.read_text(encoding="utf-8", errors="replace"))
    return [(key, value.replace(", ", ","), text) for key, value, text in lines if key != "name"]


def _section(title: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    lines = [title]
    for name, text in rows.items():
        first = f"  {name:{width}}  " if width else "  "
        wrapped = textwrap.wrap(text, _WIDTH - len(first), break_on_hyphens=False)
        lines.append((first + f"\n{'':{len(first)}}".join(wrapped)).rstrip())
    return "\n".join(lines)
