"""The command line that repeats a stored experiment."""

import re
import shlex

from krbench._results.record import Record

_BARE = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*")
_KEYWORDS = ("true", "false", "null", "inf", "nan")


def _hydra_value(value: object) -> str:
    """A value in Hydra's override grammar, which reads it back with the same type."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_hydra_value, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    if _BARE.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    # A backslash is special only before an interpolation, a quote or the closing quote.
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: 2 * m[1] + (m[2] and '\\"'), literal) + '"'


def command(record: Record, trials: int) -> str | None:
    """For a POSIX shell; None where the experiment held Python objects.

    Every setting is spelt out, so the command does not depend on the defaults.
    """
    if record.verb is None:
        return None
    settings = record.settings | {"trials": trials}
    if settings["kernel"] in ("none", "precomputed"):  # set by the estimator or the data
        del settings["kernel"]
    overrides = [f"{key}={_hydra_value(v)}" for key, v in settings.items() if v is not None]
    return shlex.join(["python", "-m", "krbench", *record.verb.split(), *overrides])
