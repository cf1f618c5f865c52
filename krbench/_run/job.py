"""An experiment with its data opened and its settings checked against it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import fields
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import torch
from tqdm import tqdm

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.base import Context, Extra, Findings
from krbench._results.identity import experiment_id
from krbench._run.binding import Binding
from krbench._run.experiment import Experiment
from krbench._run.points import Point, axes, curves
from krbench._solvers.problem import Cell, Cost
from krbench.data._base import Source
from krbench.estimators._smoother import LinearSmoother


class Job(ABC):
    """A subclass says what a trial does with the cells: measure them, or only forecast them."""

    verb: ClassVar[str]  # on the command line
    reuses_cells: ClassVar[bool]  # whether those of a run on another grid will do

    def __init__(
        self, experiment: Experiment, source: Source, device: torch.device, solver: str = "auto"
    ) -> None:
        self.linear = isinstance(experiment.estimator, LinearSmoother)
        self.experiment, self.source, self.device, self.solver = experiment, source, device, solver
        self.decomposition = self._decomposition()
        self.axes = axes(experiment, source)
        self.points = [Point(*values) for values in product(*self.axes.values())]
        self.notes = [*source.notes, *self._check()]
        self._bindings: dict[Source, Binding] = {}
        first = self.binding(0)
        self.kernel, self.estimator = first.kernel, first.estimator
        self.notes += first.notes
        if self.decomposition == "noise" and source.noise == 0:
            text = "The variance is 0, because decomposition=noise and data.noise is 0."
            self.notes.append(Note(text))
        self.extras: list[Extra] = []
        self.empty: list[str] = []  # the columns of extras that the estimator cannot give
        for kind in self.asked_extras():
            self._add_extra(kind)
        self.id = experiment_id(self.settings, source.digest, self.verb)

    @abstractmethod
    def _check(self) -> list[Note]:
        """Refuse a grid that the data cannot serve."""

    @abstractmethod
    def _protocol(self) -> dict[str, Any]:
        """The settings that only this kind of job has."""

    @abstractmethod
    def asked_extras(self) -> list[type[Extra]]: ...

    @abstractmethod
    def cost(self, sets: list[list[Cell]], free: float) -> Cost:
        """Of `findings`, if a trial had these cells."""

    @abstractmethod
    def findings(
        self, trial: int, sets: list[list[Cell]], noted: dict[Note, list[Cell]], bar: tqdm
    ) -> Findings:
        """The columns of these cells, less the extras that need no fit. Fits add to `noted`."""

    def fits_at(self, n: int) -> int:
        """How many training sets each trial has at this size."""
        return 1

    def binding(self, trial: int) -> Binding:
        source = self.source.for_trial(trial)
        if source not in self._bindings:
            self._bindings[source] = Binding(self.experiment, source, self.device)
        return self._bindings[source]

    def context(self, trial: int, resample: int = 0) -> Context:
        return Context(self.binding(trial).kernel, self.experiment.seed, trial, resample)

    def among(self, cells: Collection[Cell]) -> list[list[Cell]]:
        """`sets`, with these cells only."""
        return [kept for own in self.sets if (kept := [cell for cell in own if cell in cells])]

    def _add_extra(self, kind: type[Extra]) -> None:
        shared = self.estimator, self.decomposition, self.sets, curves(self.points)
        extra = kind(*shared, **self.settings_of(kind))
        if obstacle := extra.obstacle(self.context(0)):
            self.notes.append(Note(f"{kind.name} is empty: {obstacle}."))
            self.empty += [kind.name] if kind.columns is None else kind.columns
        else:
            self.notes += extra.check(self.context(0))
            self.extras.append(extra)

    def _decomposition(self) -> str:
        asked, estimator = self.experiment.decomposition, self.experiment.estimator
        if asked == "noise" and not self.linear:
            remedy = (
                f"estimator={estimator.name} is not linear in y, so its variance over the noise "
                "has no exact form. Use decomposition=resample."
            )
            raise bad_value("decomposition", asked, remedy)
        if asked == "auto":
            return "noise" if self.source.knows_f and self.linear else "resample"
        return asked

    def settings_of(self, extra: type[Extra]) -> dict[str, Any]:
        own = fields(extra)[len(fields(Extra)) :]
        return {field.name: getattr(self.experiment, field.name) for field in own}

    @cached_property
    def sets(self) -> list[list[Cell]]:
        """The distinct cells that each of a trial's training sets is fitted on."""
        fits = {n: self.fits_at(n) for n in self.axes["n"]}
        cells = sorted({point.cell for point in self.points})
        return [[c for c in cells if fits[c.n] > index] for index in range(max(fits.values()))]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By command-line key, with `auto` as that word. One that has no effect is left out."""
        settings = {
            "data": self.experiment.data.name,
            **self.experiment.data._settings(),
            **self.binding(0).settings,
            **self.binding(0).automatic,
            **{key: values for key, values in self.axes.items() if values != (None,)},
            "seed": self.experiment.seed,
            "decomposition": self.decomposition,
            **self._protocol(),
        }
        for extra in self.extras:
            settings |= self.settings_of(type(extra))
        # Through JSON, so that a new record equals one that was read back.
        return json.loads(json.dumps(settings, default=str))
