"""A few characters can stand for billions of jobs or values. They are counted, not expanded."""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from krbench._base.errors import KrbenchError
from krbench._cli.groups import GROUPS

MOST_JOBS = 100_000
MOST_VALUES = 100_000
MOST_YAML_BYTES = 10**6
_REFERENCE = re.compile(r"\$\{\s*\.*([\w.]+)")


def check_jobs(count: float, what: str) -> None:
    if count > MOST_JOBS:
        raise KrbenchError(f"{what}: the limit is {MOST_JOBS:,} jobs in one sweep. Split it.")


def check_yaml(config_dir: Path | None) -> None:
    """The user's files, with each alias counted as all that it repeats."""
    folders = [config_dir / group for group in (*GROUPS, "hydra")] if config_dir else []
    for file in (file for folder in folders for file in folder.rglob("*.yaml") if file.is_file()):
        if file.stat().st_size > MOST_YAML_BYTES:
            raise KrbenchError(f"{file}: the limit is {MOST_YAML_BYTES:,} bytes of YAML.")
        try:
            root = yaml.compose(file.read_bytes())
        except (yaml.YAMLError, RecursionError):  # Hydra says why, if the file is used
            continue
        _check(root, _nodes_in, f"{file}: with its aliases, it")


def check_references(settings: Any) -> None:
    """One job's settings, with each ${key} counted as all that it repeats."""
    texts: dict[str, str] = {}  # by the key's last name, which a relative reference has too

    def gather(mapping: dict[str, Any]) -> None:
        for key, value in mapping.items():
            texts[str(key)] = texts.get(str(key), "") + str(value)
            gather(value if isinstance(value, dict) else {})

    def referred_to(key: str) -> list[str]:
        text = texts.get(key, "") if key else str(settings)
        return [found.rpartition(".")[2] for found in _REFERENCE.findall(text)]

    gather(settings)
    _check("", referred_to, "With its ${...} references, the configuration")


def _nodes_in(node: Any) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [each for pair in node.value for each in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _check(root: Hashable, below: Callable[[Any], Iterable[Hashable]], what: str) -> None:
    entered = set()

    @cache
    def size(node: Hashable) -> int:
        if node in entered:  # a loop, which OmegaConf refuses
            return 1
        entered.add(node)
        return 1 + sum(map(size, below(node)))

    if size(root) > MOST_VALUES:
        raise KrbenchError(f"{what} holds more than the limit of {MOST_VALUES:,} values.")
