"""Generated rows with a known covariance, target and noise."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._base.random import generator
from krbench.data._base import Array, Data, Moments, Population, Rows, Source
from krbench.data._limits import check_memory
from krbench.data._pool import add_noise, moments_of

_STUDENT_DOF = 10  # the linearization theorem needs more than eight moments
_REFERENCE_ROWS = 10_000
_TINY = np.finfo(np.float64).tiny

_DECAYS: dict[str, Callable[[Array, float], Array]] = {
    "harmonic": lambda i, rate: 1 / i,
    "isotropic": lambda i, rate: np.ones_like(i),
    "polynomial": lambda i, rate: i ** (-2 * rate),
    "exponential": lambda i, rate: np.exp(-rate * i),
}
_INDEPENDENT_DESIGNS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: np.where(rng.random(shape) < 0.5, -1.0, 1.0),
    "student": lambda rng, shape: (
        rng.standard_t(_STUDENT_DOF, shape) * np.sqrt(1 - 2 / _STUDENT_DOF)
    ),
}
# Each of these settings acts only when another has one of some values.
_ACTS_WITH = {
    "rate": ("decay", ("polynomial", "exponential")),
    "smoothness": ("target", ("source",)),
    "pool": ("design", ("orthogonal",)),
}


@dataclass(frozen=True, kw_only=True)
class Synthetic(Data):
    """Rows x = Σ^½ t with diagonal Σ, and labels y = f(x) + σε.

    d: the number of features.
    decay, rate: Σ_ii is 1/i (`harmonic`), 1 (`isotropic`), i^(−2a) (`polynomial`) or
        e^(−ai) (`exponential`), with a = `rate`.
    design: the unit-variance entries of t are `gaussian`, `rademacher` or `student`. With
        `orthogonal`, the t are the 2·`pool` rows of a random matrix with orthogonal columns.
    standardize_rows: give each row mean 0 and sample deviation 1, before f is taken.
    target: f is `linear` with unit variance, `sin_sqnorm` = sin‖x‖², `sin_norm` = sin‖x‖, or
        `source` = ⟨Σ^(r−½) g, x⟩ with g_i = i^(−½) and r = `smoothness`, at unit variance.
    noise: σ.
    """

    name: ClassVar[str] = "synthetic"

    d: int = 100
    decay: str = "harmonic"
    rate: float = 1.0
    design: str = "gaussian"
    pool: int = 2500
    standardize_rows: bool = False
    target: str = "linear"
    smoothness: float = 0.5
    noise: float = 1.0

    def __post_init__(self) -> None:
        self._check("d", checks.integer)
        self._check("decay", checks.choice, _DECAYS)
        self._check("rate", checks.number, above=0)
        self._check("design", checks.choice, [*_INDEPENDENT_DESIGNS, "orthogonal"])
        self._check("pool", checks.integer)
        self._check("standardize_rows", checks.flag)
        self._check("target", checks.choice, ["linear", "sin_sqnorm", "sin_norm", "source"])
        self._check("smoothness", checks.number, above=0)
        self._check("noise", checks.number, least=0)
        if self.design == "orthogonal" and self.d > 2 * self.pool:
            remedy = f"{self.d} orthogonal columns need a pool of at least {(self.d + 1) // 2}."
            raise bad_value("data.pool", self.pool, remedy)
        if self.standardize_rows and self.d == 1:
            raise bad_value("data.d", 1, "data.standardize_rows=true needs at least 2 features.")
        if self.standardize_rows and self.target == "source":
            remedy = "standardised rows have no known smoothness. Set data.standardize_rows=false."
            raise bad_value("data.target", self.target, remedy)

    def _idle(self) -> dict[str, Any]:
        """The defaults of the settings that have no effect here."""
        defaults = {field.name: field.default for field in fields(self)}
        return {
            name: defaults[name]
            for name, (other, values) in _ACTS_WITH.items()
            if getattr(self, other) not in values
        }

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {self._prefix + name: None for name in self._idle()}

    def _identity(self) -> dict[str, Any]:
        idle = {self._prefix + name: default for name, default in self._idle().items()}
        return super()._identity() | idle

    def _open(self, data_dir: Path) -> Source:
        return _Draws(self)


class _Draws(Source):
    outputs = 1
    knows_f = True
    digest = ""

    def __init__(self, data: Synthetic) -> None:
        self._data = data
        self.d, self.noise = data.d, data.noise
        self.pool = self.test_pool = data.pool if data.design == "orthogonal" else None
        self._last_frame: tuple[tuple[int, int, str], Array] | None = None
        check_memory(f"data.d={data.d}", 8 * 8 * data.d, "Lower data.d.")
        self._index = np.arange(1.0, data.d + 1)
        self._variances = _DECAYS[data.decay](self._index, data.rate)
        if self._variances[0] < np.sqrt(_TINY):
            raise bad_value("data.rate", data.rate, "every variance underflows. Lower it.")
        if not data.standardize_rows:
            self.population = Population(self._variances, self._weights)
        self.notes = tuple(
            Note(
                f"data.{name}={getattr(data, name)} has no effect with "
                f"data.{_ACTS_WITH[name][0]}={getattr(data, _ACTS_WITH[name][0])}.",
                warning=True,
            )
            for name, default in data._idle().items()
            if getattr(data, name) != default
        )

    def train(self, seed: int, trial: int, n: int, fold: int = 0) -> Rows:
        if self.pool is None:
            t = self._independent(generator(seed, trial, f"train {fold}"), n)
        else:
            start = self.fold_start(fold)
            assert start + n <= self.pool
            t = self._frame(seed, trial, "design")[start : start + n]
        return self._rows(t, generator(seed, trial, f"train noise {fold}"))

    def test(self, seed: int, trial: int, n: int) -> Rows:
        if self.pool is None:
            t = self._independent(generator(seed, trial, "test"), n)
        else:
            assert n <= self.pool
            t = self._frame(seed, trial, "design")[self.pool : self.pool + n]
        return self._rows(t, generator(seed, trial, "test noise"))

    def reference(self, n: int) -> Array:
        return self._reference(n if self.pool is None else min(n, self.pool))

    def moments(self) -> Moments:
        if self._data.standardize_rows:
            return self._reference_moments
        variances = self._variances
        return Moments(float(variances.mean()), float(variances @ variances) / self.d**2)

    @cached_property
    def _reference_moments(self) -> Moments:
        return moments_of([self._whole_reference()], self.d)

    @cached_property
    def _weights(self) -> Array | None:
        """The linear target's, scaled to give it unit variance."""
        if self._data.target == "linear":
            # Equal weights would give f = 0 on standardised rows, whose entries sum to 0.
            weights = (-1.0) ** (self._index - 1)
        elif self._data.target == "source":
            # A feature whose variance underflows is zero, and its weight could overflow.
            relative = np.where(self._variances >= _TINY, self._variances / self._variances[0], 0)
            powers = np.zeros(self.d)
            np.power(relative, self._data.smoothness - 0.5, out=powers, where=relative > 0)
            weights = powers / np.sqrt(self._index)
        else:
            return None
        if self._data.standardize_rows:
            return weights / np.sqrt(np.mean((self._whole_reference() @ weights) ** 2))
        return weights / np.linalg.norm(weights * np.sqrt(self._variances))

    def _whole_reference(self) -> Array:
        return self._reference(_REFERENCE_ROWS if self.pool is None else 2 * self.pool)

    def _reference(self, n: int) -> Array:
        if self.pool is None:
            return self._inputs(self._independent(generator(0, 0, "reference"), n))
        return self._inputs(self._frame(0, 0, "reference")[:n])

    def _independent(self, rng: np.random.Generator, n: int) -> Array:
        check_memory(f"Drawing {n:,} rows of data.d={self.d}", 16 * n * self.d, "Lower n or d.")
        return _INDEPENDENT_DESIGNS[self._data.design](rng, (n, self.d))

    def _frame(self, seed: int, trial: int, purpose: str) -> Array:
        """A trial's training and test rows, kept because each of its folds asks for them."""
        key = (seed, trial, purpose)
        if self._last_frame is None or self._last_frame[0] != key:
            rows = 2 * self._data.pool
            check_memory(f"data.pool={self.pool}", 32 * rows * self.d, "Lower it or data.d.")
            q, r = np.linalg.qr(generator(*key).standard_normal((rows, self.d)))
            # Fixing the signs makes the draw uniform, and the same under every LAPACK.
            self._last_frame = key, np.ascontiguousarray(q * np.sign(np.diag(r)) * np.sqrt(rows))
        return self._last_frame[1]

    def _inputs(self, t: Array) -> Array:
        x = t * np.sqrt(self._variances)
        if self._data.standardize_rows:
            x -= x.mean(axis=1, keepdims=True)
            deviations = np.sqrt(np.einsum("ij,ij->i", x, x) / (self.d - 1))
            if not deviations.all():
                remedy = "a row came out constant. Raise data.d or choose another data.design."
                raise bad_value("data.standardize_rows", "true", remedy)
            x /= deviations[:, None]
        return x

    def _rows(self, t: Array, noise_rng: np.random.Generator) -> Rows:
        # einsum, since BLAS rounds a row differently depending on how many rows there are.
        x = self._inputs(t)
        if self._weights is not None:
            f = np.einsum("ij,j->i", x, self._weights)
        else:
            squares = np.einsum("ij,ij->i", x, x)
            f = np.sin(squares if self._data.target == "sin_sqnorm" else np.sqrt(squares))
        return add_noise(x, f[:, None], self.noise, noise_rng)
