"""An experiment with its data opened and its `auto` settings resolved."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import fields
from functools import cached_property
from typing import Any, ClassVar

import torch
from tqdm import tqdm

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.base import Extra, Findings
from krbench._results.identity import experiment_id
from krbench._run.experiment import Experiment
from krbench._run.points import axes, curves, points
from krbench._solvers.problem import Cell, Cost
from krbench.data._base import Source
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels import Linear
from krbench.kernels._base import Kernel
from krbench.kernels._bound import BoundKernel
from krbench.kernels._precomputed import Precomputed


class Job(ABC):
    """A subclass says what a trial does with the cells: measure them, or only forecast them."""

    verb: ClassVar[str]  # on the command line
    reuses_cells: ClassVar[bool]  # whether those of a run on another grid will do

    def __init__(
        self, experiment: Experiment, source: Source, device: torch.device, solver: str = "auto"
    ) -> None:
        self.linear = isinstance(experiment.estimator, LinearSmoother)
        self.experiment, self.source, self.solver = experiment, source, solver
        self.decomposition = self._decomposition()
        self.axes = axes(experiment, source)
        self.points = points(self.axes)
        self.notes = [*source.notes, *self._check()]
        self.kernel = BoundKernel(self._kernel(), source, device)
        self.notes += self.kernel.check()
        self.estimator = experiment.estimator._resolve(self.kernel)
        if self.decomposition == "noise" and source.noise == 0:
            text = "The variance is 0, because decomposition=noise and data.noise is 0."
            self.notes.append(Note(text))

        self.extras: list[Extra] = []
        self.empty: list[str] = []  # the columns of extras that the estimator cannot give
        for kind in self.asked_extras():
            shared = self.estimator, self.decomposition, self.folds, curves(self.points)
            extra = kind(*shared, **self.settings_of(kind))
            if obstacle := extra.obstacle(self.context(0)):
                self.notes.append(Note(f"{kind.name} is empty: {obstacle}."))
                self.empty += [kind.name] if kind.columns is None else kind.columns
            else:
                self.notes += extra.check(self.context(0))
                self.extras.append(extra)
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
    def cost(self, folds: list[list[Cell]], free: float) -> Cost:
        """Of `findings`, if a trial had these cells."""

    @abstractmethod
    def findings(
        self, trial: int, folds: list[list[Cell]], noted: dict[Note, list[Cell]], bar: tqdm
    ) -> Findings:
        """The columns of these cells, less the extras that need no fit. Fits add to `noted`."""

    def fits_at(self, n: int) -> int:
        """How many training sets each trial has at this size."""
        return 1

    def context(self, trial: int, fold: int = 0) -> Context:
        kernel = self.kernel.on(self.source.for_trial(trial))
        return Context(kernel, self.experiment.seed, trial, fold)

    def among(self, cells: Collection[Cell]) -> list[list[Cell]]:
        """`folds`, with these cells only."""
        return [kept for fold in self.folds if (kept := [cell for cell in fold if cell in cells])]

    def _kernel(self) -> Kernel:
        estimator, data = self.experiment.estimator, self.experiment.data
        if estimator._needs_features and not self.source.has_features:
            remedy = f"it needs features, and data={data.name} has only a kernel matrix."
            raise bad_value("estimator", estimator.name, f"{remedy} Use krr or tuned.")
        if data._kernel:
            return Precomputed()
        # A stand-in, so that a kernel which is ignored cannot stop the run.
        return self.experiment.kernel if estimator._uses_kernel else Linear()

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
    def folds(self) -> list[list[Cell]]:
        """The distinct cells that each of a trial's training sets is fitted on."""
        fits = {n: self.fits_at(n) for n in self.axes["n"]}
        cells = sorted({point.cell for point in self.points})
        return [[c for c in cells if fits[c.n] > fold] for fold in range(max(fits.values()))]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting by its command-line key. One that has no effect is left out."""
        kernel = {"kernel": "none"}
        if self.estimator._uses_kernel:
            own = self.estimator._kernel_settings(self.kernel.settings())
            kernel = {"kernel": self.kernel.spec.name, **own}
        settings = {
            "data": self.experiment.data.name,
            **self.experiment.data._settings(),
            **kernel,
            "estimator": self.estimator.name,
            **self.estimator._settings(),
            **{key: values for key, values in self.axes.items() if values != (None,)},
            "seed": self.experiment.seed,
            "decomposition": self.decomposition,
            **self._protocol(),
        }
        for extra in self.extras:
            settings |= self.settings_of(type(extra))
        # Through JSON, so that a new record equals one that was read back.
        return json.loads(json.dumps(settings, default=str))
