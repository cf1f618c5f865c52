"""A job that fits every cell and scores it on the test rows."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._base.fingerprint import fingerprint
from krbench._base.notes import Note
from krbench._base.rows import Array, Indices
from krbench._extras.base import Extra, Findings
from krbench._extras.errors import label_variance, mean_square
from krbench._run.extras import EXTRAS, Seconds
from krbench._run.job import Job
from krbench._run.scores import Parts, Score
from krbench._solvers.blas import one_scipy_thread
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench._theory.spectra import Spectra
from krbench.data._base import Rows
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels._bound import BoundKernel

_ROWS_REACHED, _WARM_UP_ROWS = 1000, 10
# Under resamples=auto. A linear smoother's bias is a difference of two large numbers where its
# variance is large, and its small sets are cheap.
_LEAST_SETS, _MOST_SETS, _ROWS_IN_ALL_SETS = 4, 32, 8192
_UNSHUFFLED = Note(
    "With data.shuffle=false the resampled training sets come from different parts of the data, "
    "and are unlike each other. The curve can jump where their number, `fits`, changes, and every "
    "trial has the same rows. Use decomposition=none, or shuffle.",
    warning=True,
)


class Measuring(Job):
    verb, reuses_cells = "", True
    _warm = False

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
        wants += ["noise_gain"] * self._stacks_f + [Seconds.name] * self._timed
        columns = self.source.outputs * (1 + self._stacks_f)
        shape = Shape(self.source.d, self.n_test, columns, frozenset(wants), self.solver)
        groups = np.zeros(1, int)
        if self.source.grouped:
            groups = self.source.train(self.experiment.seed, 0, self.axes["n"][-1]).groups  # type: ignore[assignment]
        return replace(shape, device=self.kernel.device, group_rows=int(np.bincount(groups).max()))

    def _check(self) -> list[Note]:
        grid.check_pool("n", self.axes["n"][-1], self.source.pool)
        if self.decomposition != "resample":
            return []
        notes = [_UNSHUFFLED] if len(self.sets) > 1 and not self.source.shuffled else []
        if single := [n for n in self.axes["n"] if self.fits_at(n) == 1]:
            reason = "resamples is 1"
            if self.experiment.resamples != 1:
                reason = f"{self.source.pool:,} training rows hold only one disjoint set that large"
            notes.append(Note(f"Bias and variance are empty from n = {single[0]:,}: {reason}."))
        return notes

    def _protocol(self) -> dict[str, Any]:
        protocol = {
            "extras": [_named(each) for each in self.experiment.extras],
            "n_test": self.n_test,
        }
        resamples = {"resamples": self.experiment.resamples}
        return protocol | resamples if self.decomposition == "resample" else protocol

    def asked_extras(self) -> list[type[Extra]]:
        asked = [EXTRAS[e] if isinstance(e, str) else e for e in self.experiment.extras]
        return [*asked, Spectra] if self.experiment.spectrum else asked

    def fits_at(self, n: int) -> int:
        if self.decomposition != "resample":
            return 1
        most = self.experiment.resamples
        if isinstance(most, str):
            most = min(_MOST_SETS, max(_LEAST_SETS, self.linear * _ROWS_IN_ALL_SETS // n))
        return self.source.disjoint_sets(n, most)

    @property
    def _timed(self) -> bool:
        return Seconds.name in self.experiment.extras

    def _sharing_work(self, sets: list[list[Cell]]) -> list[list[Cell]]:
        """The cells that are fitted in one go, the largest first."""
        return [[cell] for cells in sets for cell in reversed(cells)] if self._timed else sets

    def cost(self, sets: list[list[Cell]], free: float) -> Cost:
        shape, cells = self.shape, sets[0]
        held = 8 * (cells[-1].n + shape.n_test) * (shape.d + 3 * shape.columns)
        if self.decomposition == "resample":
            held += 8 * len(cells) * shape.n_test * shape.columns
        fits = self.estimator._cost(self.context(0), shape, self._sharing_work(sets), free - held)
        drawing = self.source.work_bytes(max(cells[-1].n, shape.n_test))
        return replace(fits, bytes=max(held + fits.bytes, drawing))

    def problem(self, trial: int, resample: int, n: int, test: Rows | None = None) -> Problem:
        """The first n rows of one of a trial's training sets, and the trial's test inputs."""
        source, seed = self.source.for_trial(trial), self.experiment.seed
        train, test = source.train(seed, trial, n, resample), test or self._test(trial)
        targets = np.hstack([train.y, train.f]) if self._stacks_f else train.y
        device, tensor = self.kernel.device, self.kernel.tensor
        groups = None if train.groups is None else torch.as_tensor(train.groups, device=device)
        rows, wants = (tensor(train.x), tensor(targets), tensor(test.x)), self.shape.wants
        problem = Problem(*rows, wants, source.outputs, groups, self.solver, centred=source.centred)
        estimator = self.binding(trial).estimator
        if estimator._takes_frames or not estimator._typeable:  # a user's own may read them
            return replace(problem, frame=train.frame, frame_test=test.frame)
        return problem

    def _test(self, trial: int) -> Rows:
        return self.source.test(self.experiment.seed, trial, self.n_test)

    def findings(
        self, trial: int, sets: list[list[Cell]], noted: dict[Note, list[Cell]], bar: tqdm
    ) -> Findings:
        source, test = self.source.for_trial(trial), self._test(trial)
        estimator = self.binding(trial).estimator
        described, notes = estimator._describe(self.context(trial))
        kernel = self.binding(trial).kernel if estimator.uses_kernel else None
        numbered = source.test_parts(self.experiment.seed, trial, self.n_test)
        parts = Parts.of(*numbered) if numbered else None
        scores = {
            c: Score(source, test, parts, self.decomposition, self.extras) for c in chain(*sets)
        }
        for problem, fit, seconds in self._fits(trial, sets, test, bar):
            if self._timed:
                scores[fit.cell].note({Seconds.name: seconds})
            for note in scores[fit.cell].add(fit, partial(_reach, kernel, problem, fit.cell)):
                noted[note].append(fit.cell)
            bar.update()
        labels = {"label_variance": label_variance(test), "label_mean_square": mean_square(test.y)}
        shared = {**described, **labels, **source.columns, **self._feature_rank}
        columns = {c: (scores[c].columns() if c in scores else {}) | shared for c in self.sets[0]}
        return Findings(columns, notes)

    def _fits(
        self, trial: int, sets: list[list[Cell]], test: Rows, bar: tqdm
    ) -> Iterator[tuple[Problem, Fit, float]]:
        """Each set's fits, with the seconds since their shared work began."""
        estimator, left = self.binding(trial).estimator, [set(cells) for cells in sets]
        rows = partial(self.problem, trial, test=test)
        if isinstance(estimator, LinearSmoother):
            batched = estimator._batched_fits(self.context(trial), self.shape, sets, rows)
            for index, problem, fit in batched:
                left[index].remove(fit.cell)
                yield problem, fit, np.nan
        for index, cells in enumerate(map(sorted, left)):
            if not cells:
                continue
            problem = replace(rows(index, cells[-1].n), progress=bar.set_postfix_str)
            if self._timed and not self._warm:  # a first fit also pays for imports
                tiny = cells[0]._replace(n=min(cells[0].n, _WARM_UP_ROWS))
                self._warm = bool([*estimator._fits(self.context(trial), problem, [tiny])])
            for together in self._sharing_work([cells]):
                start = time.perf_counter()
                for fit in estimator._fits(self.context(trial, index), problem, together):
                    yield problem, fit, time.perf_counter() - start

    @cached_property
    def _feature_rank(self) -> dict[str, int]:
        """Where it is below d, it is where a linear smoother's risk may peak."""
        d = self.source.d
        with one_scipy_thread():
            rank = self.source.feature_rank(self.axes["n"][-1]) if self.linear and d else d
        return {"feature_rank": rank} if rank < d else {}


def _named(extra: str | type[Extra]) -> str:
    """With a user's own code, so that an edit to it is never served stored rows."""
    return extra if isinstance(extra, str) else f"{extra.name} {fingerprint(extra)}"


def _reach(kernel: BoundKernel | None, problem: Problem, cell: Cell, rows: Indices) -> Array:
    """How much of the nearest training row's label a kernel can carry to these test rows."""
    if kernel is None:
        return np.ones(len(rows))
    x = problem.x[: min(cell.n, _ROWS_REACHED)]
    scale = kernel(x[:32], x[:32]).abs().max().item() + cell.shift
    nearest = kernel(problem.x_test[rows], x).abs().amax(1).cpu().numpy()
    return np.minimum(nearest / (scale or 1.0), 1.0)
