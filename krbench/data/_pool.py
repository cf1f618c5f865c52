"""The one place that splits, scales, centres and shuffles real data, and adds noise to it."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from krbench._base import checks
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench.data._base import Array, Data, Moments, Rows, Source

Indices = NDArray[np.intp]

_BLOCK_CELLS = 2**16  # a block of float64 this size stays in cache through several passes
_ROUNDING = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Part:
    """Finite rows as they were read. x is float64, or uint8 for images."""

    x: NDArray[Any]  # (rows, d)
    y: Array  # (rows, outputs)


@dataclass(frozen=True)
class Examples:
    """What a loader hands to the pool."""

    train: Part
    test: Part | None = None
    notes: tuple[Note, ...] = ()
    labelled: bool = False  # y encodes classes
    full_scale: float = 1.0  # the raw value that stands for 1, such as 255 for pixels
    units: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class RealData(Data):
    """The settings that all real data takes. A subclass only has to read its rows."""

    scale: str = "none"
    center: bool = True
    shuffle: bool = True
    noise: float = 0.0

    def __post_init__(self) -> None:
        self._check("scale", checks.choice, ["none", "standard", "range"])
        self._check("center", checks.flag)
        self._check("shuffle", checks.flag)
        self._check("noise", checks.number, least=0)

    @abstractmethod
    def _read(self, data_dir: Path) -> Examples: ...

    def _open(self, data_dir: Path) -> Source:
        return Pool(self._read(data_dir), self)


class Pool(Source):
    """Keeps the rows as they were read, and transforms those that are asked for."""

    knows_f = False

    def __init__(self, examples: Examples, data: RealData) -> None:
        self._train, self._test = examples.train, examples.test or examples.train
        self._shuffle, self.noise = data.shuffle, data.noise
        self.d, self.outputs = self._train.x.shape[1], self._train.y.shape[1]
        self.units, self.digest = examples.units, _digest(examples)
        self._train_rows, self._test_rows = _split(examples)
        self.pool, self.test_pool = len(self._train_rows), len(self._test_rows)
        self.notes = examples.notes
        if examples.test is None:
            counts = f"{self.test_pool:,} of {self.pool + self.test_pool:,}"
            self.notes += (Note(f"A fixed random fifth of the rows tests: {counts}."),)

        mean, spread = _mean_and_spread(self._train.x, self._train_rows, data.scale)
        constant = spread <= _ROUNDING * np.abs(mean)
        self._divisor = np.where(constant, examples.full_scale, spread)
        if data.scale != "none" and constant.any():
            count = f"{constant.sum():,} of the {self.d:,} features"
            self.notes += (Note(f"Constant in the training pool, so left unscaled: {count}."),)
        y_mean, _ = _mean_and_spread(self._train.y, self._train_rows, "none")
        self._x_offset = mean if data.center else np.zeros(self.d)
        self._y_offset = y_mean if data.center else np.zeros(self.outputs)
        self.label_offset = self._y_offset if examples.labelled else None

    def train(self, seed: int, trial: int, n: int, fold: int = 0) -> Rows:
        start = self.fold_start(fold)
        assert start + n <= len(self._train_rows)
        rows = self._ordered(self._train_rows, generator(seed, trial, "train"))[start : start + n]
        return self._rows(self._train, rows, generator(seed, trial, f"train noise {fold}"))

    def test(self, seed: int, trial: int, n: int) -> Rows:
        assert n <= len(self._test_rows)
        rows = self._ordered(self._test_rows, generator(seed, trial, "test"))[:n]
        return self._rows(self._test, rows, generator(seed, trial, "test noise"))

    def reference(self, n: int) -> Array:
        # Drawn even without shuffling, since the head of a sorted file is not typical of it.
        rows = generator(0, 0, "reference").permutation(self._train_rows)[:n]
        return self._inputs(self._train, rows)

    def moments(self) -> Moments:
        return self._moments

    @cached_property
    def _moments(self) -> Moments:
        # Each block adds to a d × d sum, so it needs enough rows to pay for that.
        blocks = _blocks(self._train_rows, self.d, least=max(2048, 2 * self.d))
        return moments_of((self._inputs(self._train, rows) for rows in blocks), self.d)

    def _ordered(self, rows: Indices, rng: np.random.Generator) -> Indices:
        return rng.permutation(rows) if self._shuffle else rows

    def _inputs(self, part: Part, rows: Indices) -> Array:
        x = np.empty((len(rows), self.d))
        for block, out in zip(_blocks(rows, self.d), _blocks(x, self.d), strict=True):
            np.subtract(part.x[block], self._x_offset, out=out)
            out /= self._divisor
        return x

    def _rows(self, part: Part, rows: Indices, noise_rng: np.random.Generator) -> Rows:
        f = part.y[rows] - self._y_offset
        return add_noise(self._inputs(part, rows), f, self.noise, noise_rng)


def add_noise(x: Array, f: Array, noise: float, rng: np.random.Generator) -> Rows:
    return Rows(x, f + noise * rng.standard_normal(f.shape) if noise else f, f)


def moments_of(blocks: Iterable[Array], d: int) -> Moments:
    """From blocks of rows. Only a block that holds every row may come first with fewer than d."""
    rest = iter(blocks)
    first = next(rest)
    rows = len(first)
    # XXᵀ has the trace and the norm of XᵀX.
    total = first @ first.T if rows < d else first.T @ first
    for block in rest:
        total += block.T @ block
        rows += len(block)
    total /= rows * d
    return Moments(float(np.trace(total)), float(np.vdot(total, total)))


def _blocks(rows: NDArray[Any], d: int, least: int = 1) -> Iterator[NDArray[Any]]:
    step = max(least, _BLOCK_CELLS // d)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _split(examples: Examples) -> tuple[Indices, Indices]:
    count = len(examples.train.x)
    if examples.test is not None:
        return np.arange(count), np.arange(len(examples.test.x))
    if count < 2:
        raise KrbenchError("The data has one row, and none to test on. Give it a test set.")
    tests = np.zeros(count, dtype=bool)
    tests[generator(0, 0, "held out").permutation(count)[: max(1, count // 5)]] = True
    return np.flatnonzero(~tests), np.flatnonzero(tests)


def _mean_and_spread(values: NDArray[Any], rows: Indices, scale: str) -> tuple[Array, Array]:
    """Of each column, in one pass. The spread is 0 where `scale` is none."""
    d = values.shape[1]
    # Sums about a typical value lose no digits to a large mean, and are 0 for a constant.
    sample = np.sort(values[rows[:: len(rows) // 32 + 1]], axis=0)
    origin = sample[len(sample) // 2].astype(np.float64)
    total, squares, low, high = np.zeros((4, d))
    with np.errstate(over="ignore", invalid="ignore"):
        for indices in _blocks(rows, d):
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


def _digest(examples: Examples) -> str:
    state = xxhash.xxh3_128(repr((examples.labelled, examples.full_scale)).encode())
    for part in filter(None, (examples.train, examples.test)):
        for values in (part.x, part.y):
            state.update(repr((values.shape, values.dtype.str)).encode())
            for block in _blocks(values, values.shape[1]):
                state.update(np.ascontiguousarray(block).data)
    return state.hexdigest()
