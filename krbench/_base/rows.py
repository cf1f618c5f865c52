"""Rows as plain arrays, and the little that a kernel or an estimator may ask of their source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Moments:
    """With Σ the inputs' second-moment matrix, tau = tr Σ/d and q = tr Σ²/d²."""

    tau: float
    q: float


def moments_of(parts: Iterable[Array], d: int) -> Moments:
    """From blocks of rows. Only a block that holds every row may have fewer than d and be first."""
    rows, total = 0, np.zeros(())
    for block in parts:
        if rows:
            total += block.T @ block
        else:  # XXᵀ has the trace and the norm of XᵀX
            total = block @ block.T if len(block) < d else block.T @ block
        rows += len(block)
    total /= rows * d
    return Moments(float(np.trace(total)), float(np.vdot(total, total)))


class Inputs(Protocol):
    """Training inputs, without their labels."""

    d: int
    pool: int | None  # their number; None where rows are drawn as needed
    gram: Array | None  # a precomputed kernel matrix, whose rows the inputs then only number
    grouped: bool
    centred: bool  # a linear smoother takes the mean of its own n labels off y

    @property
    def feature_columns(self) -> Sequence[str]:
        """The name of the column behind each feature."""

    def first(self, seed: int, trial: int, n: int, resample: int) -> Array:
        """The first n of one of a trial's training sets, or all if there are fewer."""

    def reference(self, n: int) -> Array:
        """At most n of them, the same for every seed and size."""

    def moments(self) -> Moments: ...
