"""From raw features to those that the kernel sees. Every statistic is the training pool's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench.data._base import Array, Indices
from krbench.data._blocks import Workspace, blocks, product

_ROUNDING = 8 * np.finfo(np.float64).eps
_SINGLE_ROUNDING = 16 * float(np.finfo(np.float32).eps)  # the range of a sum of many terms


class Scaling:
    """Subtracts an offset from each feature and divides it, then keeps principal components."""

    def __init__(
        self, x: NDArray[Any], pool: Indices, scale: str, center: bool, full_scale: float
    ) -> None:
        self._mean, spread = mean_and_spread(x, pool, scale)
        constant = spread <= _ROUNDING * np.abs(self._mean)
        narrow = ~constant & (spread <= _SINGLE_ROUNDING * np.abs(self._mean))
        self.rounded = [int(j) for j in np.flatnonzero(narrow) if _is_rounding(x[pool, j])]
        for column in self.rounded:
            constant[column], self._mean[column] = True, np.median(x[pool, column])
        self._constant = 0 if scale == "none" else int(constant.sum())
        self._offset = self._mean if center else np.zeros(len(spread))
        self._divisor = np.where(constant, full_scale, spread)
        self._axes: Array | None = None  # (features, components)

    def __call__(self, x: NDArray[Any], rows: Indices) -> Array:
        width = x.shape[1]
        result = np.empty((len(rows), width if self._axes is None else self._axes.shape[1]))
        least = 1 if self._axes is None else 128
        outs = blocks(result, width, least)
        for indices, out in zip(blocks(rows, width, least), outs, strict=True):
            block = x[indices].astype(np.float64, copy=False)
            for column in self.rounded:
                level, values = self._mean[column], block[:, column]
                values[np.abs(values - level) <= _SINGLE_ROUNDING * abs(level)] = level
            block -= self._offset
            block /= self._divisor
            out[:] = block if self._axes is None else product(block, self._axes)
        return result

    def keep_components(self, x: NDArray[Any], pool: Indices, count: int, room: Workspace) -> None:
        """They are centred, and have scikit-learn's signs."""
        width = x.shape[1]
        side, step = min(len(pool), width), max(2048, 2 * width)
        stacked = min(len(pool), side + step)
        size = 8 * max(3 * stacked * width + side * width, 4 * side * width + 5 * side**2)
        room.claim(f"data.components={count}", size, "Use fewer features.")
        self._offset = self._mean
        # A QR factor, since the covariance would lose the small components of unscaled features.
        factor = np.empty((0, width))
        for rows in blocks(pool, width, step):
            factor = np.asarray(np.linalg.qr(np.vstack([factor, self(x, rows)]), mode="r"))
        axes = np.linalg.svd(factor, full_matrices=False).Vh[:count]
        self._axes = axes.T * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])

    def notes(self) -> list[Note]:
        count = f"{self._constant:,} of the {len(self._mean):,} features"
        notes = [Note(f"Constant in the training pool, so left unscaled: {count}.")]
        return notes * bool(self._constant) + [
            Note(
                f"Feature {column} (counting from 0) differs from {self._mean[column]:.7g} by no "
                "more than float32 rounding, and is taken as constant. If it really varies, "
                "subtract that value from it first."
            )
            for column in self.rounded
        ]


def mean_and_spread(values: NDArray[Any], rows: Indices, scale: str) -> tuple[Array, Array]:
    """Of each column, in one pass. The spread is 0 where `scale` is none."""
    d = values.shape[1]
    # Sums about a typical value lose no digits to a large mean, and are 0 for a constant.
    sample = np.sort(values[rows[:: len(rows) // 32 + 1]], axis=0)
    origin = sample[len(sample) // 2].astype(np.float64)
    total, squares, low, high = np.zeros((4, d))
    with np.errstate(over="ignore", invalid="ignore"):
        for indices in blocks(rows, d):
            block = values[indices].astype(np.float64, copy=False)
            block -= origin
            total += np.einsum("ij->j", block)
            if scale == "standard":
                squares += np.einsum("ij,ij->j", block, block)
            elif scale == "range":
                low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        shift = total / len(rows)
        spread = np.sqrt(squares / len(rows) - shift**2) if scale == "standard" else high - low
        if not np.isfinite(origin + shift + spread).all():
            raise KrbenchError("The data's mean or deviation overflows float64. Rescale the data.")
    return origin + shift, spread


def _is_rounding(column: Array) -> bool:
    """Whether these are a few neighbouring float32 numbers, held exactly or as printed.

    The values decide, and not their type, so that every format gives one result. Whole numbers,
    such as dates, are taken to be exact.
    """
    values = np.unique(column)
    with np.errstate(over="ignore"):
        singles = np.unique(values.astype(np.float32))
    close = np.ptp(values) <= _SINGLE_ROUNDING * np.abs(values).max()
    return bool(close and len(singles) == len(values) and (values % 1).any())
