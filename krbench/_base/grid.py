"""Grids of sizes and ridges, as users write them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from krbench._base import checks
from krbench._base.errors import bad_value

MOST_POINTS = 10_000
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
    points = [point for item in items(value) for point in _expand(key, item, None)]
    return _distinct(key, value, [checks.number(key, point, least=least) for point in points])


def sizes(value: object, d: int, pool: int | None) -> tuple[int, ...]:
    """Sorted and distinct. `pool` is None where rows are drawn as needed."""
    if isinstance(value, str) and value == "auto":
        last = min(max(1000, 2 * d), 4000, pool or 4000)
        value = [f"log:{10 if last > 10 else 1}:{last}:25", min(d, last)]
    points: list[object] = []
    for item in items(value):
        expanded = _expand("n", item, pool)
        points += [round(point) for point in expanded] if isinstance(item, str) else expanded
    return _distinct("n", value, [checks.integer("n", point) for point in points])


def check_pool(key: str, size: int, pool: int | None) -> None:
    if pool is not None and size > pool:
        raise bad_value(key, size, f"the data has {pool:,} training rows. Ask for no more.")


def _expand(key: str, item: object, pool: int | None) -> list[Any]:
    if not isinstance(item, str):
        return [item]
    if key == "n" and "all" in item.split(":"):
        if pool is None:
            raise bad_value(key, item, "synthetic rows are drawn as needed, so give a number.")
        if item == "all":
            return [pool]
    try:
        spacing, *ends, count = item.split(":")
        first, last = (pool if pool and end == "all" else float(end) for end in ends)
        space = {"log": np.geomspace, "lin": np.linspace}[spacing]
        if not (1 <= int(count) <= MOST_POINTS and np.isfinite([first, last]).all()):
            raise bad_value(key, item, f"give finite ends and a count from 1 to {MOST_POINTS:,}.")
    except (ValueError, KeyError):
        extra = ", all or auto" if key == "n" else ""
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
