"""Checks for the kinds of setting that only data sets have."""

import codecs
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

from krbench._base.errors import bad_value

Column = str | int
Label = str | int | float


def path(key: str, value: object) -> str | None:
    if value is None:
        return None
    # The command line hands over a name such as 2024 as a number.
    text = str(value) if type(value) is int else value
    if not isinstance(text, str | os.PathLike) or text == "":
        raise bad_value(key, value, "give the path of a file.")
    return os.fsdecode(text)


def columns(key: str, value: object) -> tuple[Column, ...]:
    """One column or several, each by name or by position."""
    items = _items(value)
    if not all(isinstance(item, str | Integral) and not isinstance(item, bool) for item in items):
        raise bad_value(key, value, "give a column's name or position, or a list of them.")
    return tuple(str(item) if isinstance(item, str) else int(item) for item in items)  # type: ignore[call-overload]


def column(key: str, value: object) -> Column:
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise bad_value(key, value, "give one column's name or position.")
    return columns(key, value)[0]


def classes(key: str, value: object, words: Iterable[str]) -> str | tuple[Label, ...]:
    """One of `words`, or the labels to keep, sorted so that their order changes nothing."""
    if isinstance(value, str) and value in words:
        return value
    items = _items(value)
    if all(isinstance(item, str | Real) for item in items):
        labels = sorted({label(item) for item in items}, key=label_order)  # type: ignore[arg-type]
        if len(labels) == len(items) >= 2:
            return tuple(labels)
    raise bad_value(key, value, f"give {' or '.join(words)}, or list two or more different labels.")


def label(value: str | float) -> Label:
    """3, 3.0 and numpy's 3 are one label."""
    if isinstance(value, str):
        return str(value)
    return int(value) if float(value).is_integer() else float(value)


def label_order(value: Label) -> tuple[bool, Label]:
    return isinstance(value, str), value


def encoding(key: str, value: object) -> str:
    try:
        b"0".decode(str(value), errors="ignore")  # refuses codecs that do not give text, too
        return codecs.lookup(str(value)).name
    except (LookupError, UnicodeError):
        raise bad_value(key, value, "give auto, or an encoding such as utf-8 or cp1251.") from None


def _items(value: object) -> list[object]:
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if several else [value]  # type: ignore[call-overload]
