"""Finding the rows of totals, which would pass for examples."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from krbench._base.rows import Array
from krbench.data._tables.kinds import as_numbers, other_than_numbers
from krbench.data._tables.reading import listed, place, row_name

_TOTAL = re.compile(r"(.* )?(sub-?)?totals? ?:?", re.IGNORECASE)
# The other words also name categories, so they count only where they stand once in a column.
_ANY = re.compile(rf"{_TOTAL.pattern}|(sum|summe|gesamt|mean|average|avg) ?:?", re.IGNORECASE)
_LEAST_TERMS = 4  # fewer may add up to another row by chance


def find_totals(frame: pd.DataFrame) -> tuple[NDArray[np.bool_], list[str], list[str]]:
    """Which rows are examples, a remark on the others, and a caution about a doubtful one.

    Ask before any column is left out, since that column may hold the word Total.
    """
    ordinary = np.ones(len(frame), bool)
    if _surely_none(frame):
        return ordinary, [], []
    x, labels, ends = as_numbers(frame), _labels(frame), (0, len(frame) - 1)
    ordinary[list(labels)] = False
    with np.errstate(over="ignore", invalid="ignore"):
        known = np.isfinite(x) & ordinary[:, None]
        sums, counts = x.sum(axis=0, where=known), known.sum(axis=0)
        totals, doubtful, start = [], [], 0
        for row in sorted(labels):
            column, word, once = labels[row]
            run, start = np.nansum(x[start:row], axis=0), row + 1
            matches = _near(x[row], run) | _near(x[row], sums) | _near(x[row], sums / counts)
            if _mostly(matches, x[row]) or (once and row in ends and _TOTAL.fullmatch(word)):
                totals.append(row)
            elif _TOTAL.fullmatch(word):
                doubtful.append(f"{place(frame, row, column)} holds {word!r}")
        totals += [row for row in {*ends} - {*labels} if _sums_others(x, row, sums, counts)]
    names = listed(row_name(frame, row) for row in sorted(totals))
    advice = "but not the sums of other rows. If it is no example, remove it"
    return (
        ~np.isin(np.arange(len(frame)), totals),
        [f"left out the totals in {names}"] * bool(totals),
        [f"{cause}, {advice}" for cause in doubtful[:1]],
    )


def _surely_none(frame: pd.DataFrame) -> bool:
    """Whether it holds only numbers, and neither end holds a sum. That takes no copy of it."""
    if other_than_numbers(frame) or frame.empty:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        numbers = frame.astype(np.float64)
        sums, ends = numbers.sum(skipna=False).to_numpy(), numbers.iloc[[0, -1]].to_numpy()
        return bool(np.isfinite(sums).all() and not _near(ends, sums - ends).any())


def _labels(frame: pd.DataFrame) -> dict[int, tuple[int, str, bool]]:
    """For each row with a word for totals: its column, the word, and whether it stands once."""
    found: dict[int, tuple[int, str, bool]] = {}
    for column in other_than_numbers(frame):
        cells = [cell if isinstance(cell, str) else "" for cell in frame.iloc[:, column].tolist()]
        marks = {
            w: n for w, n in Counter(cells).items() if (_TOTAL if n > 1 else _ANY).fullmatch(w)
        }
        found |= {row: (column, w, marks[w] == 1) for row, w in enumerate(cells) if w in marks}
    return found


def _sums_others(x: Array, row: int, sums: Array, counts: Array) -> bool:
    """With no word to go by, two columns must add up, or every one that the row fills."""
    values = x[row]
    added = _near(values, sums - values)
    for column in np.flatnonzero(added):
        cells = x[:, column]
        terms = np.count_nonzero(np.nan_to_num(cells)) - 1
        added[column] = terms >= _LEAST_TERMS and np.count_nonzero(cells == values[column]) == 1
    matches = added | _near(values, (sums - values) / (counts - 1))
    alone = (np.isnan(values) != added).all() and np.isnan(values).any()
    return bool(added.any() and (alone or (matches.sum() > 1 and _mostly(matches, values))))


def _near(values: Array, expected: Array) -> NDArray[np.bool_]:
    return np.isclose(values, expected, rtol=1e-3, atol=0) & (values != 0)


def _mostly(matches: NDArray[np.bool_], values: Array) -> bool:
    return bool(matches.sum() > np.count_nonzero(np.nan_to_num(values)) / 2)
