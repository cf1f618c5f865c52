"""A job that forecasts its curves from a pilot, and fits nothing."""

from typing import Any

from tqdm import tqdm

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.base import Extra, Findings
from krbench._run.job import Job
from krbench._solvers.problem import Cell, Cost
from krbench._theory.forecast.curves import pilot_context
from krbench._theory.forecast.extra import Forecast


class _Required(Forecast):
    required = True


class Forecasting(Job):
    verb, reuses_cells = "forecast", False

    def _check(self) -> list[Note]:
        estimator = self.experiment.estimator
        if Forecast.needs not in estimator._gives:
            remedy = "the theory behind forecasts does not cover it. Measure its curve instead."
            raise bad_value("estimator", estimator.name, remedy)
        dropped = [
            getattr(each, "name", str(each))
            for each in self.experiment.extras
            if each != Forecast.name
        ]
        dropped += ["spectrum"] * bool(self.experiment.spectrum)
        text = f"A forecast fits nothing, so it leaves out {', '.join(dropped)}."
        return [Note(f"{text} For both, measure with 'extras=[forecast]'.")] if dropped else []

    def _protocol(self) -> dict[str, Any]:
        return {"extras": [Forecast.name]}

    def asked_extras(self) -> list[type[Extra]]:
        return [_Required]

    def cost(self, sets: list[list[Cell]], free: float) -> Cost:
        return Cost(0, 0)

    def findings(
        self, trial: int, sets: list[list[Cell]], noted: dict[Note, list[Cell]], bar: tqdm
    ) -> Findings:
        context = pilot_context(self.context(trial), self.experiment.pilot)
        described, notes = self.binding(trial).estimator._describe(context)
        bar.update(len(sets[0]))
        shared = {"status": "forecast", **described, **self.context(trial).source.columns}
        return Findings(dict.fromkeys(self.sets[0], shared), notes)
