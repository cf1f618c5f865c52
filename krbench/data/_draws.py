"""Drawing synthetic rows."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from krbench._base.errors import bad_value
from krbench._base.random import generator
from krbench._base.rows import moments_of
from krbench.data._base import Array, Moments, Population, Rows, Source
from krbench.data._blocks import Workspace, blocks, moment_rows
from krbench.data._covariance import Covariance
from krbench.data._distribution import DECAYS, INDEPENDENT_DESIGNS, Distribution
from krbench.data._folds import noisy
from krbench.data._limits import check_memory
from krbench.data._targets import Function, Harmonics

if TYPE_CHECKING:
    from krbench.data._encoder import Encoder

_REFERENCE_ROWS = 10_000
_PROBE_ROWS = 256
_TINY = np.finfo(np.float64).tiny


class Draws(Source):
    outputs = 1
    knows_f = True
    digest = ""

    def __init__(self, data: Distribution) -> None:
        self._data, self._workspace = data, Workspace()
        self.d, self.noise = data.d, data.noise
        self.pool = self.test_pool = data.pool if data.design == "orthogonal" else None
        self._last_frame: tuple[tuple[int, int, str], Array] | None = None
        self._workspace.claim(f"data.d={data.d}", 8 * 8 * data.d, "Lower data.d.")
        self._index = np.arange(1.0, data.d + 1)
        self._covariance = self._test_covariance = self._training_covariance()
        if (shifted := data.test_covariance) is not None:
            self._test_covariance = Covariance("data.test_covariance", shifted, self._workspace)

        self._function: Function | Harmonics | None = None
        if callable(data.target):
            self._function = Function(data.target, self.reference(_PROBE_ROWS))
            self.outputs = self._function.probed.shape[1]
        elif data.target == "harmonics":
            self._function = Harmonics(self.d, data.energies, self._workspace)
        self._weights = self._linear_weights()
        if not (data.standardize_rows or self._function) and self._covariance.axes is None:
            self.population = Population(self._covariance.variances, self._weights)
        self.sphere = data._on_sphere()
        if self.sphere and not callable(data.target):
            self.energies = self._energies()

    @cached_property
    def encoder(self) -> "Encoder":  # type: ignore[override]
        from krbench.data._encoder import Encoder

        return Encoder(np.zeros((1, self.d)), np.arange(1))

    def train(self, seed: int, trial: int, n: int, resample: int = 0) -> Rows:
        if self.pool is None:
            t = self._independent(generator(seed, trial, f"train {resample}"), n)
        else:
            start = self.set_start(resample)
            assert start + n <= self.pool
            t = self._frame(seed, trial, "design")[start : start + n]
        x = self._inputs(t, self._covariance)
        return self._rows(x, generator(seed, trial, f"train noise {resample}"))

    def test(self, seed: int, trial: int, n: int) -> Rows:
        if self.pool is None:
            t = self._independent(generator(seed, trial, "test"), n)
        else:
            t = self._frame(seed, trial, "design")[self.pool : self.pool + n]
        x = self._inputs(t, self._test_covariance)
        return self._rows(x, generator(seed, trial, "test noise"))

    def reference(self, n: int) -> Array:
        rows = n if self.pool is None else min(n, self.pool)
        return next(self._reference_blocks(rows, rows))

    def moments(self) -> Moments:
        if self._data.standardize_rows:
            return self._reference_moments
        variances = self._covariance.variances
        return Moments(float(variances.mean()), float(variances @ variances) / self.d**2)

    def feature_rank(self, n: int) -> int:
        rank = int(np.count_nonzero(self._covariance.variances))
        return min(rank, self.d - self._data.standardize_rows)

    def work_bytes(self, n: int) -> float:
        return self._workspace.peak + 8 * n * self.d * (2 + callable(self._data.target))

    def fingerprint(self) -> str:
        """Of a user's target: its code, whatever that refers to, and its values on fixed rows."""
        from krbench._base.fingerprint import fingerprint  # it imports torch

        assert isinstance(self._function, Function)
        return fingerprint(self._data.target, self._function.probed)

    def _training_covariance(self) -> Covariance:
        given = self._data.covariance
        if given is None:
            given = DECAYS[self._data.decay](self._index, self._data.rate)
            if given[0] < np.sqrt(_TINY):
                raise bad_value(
                    "data.rate", self._data.rate, "every variance underflows. Lower it."
                )
        return Covariance("data.covariance", given, self._workspace)

    def _energies(self) -> Array:
        if self._data.target == "harmonics":
            return np.array(self._data.energies)
        if self._weights is not None:
            return np.array([0.0, 1.0])
        return self._of_norm(np.array([float(self.d)])) ** 2

    @cached_property
    def _reference_moments(self) -> Moments:
        step = moment_rows(self._reference_rows, self.d, self._workspace)
        return moments_of(self._reference_blocks(self._reference_rows, step), self.d)

    def _linear_weights(self) -> Array | None:
        """The linear target's, scaled to give it unit variance."""
        covariance, variances = self._covariance, self._covariance.variances
        if self._data.target == "linear":
            # Equal weights would give f = 0 on standardised rows, whose entries sum to 0.
            weights = (-1.0) ** (self._index - 1)
        elif self._data.target == "source":
            # A feature whose variance underflows is zero, and its weight could overflow.
            relative = np.where(variances >= _TINY, variances / variances.max(), 0)
            powers = np.zeros(self.d)
            np.power(relative, self._data.smoothness - 0.5, out=powers, where=relative > 0)
            weights = covariance.applied(powers, self._index**-0.5)
        else:
            return None
        deviation = np.linalg.norm(covariance.applied(np.sqrt(variances), weights))
        if covariance.axes is not None and deviation < 1e-8 * np.sqrt(variances.max()):
            remedy = "it is 0 on rows of this covariance. Give a function as the target."
            raise bad_value("data.target", self._data.target, remedy)
        if self._data.standardize_rows:
            values = [x @ weights for x in self._reference_blocks(self._reference_rows)]
            deviation = np.sqrt(np.mean(np.concatenate(values) ** 2))
        return weights / deviation

    @property
    def _reference_rows(self) -> int:
        return _REFERENCE_ROWS if self.pool is None else 2 * self.pool

    def _reference_blocks(self, n: int, least: int = 1) -> Iterator[Array]:
        """The first n rows of one fixed draw, at least so many at a time."""
        rng = generator(0, 0, "reference")
        for rows in blocks(np.arange(n), self.d, least):
            if self.pool is None:
                yield self._inputs(self._independent(rng, len(rows)), self._covariance)
            else:
                yield self._inputs(self._frame(0, 0, "reference")[rows], self._covariance)

    def _independent(self, rng: np.random.Generator, n: int) -> Array:
        check_memory(f"Drawing {n:,} rows of data.d={self.d}", 16 * n * self.d, "Lower n or d.")
        return INDEPENDENT_DESIGNS[self._data.design](rng, (n, self.d))

    def _frame(self, seed: int, trial: int, purpose: str) -> Array:
        """A trial's training and test rows, kept because each training set asks for them."""
        key = (seed, trial, purpose)
        if self._last_frame is None or self._last_frame[0] != key:
            self._last_frame, rows = None, 2 * self._data.pool
            size = 40 * rows * self.d  # NumPy's QR holds five such matrices at once
            self._workspace.claim(f"data.pool={self.pool}", size, "Lower it or data.d.")
            q, r = np.linalg.qr(generator(*key).standard_normal((rows, self.d)))
            # Fixing the signs makes the draw uniform, and the same under every LAPACK.
            self._last_frame = key, np.ascontiguousarray(q * np.sign(np.diag(r)) * np.sqrt(rows))
        return self._last_frame[1]

    def _inputs(self, t: Array, covariance: Covariance) -> Array:
        x = covariance.rows(t)
        if self._data.standardize_rows:
            x -= x.mean(axis=1, keepdims=True)
            deviations = np.sqrt(np.einsum("ij,ij->i", x, x) / (self.d - 1))
            if not deviations.all():
                remedy = "a row came out constant. Raise data.d or choose another data.design."
                raise bad_value("data.standardize_rows", "true", remedy)
            x /= deviations[:, None]
        return x

    def _rows(self, x: Array, noise_rng: np.random.Generator) -> Rows:
        # einsum, since BLAS rounds a row differently depending on how many rows there are.
        if self._function is not None:
            f = self._function(x)
        elif self._weights is not None:
            f = np.einsum("ij,j->i", x, self._weights)[:, None]
        else:
            f = self._of_norm(np.einsum("ij,ij->i", x, x))[:, None]
        return Rows(x, noisy(f, self.noise, noise_rng), f)

    def _of_norm(self, squares: Array) -> Array:
        return np.sin(squares if self._data.target == "sin_sqnorm" else np.sqrt(squares))
