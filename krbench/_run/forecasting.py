"""A job that forecasts its curves from a pilot, and fits nothing."""

from collections.abc import Callable
from typing import Any

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.base import Extra, Findings
from krbench._extras.forecast.curves import pilot_context
from krbench._extras.forecast.extra import Forecast
from krbench._run.job import Job
from krbench._solvers.problem import Cell, Cost


class _Required(Forecast):
    required = True


class Forecasting(Job):
    verb = "forecast"

    def _check(self) -> list[Note]:
        estimator = self.experiment.estimator
        if Forecast.needs not in estimator._gives:
            remedy = "the theory behind forecasts does not cover it. Measure its curve instead."
            raise bad_value("estimator", estimator.name, remedy)
        return []

    def _protocol(self) -> dict[str, Any]:
        return {"extras": [Forecast.name]}

    def asked_extras(self) -> list[type[Extra]]:
        return [_Required]

    def cost(self, folds: list[list[Cell]], free: float) -> Cost:
        return Cost(0, 0)

    def findings(self, trial: int, on_fit: Callable[[], object]) -> Findings:
        context = pilot_context(self.context(trial), self.experiment.pilot)
        described, notes = self.estimator._describe(context)
        for _ in self.folds[0]:
            on_fit()
        return Findings(
            {cell: {"status": "forecast", **described} for cell in self.folds[0]}, notes
        )
