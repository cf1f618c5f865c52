"""Verbs and flags, which may stand anywhere among the overrides."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from krbench._base.errors import KrbenchError, suggest


@dataclass(frozen=True)
class Arguments:
    typed: list[str]
    verb: str
    overrides: list[str]
    multirun: bool
    config_dir: Path | None
    help: bool
    version: bool


@dataclass(frozen=True)
class Verb:
    name: str
    usage: str  # what follows the name
    purpose: str
    run: Callable[[Arguments], int]  # gives the exit status
    help: str = ""  # for `krbench VERB --help`, where the general text will not do


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise KrbenchError(f"{message}. See krbench --help.")


def parse_arguments(argv: list[str], verbs: Collection[str]) -> Arguments:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("--config-dir", "-cd", type=_folder)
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
    verb = next((word for word in words if word and word in verbs), "")
    if verb:
        words.remove(verb)
    elif words and words[0].isalpha() and not flags.help:
        raise KrbenchError(f"{words[0]}: unknown verb. {suggest(words[0], filter(None, verbs))}")
    return Arguments(argv, verb, words, **vars(flags))


def _folder(text: str) -> Path:
    folder = Path(text).expanduser().absolute()
    if not folder.is_dir():
        raise KrbenchError(
            f"--config-dir {text}: no such folder. "
            "Give the folder that holds your kernel/, data/, estimator/ or experiment/."
        )
    return folder
