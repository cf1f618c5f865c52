"""Turn fits into the measured columns. Every estimator is scored here."""

from collections import defaultdict
from typing import Any

import numpy as np

from krbench._base.errors import KrbenchError
from krbench._solvers.problem import Fit
from krbench.data._base import Array, Rows, Source

_WORST_FIRST = ("indefinite", "rank_deficient", "ok")
_EXTRAS = ("noise_gain", "loo_mse", "gcv_mse", "dof")


class Score:
    """One cell's columns, over the training sets of one trial."""

    def __init__(self, source: Source, test: Rows, decomposition: str) -> None:
        self._source, self._test, self._decomposition = source, test, decomposition
        self._values: dict[str, list[Any]] = defaultdict(list)
        self._mean: Array | None = None
        self._scatter = 0.0

    def add(self, fit: Fit) -> None:
        """The fit's targets are y, or [y, f]."""
        outputs, test = self._source.outputs, self._test
        predictions = fit.predictions[:, :outputs]
        values: dict[str, Any] = {
            "test_mse": _mean_square(predictions - test.y),
            "status": fit.status,
            **fit.columns,
        }
        if not np.isfinite(values["test_mse"]):
            raise KrbenchError(
                f"n={fit.cell.n}: the squared errors overflow. Rescale the targets, or the inputs "
                "with data.scale."
            )
        if (offset := self._source.label_offset) is not None:
            wrong = _classes(predictions + offset) != _classes(test.f + offset)
            values["test_error"] = wrong.mean()
        if self._decomposition == "noise":
            noise = self._source.noise
            values["bias"] = _mean_square(fit.predictions[:, -outputs:] - test.f)
            values["variance"] = noise**2 * fit.columns.get("noise_gain", 0.0) * outputs
        for name, value in values.items():
            self._values[name].append(value)
        if self._decomposition == "resample":
            self._add_scatter(predictions)

    def _add_scatter(self, predictions: Array) -> None:
        """Welford's update, which does not cancel when the fits nearly agree."""
        if self._mean is None:
            self._mean = predictions.copy()
            return
        fits, step = len(self._values["test_mse"]), predictions - self._mean
        self._mean += step / fits
        self._scatter += _mean_square(step) * (fits - 1) / fits

    def columns(self, extras: tuple[str, ...]) -> dict[str, Any]:
        values, fits = self._values, len(self._values["test_mse"])
        averaged = ["test_mse", "train_mse", "bias", "variance", "test_error"]
        averaged += [name for name in _EXTRAS if name in extras]
        columns: dict[str, Any] = {"bias": np.nan, "variance": np.nan}
        columns |= {name: float(sum(values[name])) / fits for name in averaged if name in values}
        if fits > 1:
            columns["variance"] = self._scatter / (fits - 1)
            columns["bias"] = columns["test_mse"] - columns["variance"]
        return columns | {
            "fits": fits,
            "status": min(values["status"], key=_WORST_FIRST.index),
            "rank": min(values["rank"]),
            "route": "+".join(sorted(set(values["route"]))),
        }


def _mean_square(errors: Array) -> float:
    """Summed over outputs, averaged over rows."""
    return float(np.einsum("ij,ij->", errors, errors)) / len(errors)


def _classes(scores: Array) -> np.ndarray:
    return scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(1)
