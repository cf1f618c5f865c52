"""The 80% interval of a forecast.

Each source of doubt is a distance in log MSE, and they add in quadrature. Their weights were
fitted so that a tenth of the cases fall on each side; docs/forecast.md names the data.
"""

import math

from krbench._theory.forecast.theory import Risk

_THEORY = 0.05  # the deterministic equivalent's own error, where it suits the data
_LARGEST_LOG = 700  # whose exponential is finite


def factors(risk: Risk, noise: float, n: int, pilot: int | None) -> tuple[float, float]:
    """What takes the forecast to its low and its high end. A known spectrum has no pilot."""
    if not math.isfinite(risk.inflation):
        return 1.0, 1.0
    if pilot is None:
        # One row more or fewer to spare moves E − 1 by E/n of itself.
        below = above = math.hypot(_THEORY, 2 * (risk.inflation - 1) / n)
    else:
        reach = math.log(max(1, n / pilot))
        # Added noise is known, so doubts about R touch only R's share of the error.
        share = risk.residual / (risk.residual + noise) if noise else 1.0
        sampling, drift, fall = share * risk.error, share * math.sqrt(reach), share * risk.fall
        # Squared errors are skewed, and more so as E grows: the mean holds fits that few see.
        swing = math.log(max(1, risk.inflation)) * (1 + reach)
        below = math.hypot(_THEORY, 0.93 * sampling, 0.23 * drift, 0.17 * swing, 0.65 * fall)
        above = math.hypot(_THEORY, 1.54 * sampling, 0.13 * drift, 0.36 * swing)
    return math.exp(-min(below, _LARGEST_LOG)), math.exp(min(above, _LARGEST_LOG))
