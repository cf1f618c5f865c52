"""The settings of generated rows: their covariance, target and noise."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xxhash

from krbench._base import checks, grid
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench.data import _covariance
from krbench.data._base import Array, Data
from krbench.data._distribution import DECAYS, INDEPENDENT_DESIGNS, Distribution
from krbench.data._draws import Draws
from krbench.data._targets import name_of

_TARGETS = ("linear", "sin_sqnorm", "sin_norm", "source", "harmonics")
_MOST_FEATURES = 10**7
_MOST_POOL = 10**7
_MOST_DEGREE = 20
_MOST_LISTED = 20  # the table names a longer vector of variances by its digest
# Each of these settings acts only when another has one of some values.
_ACTS_WITH = {
    "rate": ("decay", ("polynomial", "exponential")),
    "smoothness": ("target", ("source",)),
    "pool": ("design", ("orthogonal",)),
    "energies": ("target", ("harmonics",)),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Synthetic(Distribution, Data):
    """Rows x = Σ^½ t, and labels y = f(x) + σε.

    d: the number of features.
    decay, rate: Σ is diagonal, and Σ_ii is 1/i (`harmonic`), 1 (`isotropic`), i^(−2a)
        (`polynomial`) or e^(−ai) (`exponential`), with a = `rate`.
    design: the unit-variance entries of t are `gaussian`, `rademacher` or `student`. With
        `sphere`, t is uniform on the sphere of radius √d. With `orthogonal`, the t are the
        2·`pool` rows of a random matrix with orthogonal columns.
    standardize_rows: give each row mean 0 and sample deviation 1, before f is taken.
    target: f is `linear` with unit variance, `sin_sqnorm` = sin‖x‖², `sin_norm` = sin‖x‖,
        `source` = ⟨Σ^(r−½) g, x⟩ with g_i = i^(−½) and r = `smoothness`, at unit variance,
        `harmonics` on the isotropic sphere, or your own function from an array of rows to values.
    noise: σ.
    energies: the part of `harmonics` of degree k has mean square `energies[k]`.
    covariance: Σ as a vector of variances or a matrix, in place of `decay`. It sets d.
    test_covariance: another Σ for the test rows.
    """

    name: ClassVar[str] = "synthetic"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("d", checks.integer, most=_MOST_FEATURES)
        self._check("decay", checks.choice, DECAYS)
        self._check("rate", checks.number, above=0)
        self._check("design", checks.choice, [*INDEPENDENT_DESIGNS, "orthogonal"])
        self._check("pool", checks.integer, most=_MOST_POOL)
        self._check("standardize_rows", checks.flag)
        if not callable(self.target):
            self._check("target", checks.choice, _TARGETS)
        self._check("smoothness", checks.number, above=0)
        self._check("noise", checks.number, least=0)
        self._check("energies", _energies)
        self._check("covariance", _covariance.checked)
        self._check("test_covariance", _covariance.checked)
        if self.d == Synthetic.d:
            self._check("d", lambda key, d: next(map(len, self._covariances().values()), d))
        self._check_together()

    def _check_together(self) -> None:
        for key, given in self._covariances().items():
            if len(given) != self.d:
                cause = f"{key} is for {len(given):,} features, and data.d is {self.d:,}."
                raise KrbenchError(f"{cause} Make them agree.")
        if self.design == "orthogonal" and self.d > 2 * self.pool:
            remedy = f"{self.d} orthogonal columns need a pool of at least {(self.d + 1) // 2}."
            raise bad_value("data.pool", self.pool, remedy)
        if self.standardize_rows and self.d == 1:
            raise bad_value("data.d", 1, "data.standardize_rows=true needs at least 2 features.")
        if self.standardize_rows and self.target == "source":
            remedy = "standardised rows have no known smoothness. Set data.standardize_rows=false."
            raise bad_value("data.target", self.target, remedy)
        if self.target == "harmonics" and not self._on_sphere():
            remedy = (
                "it needs the isotropic sphere. Set data.design=sphere and data.decay=isotropic, "
                "with at least 2 features and no covariance or standardize_rows."
            )
            raise bad_value("data.target", self.target, remedy)

    def _idle(self) -> dict[str, str]:
        """Each setting that has no effect here, and the one that is the cause."""
        shown = {**vars(self), "target": self._target_name()}
        idle = {
            name: f"data.{other}={shown[other]}"
            for name, (other, values) in _ACTS_WITH.items()
            if getattr(self, other) not in values
        }
        replaced = () if self.covariance is None else ("decay", "rate")
        return idle | dict.fromkeys(replaced, "data.covariance")

    def _target_name(self) -> str:
        return name_of(self.target) if callable(self.target) else self.target

    @property
    def _typeable(self) -> bool:
        listed = all(map(_is_listed, self._covariances().values()))
        return super()._typeable and listed and not callable(self.target)

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        settings |= {key: _shown(given) for key, given in self._covariances().items()}
        settings |= {self._prefix + name: None for name in self._idle()}
        if callable(self.target):
            fingerprint = Draws(self).fingerprint()
            settings |= {"data.target": self._target_name(), "data.fingerprint": fingerprint}
        return settings

    def _open(self, data_dir: Path) -> Draws:
        source = Draws(self)
        source.notes = tuple(
            Note(f"data.{name}={getattr(self, name)} has no effect with {cause}.", warning=True)
            for name, cause in self._idle().items()
            if getattr(self, name) != getattr(Synthetic, name)
        )
        source.about = self._about()
        return source

    def _about(self) -> dict[str, str]:
        covariance = f"{self.decay} variances" if self.covariance is None else "a given covariance"
        same = "the same distribution" if self.test_covariance is None else "another covariance"
        return {
            "source": "Synthetic",
            "rows": "drawn anew in each trial",
            "features": f"{self.d:,}, of the {self.design} design with {covariance}",
            "target": f"{self._target_name()}; noise of deviation {self.noise:g} is added",
            "scaling": "Each row is standardised." if self.standardize_rows else "None.",
            "test rows": f"New rows, with {same}.",
        }

    # The generated comparison cannot take arrays.
    def _values(self) -> tuple[object, ...]:
        values = (getattr(self, field.name) for field in fields(self))
        return tuple(_shown(each) if isinstance(each, np.ndarray) else each for each in values)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())


def _energies(key: str, value: object) -> tuple[float, ...]:
    items = grid.items(value)
    if not 0 < len(items) <= _MOST_DEGREE + 1:
        remedy = f"give a mean square for each degree from 0 up, to at most {_MOST_DEGREE}."
        raise bad_value(key, value, remedy)
    return tuple(checks.number(key, item, least=0) for item in items)


def _is_listed(covariance: Array) -> bool:
    return covariance.ndim == 1 and len(covariance) <= _MOST_LISTED


def _shown(covariance: Array) -> tuple[float, ...] | str:
    if _is_listed(covariance):
        return tuple(covariance.tolist())
    digest = xxhash.xxh3_64_hexdigest(covariance.tobytes())[:12]
    return f"{'matrix' if covariance.ndim == 2 else 'variances'} {digest}"
