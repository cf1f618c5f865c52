"""Verbs and flags, which may stand anywhere among the overrides."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from krbench._base.errors import KrbenchError, suggest

VERBS = ("forecast", "report", "reproduce")
_CONFIG_DIR_FLAGS = ("--config-dir", "-cd")


@dataclass(frozen=True)
class Arguments:
    overrides: list[str]
    multirun: bool
    config_dir: Path | None
    help: bool
    version: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise KrbenchError(f"{message}. See krbench --help.")


def split_verb(argv: list[str]) -> tuple[str, list[str]]:
    """The verb, or "", and the other arguments."""
    for index, word in enumerate(argv):
        if word in VERBS and not (index and argv[index - 1] in _CONFIG_DIR_FLAGS):
            return word, argv[:index] + argv[index + 1 :]
    return "", argv


def parse_arguments(argv: list[str]) -> Arguments:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument(*_CONFIG_DIR_FLAGS, type=_folder)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    flags, words = parser.parse_known_args(argv)
    for word in words:
        if word.startswith("-"):
            choices = suggest(word, ["--multirun", "--config-dir", "--help", "--version"])
            raise KrbenchError(
                f"{word}: unknown flag. {choices} "
                "Settings take no dashes, as in kernel=rbf or dry_run=true."
            )
    return Arguments(words, **vars(flags))


def _folder(text: str) -> Path:
    folder = Path(text).expanduser().absolute()
    if not folder.is_dir():
        raise KrbenchError(
            f"--config-dir {text}: no such folder. "
            "Give the folder that holds your kernel/, data/, estimator/ or experiment/."
        )
    return folder
