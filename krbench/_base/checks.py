"""Checks that turn a user's value into one canonical type, so equal settings get one id."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real

import numpy as np

from krbench._base.errors import KrbenchError, bad_value, suggest


def number(
    key: str,
    value: object,
    *,
    least: float | None = None,
    above: float | None = None,
    most: float = math.inf,
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise bad_value(key, value, "give a finite number.")
    result = float(value) + 0.0  # turns -0.0 into 0.0
    if least is not None and result < least:
        raise bad_value(key, value, f"give a number that is at least {least:g}.")
    if above is not None and result <= above:
        raise bad_value(key, value, f"give a number above {above:g}.")
    if result > most:
        raise bad_value(key, value, f"the limit is {most:g}.")
    return result


def integer(key: str, value: object, *, least: int = 1, most: float = math.inf) -> int:
    """A whole number. `1e4` counts as one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or int(value) < least:  # type: ignore[call-overload]
        raise bad_value(key, value, f"give a whole number that is at least {least}.")
    if (result := int(value)) > most:  # type: ignore[call-overload]
        raise bad_value(key, value, f"the limit is {most:,}.")
    return result


def flag(key: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise bad_value(key, value, "give true or false.")
    return bool(value)


def choice(key: str, value: object, choices: Iterable[str]) -> str:
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise bad_value(key, value, f"unknown name. {suggest(value, names)}")
    return value


def required_choice(key: str, value: object, choices: Collection[str]) -> str:
    """A choice that has no default."""
    if value is None:
        raise KrbenchError(f"{key} is not set. {suggest('', choices)}")
    return choice(key, value, choices)
