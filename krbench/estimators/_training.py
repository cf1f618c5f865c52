"""What an estimator is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from krbench._base.errors import KrbenchError
from krbench._base.random import generator
from krbench._base.rows import Array, Indices, Inputs, Moments, moments_of
from krbench.kernels import RBF
from krbench.kernels._base import Kernel
from krbench.kernels._bound import BoundKernel


@dataclass(frozen=True)
class Context:
    """What every size of one training set shares: the kernel, the inputs and the random draws."""

    kernel: BoundKernel
    seed: int
    trial: int
    resample: int = 0  # which of the trial's training sets

    @property
    def source(self) -> Inputs:
        return self.kernel.source

    def inputs(self, n: int) -> Tensor:
        """The first n training inputs, or the whole pool if it is smaller."""
        return self.kernel.tensor(self.source.first(self.seed, self.trial, n, self.resample))

    def generator(self, purpose: str) -> np.random.Generator:
        """Draws that every training set of the trial shares."""
        return generator(self.seed, self.trial, purpose)


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of one fit. To give another estimator changed rows, use `dataclasses.replace`.

    x: (n, d), encoded and scaled.
    y: (n, outputs), as given. A vector becomes one column.
    groups: a number for each row, where rows are not independent.
    frame: the same rows in the data's own form, with its names, gaps and dtypes.
    kernel, ridge: for the estimators that take them.
    seed: below 2³¹. In a run it depends on the seed, the trial and the training set, but not on n.
    columns: the name of the column behind each feature. Unless it has d names, they are x1, x2, ….
    """

    x: Array
    y: Array
    groups: Indices | None = None
    frame: Any = None
    kernel: Kernel = field(default_factory=RBF)
    ridge: float = 0.0
    seed: int = 0
    columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        x, y = np.asarray(self.x, np.float64), np.asarray(self.y, np.float64)
        if x.ndim != 2 or y.ndim not in (1, 2) or not 0 < len(x) == len(y):
            shapes = f"x has shape {x.shape}, and y has {y.shape}"
            raise KrbenchError(f"Training: {shapes}. Give (n, d), and (n,) or (n, outputs).")
        vars(self).update(x=x, y=y.reshape(len(x), -1))
        if len(self.columns) != x.shape[1]:
            vars(self)["columns"] = [f"x{number + 1}" for number in range(x.shape[1])]

    @property
    def n(self) -> int:
        return len(self.x)

    def first(self, n: int) -> Self:
        """A copy of the first n rows."""
        parts = {name: getattr(self, name) for name in ("x", "y", "groups", "frame")}
        cut = {name: part[:n].copy() for name, part in parts.items() if part is not None}
        return replace(self, **cut)._within(self._context)

    def generator(self, purpose: str = "model") -> np.random.Generator:
        """Random draws that depend on `seed` and the purpose alone."""
        return generator(self.seed, 0, purpose)

    def reference(self, n: int) -> Array:
        """At most n inputs without labels. In a run they come from the whole pool, at any size."""
        return self._context.source.reference(n)

    @cached_property
    def _context(self) -> Context:
        """Rows that no run handed out stand alone."""
        kernel = BoundKernel(self.kernel, _OwnInputs(self.x, self.columns), torch.device("cpu"))
        kernel.check()
        return Context(kernel, self.seed, 0)

    def _within(self, context: Context) -> Self:
        vars(self)["_context"] = context
        return self


class _OwnInputs:
    gram: Array | None = None
    centred, grouped = True, False

    def __init__(self, x: Array, columns: Sequence[str]) -> None:
        self._x, self.d, self.feature_columns = x, x.shape[1], columns
        self.pool: int | None = len(x)

    def first(self, seed: int, trial: int, n: int, resample: int) -> Array:
        return self._x[:n]

    def reference(self, n: int) -> Array:
        return self._x[generator(0, 0, "reference").permutation(len(self._x))[:n]]

    def moments(self) -> Moments:
        return moments_of([self._x], self.d)
