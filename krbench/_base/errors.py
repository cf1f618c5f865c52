"""The exceptions that users' mistakes raise."""

from collections.abc import Iterable
from difflib import get_close_matches


class KrbenchError(Exception):
    """A mistake in the settings, the data or the environment. The message gives the remedy."""


class NoRoom(KrbenchError):
    """The work needs more memory than is free."""


class Unavailable(KrbenchError):
    """A data set is not on this machine and could not be downloaded."""


def bad_value(
    key: str, value: object, remedy: str, kind: type[KrbenchError] = KrbenchError
) -> KrbenchError:
    """The error for a setting, named as on the command line."""
    shown = str(value)
    return kind(f"{key}={shown if len(shown) <= 120 else shown[:117] + '...'}: {remedy}")


def suggest(word: object, choices: Iterable[str]) -> str:
    """List the choices, with the nearest one first if the word looks like a misspelling."""
    names = list(choices)
    nearest = get_close_matches(str(word).lower(), names, n=1)
    guess = f"Did you mean {nearest[0]}? " if nearest else ""
    return f"{guess}Choose from: {', '.join(names)}." if names else "It takes none."
