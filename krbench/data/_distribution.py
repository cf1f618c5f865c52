"""What describes the distribution of generated rows, and what its words mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from krbench._base.rows import Array

_STUDENT_DOF = 10  # the linearization theorem needs more than eight moments


def _sphere(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    t = rng.standard_normal(shape)
    t /= np.sqrt(np.einsum("ij,ij->i", t, t) / shape[1])[:, None]
    return t


DECAYS: dict[str, Callable[[Array, float], Array]] = {
    "harmonic": lambda i, rate: 1 / i,
    "isotropic": lambda i, rate: np.ones_like(i),
    "polynomial": lambda i, rate: i ** (-2 * rate),
    "exponential": lambda i, rate: np.exp(-rate * i),
}
INDEPENDENT_DESIGNS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: np.where(rng.random(shape) < 0.5, -1.0, 1.0),
    "student": lambda rng, shape: (
        rng.standard_t(_STUDENT_DOF, shape) * np.sqrt(1 - 2 / _STUDENT_DOF)
    ),
    "sphere": _sphere,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Distribution:
    """As in `Synthetic`."""

    d: int = 100
    decay: str = "harmonic"
    rate: float = 1.0
    design: str = "gaussian"
    pool: int = 2500
    standardize_rows: bool = False
    target: str | Callable[[Array], Any] = "linear"
    smoothness: float = 0.5
    noise: float = 1.0
    energies: Sequence[float] = (0.0, 1.0, 1.0, 1.0)
    covariance: Any = None
    test_covariance: Any = None

    def _on_sphere(self) -> bool:
        unit = all(given.ndim == 1 and (given == 1).all() for given in self._covariances().values())
        isotropic = unit and (self.decay == "isotropic" or self.covariance is not None)
        return self.design == "sphere" and isotropic and self.d > 1 and not self.standardize_rows

    def _covariances(self) -> dict[str, Array]:
        both = {"data.covariance": self.covariance, "data.test_covariance": self.test_covariance}
        return {key: given for key, given in both.items() if given is not None}
