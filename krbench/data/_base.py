"""The contract between data sets and the rest of the package."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from krbench._base.component import Component
from krbench._base.notes import Note

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Rows:
    """Finite float64 rows as the kernel sees them. Callers do not write to them."""

    x: Array  # (rows, d)
    y: Array  # (rows, outputs): f plus noise
    f: Array  # (rows, outputs): the true function, or real data's own labels


@dataclass(frozen=True)
class Moments:
    """With Σ the inputs' second-moment matrix, tau = tr Σ/d and q = tr Σ²/d²."""

    tau: float
    q: float


@dataclass(frozen=True)
class Population:
    """Inputs with mean zero and Σ = diag(variances), and the target f = ⟨weights, x⟩."""

    variances: Array  # (d,)
    weights: Array | None  # (d,), or None where the target is not linear


class Source(ABC):
    """An opened data set. It hands out rows, and a smaller n is a prefix of a larger one."""

    d: int
    outputs: int
    pool: int | None  # training rows; None where rows are drawn as needed
    test_pool: int | None  # test rows; None where rows are drawn as needed
    noise: float  # the deviation of y − f
    knows_f: bool  # true for synthetic data
    digest: str  # of the content, not of the path or the format; "" for synthetic data
    notes: tuple[Note, ...] = ()  # what was read, and warnings about it
    units: str = ""  # of the squared error, such as "years²"
    # For class labels, the mean taken off y. y + label_offset is one-hot, or ±1 in one column.
    label_offset: Array | None = None
    population: Population | None = None  # where it is known exactly

    @abstractmethod
    def train(self, seed: int, trial: int, n: int, fold: int = 0) -> Rows:
        """The first n rows of the trial's training set number `fold`."""

    @abstractmethod
    def test(self, seed: int, trial: int, n: int) -> Rows:
        """The trial's first n test rows; n is at most `test_pool`."""

    @abstractmethod
    def reference(self, n: int) -> Array:
        """At most n training inputs, the same for every seed and trial."""

    @abstractmethod
    def moments(self) -> Moments:
        """Of the training pool, or of the population. Computed on first use."""

    def fold_start(self, fold: int) -> int:
        """Where a training set starts in the trial's ordering: 0, P/2, P/4, 3P/4, ..."""
        assert self.pool is not None
        bits = fold.bit_length()
        return self.pool * int(f"{fold:b}"[::-1], 2) >> bits

    def disjoint_folds(self, n: int, most: int) -> int:
        """How many of the first `most` training sets hold n rows without overlapping."""
        if self.pool is None:
            return most
        edges = [0, self.pool]
        for fold in range(1, most):
            edges.append(self.fold_start(fold))
            if np.diff(sorted(edges)).min() < n:
                return fold
        return most


@dataclass(frozen=True, eq=False)
class Data(Component, ABC):
    """The settings of a data set. Nothing is read until a run opens it."""

    _prefix: ClassVar[str] = "data."

    @abstractmethod
    def _open(self, data_dir: Path) -> Source:
        """Read, check, split and scale."""

    def _identity(self) -> dict[str, Any]:
        """The settings that, with the source's digest, fix every number. Paths are left out."""
        return {key: value for key, value in self._settings().items() if not key.endswith("path")}
