"""Synthetic targets beyond the simple formulas: spherical harmonics, and a user's function."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.random import generator
from krbench.data._base import Array
from krbench.data._blocks import Workspace, blocks, product

_DIRECTIONS = 512  # along one direction alone, a harmonic has very heavy tails


def harmonic_count(k: int, d: int) -> int:
    """N_k, the number of harmonics of degree k."""
    return math.comb(k + d - 1, k) - (math.comb(k + d - 3, k - 2) if k > 1 else 0)


def gegenbauer(t: Array, d: int) -> Iterator[Array]:
    """P_0(t), P_1(t), ..., with P_k(1) = 1. SciPy's are not scaled, and vanish at d = 2."""
    before, now = np.ones_like(t), t
    yield before
    for k in count(1):
        yield now
        before, now = now, ((2 * k + d - 2) * t * now - k * before) / (k + d - 2)


class Harmonics:
    """f(x) = Σ_k c_k Σ_j P_k(⟨x, w_j⟩/√d), on the sphere of radius √d, with fixed unit w_j.

    P_k is the Gegenbauer polynomial with P_k(1) = 1. Degree k has mean square `energies[k]`
    exactly, since P_k along w and along w′ has the mean product P_k(⟨w, w′⟩)/N_k.
    """

    def __init__(self, d: int, energies: Sequence[float], workspace: Workspace) -> None:
        workspace.claim("data.target=harmonics", 20 * _DIRECTIONS * d, "Lower data.d.")
        self._d = d
        self._directions = generator(0, 0, "harmonics").standard_normal((d, _DIRECTIONS))
        self._directions /= np.linalg.norm(self._directions, axis=0)
        between = gegenbauer(self._directions.T @ self._directions, d)
        self._coefficients = [
            math.sqrt(energy * harmonic_count(degree, d) / values.sum())
            for degree, (energy, values) in enumerate(zip(energies, between, strict=False))
        ]

    def __call__(self, x: Array) -> Array:
        f = np.zeros(len(x))
        for rows, out in zip(blocks(x, _DIRECTIONS), blocks(f, _DIRECTIONS), strict=True):
            polynomials = gegenbauer(product(rows, self._directions) / math.sqrt(self._d), self._d)
            for coefficient, values in zip(self._coefficients, polynomials, strict=False):
                out += coefficient * values.sum(axis=1)
        return f[:, None]


class Function:
    """A user's function from rows to values. It is tried on `probe`, and checked at every call."""

    def __init__(self, function: Callable[[Array], Any], probe: Array) -> None:
        self._function = function
        self.probed = self(probe)
        alone, among = self(probe[-3:]), self.probed[-3:]
        if alone.shape != among.shape or abs(alone - among).max() > 1e-4 * abs(self.probed).max():
            raise self._fault(
                "a row's value must depend on that row alone, and not on chance or on the other "
                "rows. For noisy labels, use data.noise."
            )

    def __call__(self, x: Array) -> Array:
        try:
            given = self._function(x.copy())  # it may write to its argument
            values = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._fault(f"it fails on an array of shape {x.shape} ({cause}).") from error
        if values.ndim not in (1, 2) or len(values) != len(x) or not values.size:
            raise self._fault(
                f"for an array of shape {x.shape} it gives shape {values.shape}. It must take all "
                "the rows at once and give a value for each, as x[:, 0] ** 2 does."
            )
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise self._fault("it must give a finite real number for every row.")
        return values.astype(np.float64).reshape(len(x), -1)

    def _fault(self, remedy: str) -> KrbenchError:
        return bad_value("data.target", name_of(self._function), remedy)


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))
