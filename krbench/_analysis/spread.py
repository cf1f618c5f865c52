"""How far a mean over trials can be trusted, which depends on the rows that the trials share."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from krbench._analysis.labels import grouped
from krbench._analysis.models import Cells, Model
from krbench._analysis.text import listed
from krbench._base.errors import KrbenchError
from krbench._results.columns import jackknife

_FRESH = "Each trial drew new rows, so intervals cover the draw of training and test rows."
_FOLDS = (
    "The test fold rotates, so intervals cover the choice of training and test rows. They are "
    "widened because the folds share training rows (Nadeau and Bengio, 2003)."
)
_PARTS = (
    "There is one test set. Intervals cover the draw of training rows by the trials, and the "
    "sample of test rows by leaving out parts of it."
)
_PARTS_ALONE = (
    "There is one test set, and the trials share most of their training rows. So intervals rest "
    "on leaving out parts of the test set, and are widened for the training rows."
)
_TRAINING_ALONE = "The test set is fixed, and intervals cover the draw of training rows alone."
_SAME_FIT = (
    "The test set is fixed, and n is over half the pool or data.shuffle=false. So the trials are "
    "nearly the same fit, and there is no interval."
)
_ONE_TRIAL = "One trial gives no interval. Raise trials."
_NO_PARTS = (
    "There is one test set, and some rows have no {} on its parts, so other test rows might give "
    "another result. They get no interval or p-value. Run them again, or with data.split=rotate."
)


@dataclass(frozen=True)
class Estimate:
    """Means with Student's t around them. Without a standard error, the rest is empty too."""

    mean: Any
    stderr: Any
    freedom: Any

    @property
    def margin(self) -> Any:
        """Half the width of a 95% interval."""
        return stdtrit(self.freedom, 0.975) * self.stderr

    @property
    def p_value(self) -> Any:
        """Two-sided, against a mean of 0."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.abs(self.mean) / self.stderr
        return 2 * stdtr(self.freedom, -np.where((self.mean == 0) & (self.stderr == 0), 0, t))


class Spread:
    """Of a metric in several columns of cells, over the trials that they all have.

    Args:
        model: Any that met this data.
        n: The size that an interval speaks of.
        needs_parts: Whether one test set without scores on its parts gives no interval at all.
    """

    def __init__(
        self, columns: Sequence[Cells], metric: str, model: Model, n: float, *, needs_parts: bool
    ) -> None:
        trials = sorted(set(columns[0]).intersection(*columns))
        self.cells = [[cells[trial] for cells in columns] for trial in trials]
        self._metric, self._model, self._n, self._needs_parts = metric, model, n, needs_parts
        if model.curve.settings.get("data.split") == "rotate" and "test_fold" not in model.table:
            raise KrbenchError("table: it lacks test_fold. Keep every column of a table.")
        # A row for each trial, or for each test fold.
        self.draws = np.array([[cell[metric] for cell in row] for row in self.cells])
        names = np.unique(folds := self._facts("test_fold"))
        self._rotates = len(names) > 1
        if self._rotates:
            self.draws = np.array([self.draws[folds == name].mean(axis=0) for name in names])

    @classmethod
    def along(cls, model: Model, metric: str, sizes: Iterable[Any], n: Any) -> Self:
        """Of one model, with a column for each size."""
        cells = model.cells(metric)
        return cls([cells[size] for size in sizes], metric, model, n, needs_parts=False)

    def _facts(self, name: str) -> np.ndarray:
        return np.array([row[0].get(name, np.nan) for row in self.cells])

    @cached_property
    def parts(self) -> np.ndarray:
        """The scores by trial, left-out part and column. A column that lacks any is empty."""
        texts = [[cell.get(jackknife(self._metric)) for cell in row] for row in self.cells]
        lists: Any = [[json.loads(t) if isinstance(t, str) else [] for t in row] for row in texts]
        count = max(len(each) for row in lists for each in row)
        full = [[each if len(each) == count else [np.nan] * count for each in row] for row in lists]
        return np.array(full, float).transpose(0, 2, 1)

    @cached_property
    def _same_fit(self) -> bool:
        pool = np.nan_to_num(self._facts("pool_rows")).min()
        return 2 * self._n > pool or self._model.curve.settings.get("data.shuffle") in (False,)

    @cached_property
    def _method(self) -> str:
        if len(self.cells) < 2:
            return _ONE_TRIAL
        if self._model.data_set.settings["data"] == "synthetic":
            return _FRESH
        if self._rotates:
            return _FOLDS
        whole = np.isfinite(self.parts).all(axis=(0, 1)) & (self.parts.shape[1] > 1)
        if whole.any() if self._needs_parts else whole.all():
            return _PARTS_ALONE if self._same_fit else _PARTS
        if self._needs_parts:
            return _NO_PARTS
        return _SAME_FIT if self._same_fit else _TRAINING_ALONE

    @property
    def coverage(self) -> str:
        """What the intervals cover, or why there are none."""
        lacking = self._method in (_PARTS, _PARTS_ALONE) and not np.isfinite(self.parts).all()
        return (self._method + f" {_NO_PARTS}" * lacking).format(self._metric)

    def estimate(self, statistic: Callable[[np.ndarray], Any] = np.asarray) -> Estimate:
        """The mean of a statistic, which takes arrays whose last axis runs over the columns."""
        with np.errstate(divide="ignore", invalid="ignore"):
            draws, count = statistic(self.draws), len(self.draws)
            mean, tested = draws.mean(axis=0), self._facts("n_test").mean()
            if self._method in (_ONE_TRIAL, _NO_PARTS, _SAME_FIT):
                return Estimate(mean, mean * np.nan, np.nan)
            variance = draws.var(axis=0, ddof=1) / count
            if self._method == _FOLDS:
                variance *= 1 + count * tested / self._facts("pool_rows").mean()
            if self._method not in (_PARTS, _PARTS_ALONE):
                return Estimate(mean, np.sqrt(variance), count - 1)
            left_out = statistic(self.parts).mean(axis=0)
            over_parts = left_out.var(axis=0) * (len(left_out) - 1)
            if self._method == _PARTS_ALONE:  # a training row counts as much as a test row
                over_parts *= 1 + tested / self._n
            total = variance + over_parts
            share = np.where(total > 0, variance / total, 1)
            welch = 1 / (share**2 / (count - 1) + (1 - share) ** 2 / (len(left_out) - 1))
            return Estimate(mean, np.sqrt(total), welch)


def coverages(by_name: Iterable[tuple[str, str]]) -> list[str]:
    """Each statement once, after the names that it holds for, unless it holds for all."""
    alike = grouped(by_name, lambda pair: pair[1])
    return [
        (f"{listed(name for name, _ in pairs)}: " if len(alike) > 1 else "") + pairs[0][1]
        for pairs in alike
    ]
