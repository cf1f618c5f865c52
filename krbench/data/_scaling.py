"""Centring, scaling and principal components. Every statistic is the training pool's."""

from collections.abc import Callable, Sequence

import numpy as np

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.rows import Array, Indices
from krbench.data._blocks import Workspace, blocks

Read = Callable[[Indices], Array]  # these rows, in an array of their own

_ROUNDING = 8 * np.finfo(np.float64).eps
_SINGLE_ROUNDING = 16 * float(np.finfo(np.float32).eps)  # the range of a sum of many terms


class Scaling:
    """Subtracts an offset from each feature, and divides it. `pool` is in blocks of rows."""

    def __init__(
        self, read: Read, pool: Sequence[Indices], scale: str, center: bool, full_scale: float
    ) -> None:
        self.mean, spread = _mean_and_spread(read, pool, scale)
        constant = spread <= _ROUNDING * np.abs(self.mean)
        self._rounded = []
        for column in np.flatnonzero(~constant & (spread <= _SINGLE_ROUNDING * np.abs(self.mean))):
            values = np.concatenate([read(rows)[:, column].copy() for rows in pool])
            if _is_rounding(values):
                constant[column], self.mean[column] = True, np.median(values)
                self._rounded.append(int(column))
        self._constant = 0 if scale == "none" else int(constant.sum())
        self.offset = self.mean if center else np.zeros(len(spread))
        self.divisor = np.where(constant, full_scale, spread)

    def __call__(self, block: Array) -> Array:
        """In place. A gap where the pool has none gets the mean, as any other has."""
        if (gaps := np.isnan(block)).any():
            np.copyto(block, self.mean, where=gaps)
        for column in self._rounded:
            level, values = self.mean[column], block[:, column]
            values[np.abs(values - level) <= _SINGLE_ROUNDING * abs(level)] = level
        if self.offset.any():
            block -= self.offset
        if (self.divisor != 1).any():
            block /= self.divisor
        return block

    def notes(self, names: Sequence[str] | None) -> list[Note]:
        count = f"{self._constant:,} of the {len(self.mean):,} features"
        notes = [Note(f"Constant in the training pool, so left unscaled: {count}.")]
        return notes * bool(self._constant) + [
            Note(
                f"Feature {names[column] if names else f'{column} (counting from 0)'} differs from "
                f"{self.mean[column]:.7g} by no more than float32 rounding, and is taken as "
                "constant. If it really varies, subtract that value from it first."
            )
            for column in self._rounded
        ]


def principal_axes(read: Read, pool: Indices, width: int, count: int, room: Workspace) -> Array:
    """(features, components) of centred rows, with scikit-learn's signs."""
    side, step = min(len(pool), width), max(2048, 2 * width)
    stacked = min(len(pool), side + step)
    size = 8 * max(3 * stacked * width + side * width, 4 * side * width + 5 * side**2)
    room.claim(f"data.components={count}", size, "Use fewer features.")
    # A QR factor, since the covariance would lose the small components of unscaled features.
    factor = np.empty((0, width))
    for rows in blocks(pool, width, step):
        factor = np.asarray(np.linalg.qr(np.vstack([factor, read(rows)]), mode="r"))
    axes = np.linalg.svd(factor, full_matrices=False).Vh[:count]
    return axes.T * np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])


def _mean_and_spread(read: Read, pool: Sequence[Indices], scale: str) -> tuple[Array, Array]:
    """Of each column, in one pass. The spread is 0 where `scale` is none."""
    rows = np.concatenate(pool)
    # Sums about a typical value lose no digits to a large mean, and are 0 for a constant.
    sample = np.sort(read(rows[:: len(rows) // 32 + 1]), axis=0)
    origin = sample[len(sample) // 2]
    total, squares, low, high = np.zeros((4, len(origin)))
    with np.errstate(over="ignore", invalid="ignore"):
        for block in map(read, pool):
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
