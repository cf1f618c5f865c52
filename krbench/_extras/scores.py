"""Turn fits into the measured columns. Every estimator is scored here."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from krbench._base.errors import KrbenchError
from krbench._extras import EXTRAS
from krbench._extras.base import Extra
from krbench._extras.classes import misclassified
from krbench._extras.errors import mean_square
from krbench._results.columns import column
from krbench._solvers.problem import Fit
from krbench.data._base import Array, Indices, Rows, Source


class Score:
    """One cell's columns, over the training sets of one trial."""

    def __init__(
        self, source: Source, test: Rows, decomposition: str, extras: Sequence[Extra]
    ) -> None:
        self._source, self._test, self._decomposition = source, test, decomposition
        self._extras = extras
        self._values: dict[str, list[Any]] = defaultdict(list)
        self._mean: Array | None = None
        self._scatter = 0.0

    def add(self, fit: Fit, reach: Callable[[Indices], Array]) -> None:
        """The fit's targets are y, or [y, f]. `reach` is as `misclassified` takes it."""
        if fit.status == "failed":
            self.note({"status": fit.status})
            return
        outputs, test, noise = self._source.outputs, self._test, self._source.noise
        predictions = fit.predictions[:, :outputs]
        values: dict[str, Any] = {"imprecise": False}
        values |= {name: value for name, value in fit.columns.items() if name not in EXTRAS}
        values |= {"status": fit.status, "test_mse": mean_square(predictions - test.y)}
        if not np.isfinite(values["test_mse"]):
            raise KrbenchError(
                f"n={fit.cell.n}: the squared errors overflow. Rescale the targets, or the inputs "
                "with data.scale."
            )
        if self._source.labelled:
            values["test_error"] = misclassified(predictions, test.f, reach)
        if self._decomposition == "noise":
            values["bias"] = mean_square(fit.predictions[:, -outputs:] - test.f)
            values["variance"] = noise**2 * fit.columns["noise_gain"] * outputs if noise else 0.0
        for extra in self._extras:
            values |= extra.of_fit(replace(fit, predictions=predictions), test)
        self.note(values)
        if self._decomposition == "resample":
            self._add_scatter(predictions)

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
