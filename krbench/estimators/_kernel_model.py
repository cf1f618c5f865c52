"""Estimators that solve with the experiment's kernel, on its device, for many cells at once."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._results.columns import CHOSEN, UNUSABLE
from krbench._solvers.problem import Cell, Fit, Problem
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._training import Context, Training
from krbench.kernels._bound import BoundKernel

_IMPRECISE = Note("Rounding may have left this model fewer than four digits. Raise ridge.", True)


@dataclass(frozen=True, eq=False)
class KernelModel(Estimator):
    """A subclass gives `_fits`, which sees the test inputs and so can share its work on them."""

    uses_kernel: ClassVar[bool] = True
    _needs_features: ClassVar[bool] = False
    _gives: ClassVar[frozenset[str]] = frozenset()

    @abstractmethod
    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]: ...

    def fit(self, train: Training) -> Fitted:
        ridge = train.ridge if "ridge" in self._axes else 0.0
        return next(self.curve(train, [Cell(train.n, train.n * ridge)]))

    def curve(self, train: Training, cells: Sequence[Cell]) -> Iterator[Fitted]:
        context = train._context
        x, y = context.kernel.tensor(train.x), context.kernel.tensor(train.y)
        groups = None if train.groups is None else torch.as_tensor(train.groups, device=x.device)
        wants, centred = frozenset({"predictor"}), context.source.centred
        problem = Problem(x, y, x[:1], wants, groups=groups, centred=centred)
        resolved = self._resolve(context.kernel)
        fits = {fit.cell: fit for fit in resolved._fits(context, problem, cells)}
        return (KernelFit(fits[cell], context.kernel) for cell in cells)


class KernelFit(Fitted):
    def __init__(self, fit: Fit, kernel: BoundKernel) -> None:
        if fit.status in UNUSABLE:
            causes = "".join(f" {note.text}" for note in fit.notes)
            raise KrbenchError(f"n={fit.cell.n}: the fit's status is {fit.status}.{causes}")
        self._predictor: Any = fit.predictor
        self._kernel = kernel
        self._notes = fit.notes + (_IMPRECISE,) * bool(fit.columns.get("imprecise"))
        chosen = [name for name in fit.columns if name in CHOSEN]
        self.chosen = {name: np.asarray(fit.columns[name]).tolist() for name in chosen}

    def predict(self, x: Array) -> Array:
        return self._predictor(self._kernel.tensor(x)).cpu().numpy()

    def deviation(self, x: Array) -> Array | None:
        if not hasattr(self._predictor, "deviation"):
            return None
        return self._predictor.deviation(self._kernel.tensor(x)).cpu().numpy()
