"""Grids of sizes and ridges, as users write them."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from krbench._base import checks
from krbench._base.errors import bad_value

MOST_POINTS = 10_000
MOST_ROWS = 10**15  # far past memory, since a forecast may ask for any size
_SPELLINGS = "a number, a list, log:FIRST:LAST:COUNT or lin:FIRST:LAST:COUNT"


def items(value: object) -> tuple[object, ...]:
    """A list, range, array or tensor as a tuple of Python values; anything else as one item."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        first = zip(range(MOST_POINTS + 1), value, strict=False)
        return tuple(item.tolist() if hasattr(item, "tolist") else item for _, item in first)
    return (value,)


def numbers(key: str, value: object, *, least: float | None = 0) -> tuple[float, ...]:
    """Sorted and distinct."""
    points = [point for item in items(value) for point in _expand(key, item)]
    return _distinct(key, value, [checks.number(key, point, least=least) for point in points])


def sizes(value: object, d: int, pool: int | None) -> tuple[int, ...]:
    """Sorted and distinct. `pool` is None where rows are drawn as needed."""
    points: list[Any] = []
    for item in items(value):
        if isinstance(item, str) and item == "auto":
            last = min(max(1000, 2 * d), 4000, pool or 4000)
            points += sizes(
                [f"log:{10 if last > 10 else 1}:{last}:25", min(d, last) or last], d, pool
            )
        elif isinstance(item, str):
            points += map(round, _expand("n", item, partial(_size, d=d, pool=pool)))
        else:  # a list may come from np.logspace, but a lone 2.5 is a mistake
            spaced = item is not value and isinstance(item, float) and 1 <= item < math.inf
            points.append(round(item) if spaced else item)  # type: ignore[call-overload]
    return _distinct("n", value, [checks.integer("n", each, most=MOST_ROWS) for each in points])


def _size(word: str, d: int, pool: int | None) -> float:
    """A number, a multiple of d, or `all`."""
    if word == "all":
        if pool is None:
            raise bad_value("n", word, "synthetic rows are drawn as needed, so give a number.")
        return pool
    if not word.endswith("d"):
        return float(word)
    if not d:
        raise bad_value("n", word, "this data has no features, so give a number.")
    size = float(word.removesuffix("d") or 1) * d
    return max(1, size) if size > 0 else size


def check_pool(key: str, size: int, pool: int | None) -> None:
    if pool is not None and size > pool:
        raise bad_value(key, size, f"the data has {pool:,} training rows. Ask for no more.")


def _expand(key: str, item: object, read: Callable[[str], float] = float) -> list[Any]:
    if not isinstance(item, str):
        return [item]
    try:
        if key == "n" and item.endswith(("all", "d")):
            return [checks.number(key, read(item))]
        spacing, *ends, count = item.split(":")
        first, last = map(read, ends)
        space = {"log": np.geomspace, "lin": np.linspace}[spacing]
        if not (1 <= int(count) <= MOST_POINTS and np.isfinite([first, last]).all()):
            raise bad_value(key, item, f"give finite ends and a count from 1 to {MOST_POINTS:,}.")
    except (ValueError, KeyError):
        extra = ", a multiple of d such as 2d, all or auto" if key == "n" else ""
        raise bad_value(key, item, f"give {_SPELLINGS}{extra}.") from None
    if spacing == "log" and min(first, last) <= 0:
        remedy = f"a log grid needs ends above 0. To add 0, write '{key}=[0,log:1e-6:1:7]'."
        raise bad_value(key, item, remedy)
    # Twelve digits, so that the grid holds 1e-05 and not 9.999999999999999e-06.
    return [float(f"{point:.12g}") for point in space(first, last, int(count))]  # type: ignore[operator]


def _distinct(key: str, value: object, points: list[Any]) -> tuple[Any, ...]:
    if not 1 <= len(points) <= MOST_POINTS:
        raise bad_value(key, value, f"give from 1 to {MOST_POINTS:,} values.")
    return tuple(sorted(set(points)))
