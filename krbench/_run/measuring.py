"""A job that fits every cell and scores it on the test rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras import BY_SETTING, EXTRAS
from krbench._extras.base import Extra, Findings
from krbench._extras.scores import Score
from krbench._run.job import Job
from krbench._solvers.problem import Cell, Cost, Problem, Shape


class Measuring(Job):
    verb = ""

    @cached_property
    def n_test(self) -> int:
        asked, pool = self.experiment.n_test, self.source.test_pool
        if not isinstance(asked, str):
            return min(asked, pool or asked)
        if pool is None:
            remedy = "synthetic rows are drawn as needed, so give a number."
            raise bad_value("n_test", asked, remedy)
        return pool

    @property
    def _stacks_f(self) -> bool:
        """Whether the targets are [y, f]. Without noise, y is f."""
        return self.decomposition == "noise" and self.source.noise > 0

    @cached_property
    def shape(self) -> Shape:
        wants = [extra.needs for extra in self.extras if extra.needs]
        wants += ["noise_gain"] * self._stacks_f
        columns = self.source.outputs * (1 + self._stacks_f)
        return Shape(self.source.d, self.n_test, columns, frozenset(wants))

    def _check(self) -> list[Note]:
        grid.check_pool("n", self.axes["n"][-1], self.source.pool)
        single = [n for n in self.axes["n"] if self.fits_at(n) == 1]
        if self.decomposition != "resample" or not single:
            return []
        reason = "resamples is 1"
        if self.experiment.resamples > 1:
            reason = f"{self.source.pool:,} training rows hold only one disjoint set that large"
        return [Note(f"Bias and variance are empty from n = {single[0]:,}: {reason}.")]

    def _protocol(self) -> dict[str, Any]:
        protocol = {"extras": self.experiment.extras, "n_test": self.n_test}
        resamples = {"resamples": self.experiment.resamples}
        return protocol | resamples if self.decomposition == "resample" else protocol

    def asked_extras(self) -> list[type[Extra]]:
        turned_on = [extra for key, extra in BY_SETTING.items() if getattr(self.experiment, key)]
        return [EXTRAS[name] for name in self.experiment.extras] + turned_on

    def fits_at(self, n: int) -> int:
        if self.decomposition != "resample":
            return 1
        return self.source.disjoint_folds(n, self.experiment.resamples)

    def cost(self, folds: list[list[Cell]], free: float) -> Cost:
        shape, cells = self.shape, folds[0]
        held = 8 * (cells[-1].n + shape.n_test) * (shape.d + 3 * shape.columns)
        if self.decomposition == "resample":
            held += 8 * len(cells) * shape.n_test * shape.columns
        fits = self.estimator._cost(self.context(0), shape, folds, free - held)
        return replace(fits, bytes=held + fits.bytes)

    def findings(self, trial: int, on_fit: Callable[[], object]) -> Findings:
        source, seed, tensor = self.source, self.experiment.seed, self.kernel.tensor
        described, notes = self.estimator._describe(self.context(trial))
        test = source.test(seed, trial, self.n_test)
        scores = {c: Score(source, test, self.decomposition, self.extras) for c in self.folds[0]}
        for fold, cells in enumerate(self.folds):
            train = source.train(seed, trial, cells[-1].n, fold)
            targets = np.hstack([train.y, train.f]) if self._stacks_f else train.y
            rows = tensor(train.x), tensor(targets), tensor(test.x)
            problem = Problem(*rows, wants=self.shape.wants, outputs=source.outputs)
            for fit in self.estimator._fits(self.context(trial, fold), problem, cells):
                scores[fit.cell].add(fit)
                on_fit()
        columns = {cell: score.columns() | described for cell, score in scores.items()}
        return Findings(columns, notes)
