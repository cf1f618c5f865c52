"""The deterministic equivalent of kernel regression's risk, for a spectrum that is known.

With eigenvalues μ, κ solves Σ μ/(μ + κ) + shift/κ = n. The share learned of each mode is
L = μ/(μ + κ), and the test MSE is E·(R + σ²), with E = n/(n − Σ L²) and R = Σ (1 − L)² v².
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # which loads its slow `optimize` on first use

from krbench._solvers.problem import Cell
from krbench._solvers.rank import cutoff
from krbench.data._base import Array

_MOST_SIGN_EFFECT = 0.05
_POLE_WIDTH = 2


@dataclass(frozen=True)
class Risk:
    residual: float  # R, which holds whatever no number of rows can learn of f
    inflation: float  # E; infinite at the interpolation peak
    error: float = 0.0  # a pilot's standard error of R, as a share of it
    fall: float = 0.0  # how far log R was continued below the pilot's last value
    constant: float = 0.0  # R for the target 1, which carries the error of a centred fit's mean

    def of_mean(self, n: int, variance: float) -> float:
        """What centring on n labels with this variance adds to the test MSE, over E."""
        return self.constant * variance / n


@dataclass(frozen=True)
class NoForecast:
    reason: str


Outcome = Risk | NoForecast

INDEFINITE = NoForecast(
    "the matrix has negative eigenvalues that change the fit, and the theory does not cover "
    "them. A larger ridge may hide them"
)


def falling_root(excess: Callable[[float], float], low: float, high: float) -> float:
    """Where a decreasing function of a positive number is zero, to a relative 1e-13."""
    return math.exp(
        scipy.optimize.brentq(lambda log: excess(math.exp(log)), *np.log([low, high]), xtol=1e-13)
    )


def signs_matter(
    values: Array, energies: Array, kappa: float, spare: float, counts: Array | float = 1.0
) -> bool:
    """Whether taking |μ| for μ moves E or R by over 5%. `spare` is n − Σ L²."""
    negative = values < 0
    ratios = -values[negative] / kappa
    # L has a pole at μ = −κ, and a fit's own eigenvalue scatters widely about μ.
    if ((ratios > 1 / _POLE_WIDTH) & (ratios < _POLE_WIDTH)).any():
        return True
    signed, unsigned = ratios / (ratios - 1), ratios / (ratios + 1)
    moved = np.abs(signed - unsigned) + np.abs(signed**2 - unsigned**2)
    moved *= np.broadcast_to(counts, values.shape)[negative]
    missed = energies[negative] @ np.abs((1 - signed) ** 2 - (1 - unsigned) ** 2)
    residual = energies @ (kappa / (np.abs(values) + kappa)) ** 2
    return bool(moved.sum() > _MOST_SIGN_EFFECT * spare or missed > _MOST_SIGN_EFFECT * residual)


@dataclass(frozen=True)
class KnownSpectrum:
    values: Array  # μ
    energies: Array  # v². What no mode spans has an entry with μ = 0
    counts: Array | float = 1.0  # the modes that share each eigenvalue, and its energy

    def risks(self, cells: Sequence[Cell]) -> list[Outcome]:
        return [self._risk(*cell) for cell in cells]

    def _risk(self, n: int, shift: float) -> Outcome:
        shifted = n * np.abs(self.values) + shift
        # A fit drops these modes by the rank rule, so its forecast must too.
        kept = (shifted > cutoff(n, shifted.max())) & (self.values != 0)
        sizes, counts = np.abs(self.values[kept]), (self.counts * kept)[kept]
        rank = float(counts.sum())
        if shift == 0 and rank <= n:
            inflation = n / (n - rank) if n > rank else math.inf
            return Risk(float(self.energies[~kept].sum()), inflation)

        def excess(kappa: float) -> float:
            # An L near 1 goes through 1 − L, which keeps its digits at the peak.
            large = sizes > kappa
            parts = np.where(large, -kappa, sizes) / (sizes + kappa)
            return float(counts @ large - n + counts @ parts) + shift / kappa

        low = shift / n if shift else sizes.min() * (rank - n) / n
        kappa = falling_root(excess, low / 2, 2 * (counts @ sizes + shift) / n)
        values = np.where(kept, self.values, 0)
        total = np.abs(values) + kappa
        learned, missed = np.abs(values) / total, kappa / total
        spare = float(self.counts * learned @ missed) + shift / kappa
        if signs_matter(values, self.energies, kappa, spare, self.counts):
            return INDEFINITE
        inflation = 1 + float(self.counts * learned @ learned) / spare
        return Risk(float(self.energies @ missed**2), inflation)
