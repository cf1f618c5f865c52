"""An experiment with its data opened, its `auto` settings resolved, and its id."""

import json
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import xxhash

from krbench import data as data_sets
from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.bound import check_bound
from krbench._run.experiment import Experiment
from krbench._solvers.problem import Cell, Shape
from krbench.data._base import Source
from krbench.estimators._base import Context
from krbench.kernels._bound import BoundKernel

# Raise this with any change that alters a stored number, so that old trials are not resumed.
NUMERICS_REVISION = 1
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Point:
    """One row of the grid."""

    n: int
    ridge: float
    ridge_decay: float

    @property
    def lam(self) -> float:
        return self.ridge * self.n**-self.ridge_decay

    @property
    def cell(self) -> Cell:
        # Not n·λ: this way the shift is exactly the same at every n when ridge_decay is 1.
        return Cell(self.n, self.ridge * self.n ** (1 - self.ridge_decay))


class Job:
    """Without `measure`, the job forecasts its curves and fits nothing."""

    def __init__(
        self, experiment: Experiment, source: Source, device: torch.device, measure: bool = True
    ) -> None:
        self.experiment, self.source, self.measure = experiment, source, measure
        self.extras = tuple(experiment.extras) if measure else ("forecast",)
        self.spectrum = experiment.spectrum if measure else None
        self.decomposition = experiment.decomposition
        if self.decomposition == "auto":
            self.decomposition = "noise" if source.knows_f else "resample"

        self.sizes = grid.sizes(experiment.n, source.d, source.pool)
        self.ridges: tuple[float, ...] = (0.0,)
        self.decays: tuple[float, ...] = (0.0,)
        if experiment.estimator._takes_ridge:
            self.ridges = grid.numbers("ridge", experiment.ridge)
            self.decays = grid.numbers("ridge_decay", experiment.ridge_decay, least=None)
        self.n_test = self._test_rows()
        self._check_grid()

        self.kernel = BoundKernel(experiment.kernel, source, device)
        self.notes = [*source.notes, *self.kernel.check(), *self._decomposition_notes()]
        self.estimator = experiment.estimator._resolve(self.kernel)
        if "variance_bound" in self.extras:
            self.notes += check_bound(self.kernel, self.decomposition)

    def _test_rows(self) -> int:
        asked, pool = self.experiment.n_test, self.source.test_pool
        if not isinstance(asked, str):
            return min(asked, pool or asked)
        if pool is None:
            raise bad_value(
                "n_test", asked, "synthetic rows are drawn as needed, so give a number."
            )
        return pool

    def _check_grid(self) -> None:
        pool = self.source.pool
        for key, size in (("n", self.sizes[-1]), ("spectrum", self.spectrum or 0)):
            if self.measure and pool is not None and size > pool:
                raise bad_value(key, size, f"the data has {pool:,} training rows. Ask for no more.")
        if len(self.sizes) * len(self.ridges) * len(self.decays) > MOST_CELLS:
            remedy = f"with n and ridge_decay this makes over {MOST_CELLS:,} cells. Ask for fewer."
            raise bad_value("ridge", self.experiment.ridge, remedy)
        # In logarithms, since the shift itself may overflow, or round to a ridge of zero.
        powers = [(1 - decay) * math.log10(self.sizes[-1]) for decay in self.decays]
        if max(map(abs, powers)) > 100:
            raise bad_value("ridge_decay", self.experiment.ridge_decay, "give values nearer 0.")
        if self.ridges[-1] > 1e50:
            raise bad_value("ridge", self.ridges[-1], "give at most 1e50.")

    def _decomposition_notes(self) -> list[Note]:
        single = [n for n in self.sizes if self.folds(n) == 1]
        if self.measure and self.decomposition == "resample" and single:
            reason = "resamples is 1"
            if self.experiment.resamples > 1:
                reason = f"{self.source.pool:,} training rows hold only one disjoint set that large"
            return [Note(f"Bias and variance are empty from n = {single[0]:,}: {reason}.")]
        if self.decomposition == "noise" and self.source.noise == 0:
            return [Note("The variance is 0, because decomposition=noise and data.noise is 0.")]
        return []

    def folds(self, n: int) -> int:
        """How many training sets each trial fits at this size."""
        if self.decomposition != "resample" or not self.measure:
            return 1
        return self.source.disjoint_folds(n, self.experiment.resamples)

    def context(self, trial: int, fold: int = 0) -> Context:
        return Context(self.kernel, self.experiment.seed, trial, fold)

    @cached_property
    def points(self) -> list[Point]:
        return [
            Point(n, ridge, decay)
            for n in self.sizes
            for ridge in self.ridges
            for decay in self.decays
        ]

    @cached_property
    def cells_by_fold(self) -> list[list[Cell]]:
        """The distinct cells that each of a trial's training sets is fitted on."""
        folds = {n: self.folds(n) for n in self.sizes}
        cells = sorted({point.cell for point in self.points})
        return [
            [cell for cell in cells if folds[cell.n] > fold] for fold in range(max(folds.values()))
        ]

    @property
    def stacks_f(self) -> bool:
        """Whether the targets are [y, f]. Without noise, y is f."""
        return self.decomposition == "noise" and self.source.noise > 0

    @property
    def shape(self) -> Shape:
        wants = frozenset([*self.extras, *["noise_gain"] * self.stacks_f])
        return Shape(self.source.d, self.n_test, self.source.outputs * (1 + self.stacks_f), wants)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting by its command-line key. One that has no effect is left out."""
        experiment = self.experiment
        settings = {
            "data": experiment.data.name,
            **experiment.data._settings(),
            "kernel": self.kernel.spec.name,
            **self.kernel.settings(),
            "estimator": self.estimator.name,
            **self.estimator._settings(),
            "n": self.sizes,
            "ridge": self.ridges,
            "ridge_decay": self.decays,
            "seed": experiment.seed,
            "decomposition": self.decomposition,
            "extras": self.extras,
        }
        if self.measure:
            settings["n_test"] = self.n_test
        if self.decomposition == "resample" and self.measure:
            settings["resamples"] = experiment.resamples
        if self.spectrum:
            settings["spectrum"] = self.spectrum
        if "forecast" in self.extras:
            settings["pilot"] = experiment.pilot
        # Through JSON, so that a new record equals one that was read back.
        return json.loads(json.dumps(settings, default=str))

    @cached_property
    def id(self) -> str:
        """Readable, and a hash of all that changes a number."""
        hashed = {key: value for key, value in self.settings.items() if not key.startswith("data.")}
        identity = [NUMERICS_REVISION, self.measure, self.source.digest, hashed]
        text = json.dumps([*identity, self.experiment.data._identity()], sort_keys=True)
        names = [self.settings[part] for part in ("data", "kernel", "estimator")]
        words = [re.sub(r"[^a-z0-9]+", "_", str(name).lower())[:32] for name in names]
        words += [] if self.measure else ["forecast"]
        return "-".join([*words, xxhash.xxh3_64_hexdigest(text.encode())[:8]])

    @property
    def verb(self) -> str | None:
        """The command that reproduces the job, or None if it holds a user's Python objects."""
        if (
            type(self.experiment.data) in data_sets._REGISTRY.values()
            and self.kernel.spec._built_in
        ):
            return "" if self.measure else "forecast"
        return None
