"""How far a mean over trials can be trusted, which depends on the rows that the trials share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from krbench._analysis.labels import grouped
from krbench._analysis.text import listed
from krbench._base.errors import KrbenchError
from krbench._results.columns import REPEATS

_ROTATE = (
    "data.split=rotate gives one, for rows in no time order and with no test set of their own."
)
_FRESH = "Each trial drew new rows, so intervals cover the draw of training and test rows."
_FOLDS = (
    "The test fold rotates, so intervals cover the choice of training and test rows. They are "
    "widened because the folds share training rows (Nadeau and Bengio, 2003)."
)
_FIXED = (
    "The test set is fixed, so intervals cover the draw of training rows alone, and other test "
    "rows may give another result. Where any rows may test, data.split=rotate covers both."
)
_ONE_TRIAL = "One trial gives no interval. Raise trials."
_UNSHUFFLED = (
    f"With data.shuffle=false all trials share their rows, so there is no interval. {_ROTATE}"
)
_SAME_FIT = (
    "The test set is fixed and n is over half the pool, so the trials are nearly the same fit and "
    f"there is no interval. {_ROTATE}"
)
_UNKNOWN_POOL = (
    f"{_FIXED} These rows were stored without pool_rows, so check that n is at most half the pool: "
    "past that, the trials are nearly the same fit and the intervals too narrow."
)


class Spread:
    """Of `values`, which has a row for each seed and trial. `rows` are the table's own.

    `n` is the size that an interval would speak of, where it speaks of one.
    """

    def __init__(self, values: pd.DataFrame, rows: pd.DataFrame, n: float = 0) -> None:
        facts = rows.reindex(columns=[*REPEATS, "test_fold", "pool_rows", "n_test"])
        facts = facts.groupby(list(REPEATS)).first().reindex(values.index).astype(float)
        first, share = rows.iloc[0].dropna(), 0.0
        if first.get("data.split") == "rotate" and "test_fold" not in rows:
            raise KrbenchError("table: it lacks test_fold. Keep every column of a table.")
        if len(values) < 2:
            self.coverage = _ONE_TRIAL
        elif first["data"] == "synthetic":
            self.coverage = _FRESH
        elif facts["test_fold"].nunique() > 1:
            self.coverage, share = _FOLDS, facts["n_test"].mean() / facts["pool_rows"].mean()
            values = values.groupby(facts["test_fold"]).mean()
        elif not first.get("data.shuffle", True):
            self.coverage = _UNSHUFFLED
        elif facts["pool_rows"].notna().any():
            self.coverage = _SAME_FIT if 2 * n > facts["pool_rows"].min() else _FIXED
        elif first.get("resamples", 1) > 1:  # two disjoint training sets fit up to half the pool
            self.coverage = _SAME_FIT if (rows["fits"][rows["n"] == n] == 1).any() else _FIXED
        else:
            self.coverage = _UNKNOWN_POOL
        self.draws = values.to_numpy(float)  # a row for each trial, or for each test fold
        known = self.coverage in (_FRESH, _FOLDS, _FIXED, _UNKNOWN_POOL)
        self.freedom = len(values) - 1 if known else np.nan
        self._factor = 1 / len(values) + share

    def stderr(self, draws: Any) -> Any:
        """Of the mean of each column of `self.draws`, or of anything made from them row by row."""
        squares = ((draws - draws.mean(axis=0)) ** 2).sum(axis=0)
        return np.sqrt(squares / self.freedom * self._factor)

    def margin(self, draws: Any) -> Any:
        """Half the width of a 95% interval."""
        return stdtrit(self.freedom, 0.975) * self.stderr(draws)

    def p_value(self, draws: Any) -> Any:
        """Two-sided, against a mean of 0."""
        size = np.abs(draws.mean(axis=0))
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.freedom, -np.where(size > 0, size / self.stderr(draws), 0))


def coverages(by_name: Iterable[tuple[str, str]]) -> list[str]:
    """Each statement once, after the names that it holds for, unless it holds for all."""
    alike = grouped(by_name, lambda pair: pair[1])
    return [
        (f"{listed(name for name, _ in pairs)}: " if len(alike) > 1 else "") + pairs[0][1]
        for pairs in alike
    ]
