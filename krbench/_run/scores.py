"""Turn fits into the measured columns. Every estimator is scored here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.rows import Array, Indices
from krbench._extras.base import Extra
from krbench._extras.classes import misclassified
from krbench._extras.errors import Loss, mean_square, squares
from krbench._results.columns import RESERVED, column, jackknife
from krbench._run.extras import EXTRAS
from krbench._solvers.problem import Fit
from krbench.data._base import Rows, Source

_LARGEST_SQUARE = 1e290  # with room for sums
_OVERFLOW = Note(
    "Some fits have errors too large to square, and their rows are failed. If the targets "
    "themselves are that large, rescale them.",
    warning=True,
)


class Parts(NamedTuple):
    """Of a fixed test set."""

    codes: Indices  # each row's part
    others: Array  # from the parts' sums to the mean without each part

    @classmethod
    def of(cls, codes: Indices, count: int) -> Self | None:
        """A part that this trial drew no row of keeps its place, so that trials line up."""
        rest = len(codes) - np.bincount(codes, minlength=count)
        return cls(codes, (1 - np.eye(count)) / rest[:, None]) if rest.all() else None


class Score:
    """One cell's columns, over the training sets of one trial."""

    def __init__(
        self,
        source: Source,
        test: Rows,
        parts: Parts | None,
        decomposition: str,
        extras: Sequence[Extra],
    ) -> None:
        self._source, self._test, self._decomposition = source, test, decomposition
        self._extras, self._parts = extras, parts
        self._values: dict[str, list[Any]] = defaultdict(list)
        self._mean: Array | None = None
        self._scatter = 0.0

    def add(self, fit: Fit, reach: Callable[[Indices], Array]) -> Sequence[Note]:
        """The fit's targets are y, or [y, f]. `reach` is as `misclassified` takes it."""
        outputs, test, noise = self._source.outputs, self._test, self._source.noise
        predictions = fit.predictions[:, :outputs]
        errors = squares(predictions - test.y)
        if fit.status == "failed" or not errors.max() < _LARGEST_SQUARE:
            self.note({"status": "failed"})
            return fit.notes if fit.status == "failed" else [_OVERFLOW]
        values: dict[str, Any] = {"imprecise": False}
        values |= {name: value for name, value in fit.columns.items() if name not in EXTRAS}
        for extra in self._extras:
            of_y = replace(fit, predictions=predictions)
            values |= extra.of_fit(of_y, test)
            if isinstance(extra, Loss):
                values |= self._scored(extra.name, extra.by_row(of_y, test), extra.power)
        if taken := RESERVED.intersection(values):
            raise KrbenchError(f"The table has a column {min(taken)!r}. Give yours another name.")
        values |= {"status": fit.status, **self._scored("test_mse", errors)}
        if self._source.labelled:
            values |= self._scored("test_error", misclassified(predictions, test.f, reach))
        if self._decomposition == "noise":
            values["bias"] = mean_square(fit.predictions[:, -outputs:] - test.f)
            values["variance"] = noise**2 * fit.columns["noise_gain"] * outputs if noise else 0.0
        self.note(values)
        if self._decomposition == "resample":
            self._add_scatter(predictions)
        return fit.notes

    def _scored(self, name: str, losses: Array, power: float = 1.0) -> dict[str, Any]:
        """Their mean, and with one fixed test set their mean without each of its parts."""
        values = {name: (losses.sum() / len(losses)) ** power}
        if self._parts is not None and np.isfinite(values[name]):
            sums = np.bincount(self._parts.codes, losses, len(self._parts.others))
            values[jackknife(name)] = (self._parts.others @ sums) ** power
        return values

    def note(self, values: Mapping[str, Any]) -> None:
        """Keep columns of one fit."""
        for name, value in values.items():
            self._values[name].append(value)

    def _add_scatter(self, predictions: Array) -> None:
        """Welford's update, which does not cancel when the fits nearly agree."""
        if self._mean is None:
            self._mean = predictions.copy()
            return
        fits, step = len(self._values["test_mse"]), predictions - self._mean
        self._mean += step / fits
        self._scatter += mean_square(step) * (fits - 1) / fits

    def columns(self) -> dict[str, Any]:
        fits = len(self._values["status"])
        columns: dict[str, Any] = {"bias": np.nan, "variance": np.nan, "fits": fits}
        if "failed" in self._values["status"]:  # a mean of the other fits would flatter
            return columns | {"status": "failed", "test_mse": np.nan}
        columns |= {name: column(name).combine(values) for name, values in self._values.items()}
        if fits > 1:
            columns["variance"] = self._scatter / (fits - 1)
            columns["bias"] = columns["test_mse"] - columns["variance"]
        return columns
