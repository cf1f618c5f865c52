"""The spectrum past the pilot's last eigenvalue.

The interpolant on m rows has m degrees of freedom. Its R and E are continued in m, and
d log κ/d log m = −E then gives κ, and with it the risk under any ridge.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from krbench._theory.forecast.theory import Risk, falling_root

# These three were set on the first six sets of benchmarks/forecast.py.
_WINDOW = 5  # R's slope is fitted from a fifth of the pilot on
_LAST_POINTS = 3  # E's on the window's end alone, since it steepens before a fit blows up
_LEVELLING = 0.15  # R's slope fades as m to this power, since real labels have a floor
_WINDOW_POINTS = 12


def window(rows: int) -> list[int]:
    """The sizes that the slopes are fitted on."""
    return sorted({math.ceil(n) for n in np.geomspace(rows / _WINDOW, rows, _WINDOW_POINTS)})


@dataclass(frozen=True)
class Tail:
    """With u = m/rows, R starts as residual·u^residual_power, and E = base + rise·u^rise_power.

    A finite number of features adds m/(most_rank − m) to E, which is their peak.
    """

    rows: int
    kappa: float  # at m = rows
    most_rank: float
    residual: float
    residual_power: float
    base: float
    rise: float
    rise_power: float
    error: float  # of `residual`

    def risk(self, n: int, shift: float) -> Risk:
        dof = min(n, self.most_rank)

        def excess(m: float) -> float:
            return self._kappa(m) * (n - m) - shift

        # The bracket is a little wide, since its ends are rounded on their way through a log.
        if shift > 0 and excess(high := dof * (1 + 1e-12)) < 0:
            dof = min(dof, falling_root(excess, self.rows * (1 - 1e-12), high))
        growth, unused = dof / self.rows, 1 - dof / self.most_rank
        smooth = self.base + self.rise * growth**self.rise_power
        spare = n - dof + dof * unused / (smooth * unused + 1 - unused)
        inflation = n / spare if spare > 0 else math.inf
        fall = -self.residual_power * (1 - growth**-_LEVELLING) / _LEVELLING
        return Risk(self.residual * math.exp(-fall), inflation, self.error, fall)

    def _kappa(self, dof: float) -> float:
        log = math.log(dof / self.rows)
        fall = log * (self.base + self.rise * exprel(self.rise_power * log))
        unused = max(0, 1 - dof / self.most_rank) / (1 - self.rows / self.most_rank)
        return self.kappa * math.exp(-fall) * unused


def fit_tail(
    sizes: Sequence[int], risks: Sequence[Risk], kappa: float, most_rank: float, repeats: bool
) -> Tail:
    """From the interpolant's risks at the window's sizes. The laws pass through the last one."""
    m = np.array(sizes, dtype=float)
    # E is at least 1 for any spectrum, and equal to it for a flat one.
    smooth = np.maximum(1, [risk.inflation for risk in risks] - m / (most_rank - m))
    residuals = np.array([risk.residual for risk in risks])
    # Repeated rows put a false peak in E just before the end, so there all of the window counts.
    end = slice(0 if repeats else -_LAST_POINTS, None)
    last, power = float(smooth[-1]), _power(m[end], smooth[end])
    # A falling E keeps its slope at the last size, but levels off at 1.
    levelled = power * last / (last - 1) if last > 1 else 0.0
    inflation = (0.0, last, power) if power >= 0 else (1.0, last - 1, levelled)
    # R cannot grow with the degrees of freedom, so a rising slope is sampling error.
    residual = float(residuals[-1]), min(0.0, _power(m, residuals))
    return Tail(sizes[-1], kappa, most_rank, *residual, *inflation, risks[-1].error)


def _power(sizes: ArrayLike, values: np.ndarray) -> float:
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0]) if values.all() else 0.0
