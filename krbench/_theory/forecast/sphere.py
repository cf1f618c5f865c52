"""A kernel's exact spectrum on the sphere, where its eigenfunctions are the harmonics.

There k(x, x′) is a function h of the angle θ. Degree k has N_k harmonics, which share the
eigenvalue E[h(θ) P_k(cos θ)], with P_k the Gegenbauer polynomial scaled to P_k(1) = 1.
"""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import roots_legendre

from krbench._extras.base import Context
from krbench._solvers.problem import System
from krbench._theory.forecast.theory import KnownSpectrum
from krbench.data._base import Array
from krbench.data._targets import gegenbauer, harmonic_count

_MOST_MODES, _MOST_DEGREE = 10**11, 500
_MODES_FOR_EACH_ROW = 10  # with fewer, the degrees that were left out may start to be learned
_SPARE_NODES = 256
_DEVIATIONS = 16  # of the angle from π/2, past which no weight is left
_ROUNDING = 1e-13  # of a quadrature, as a share of h's root mean square
_PROBE_ROWS = 16
_MOST_PEAKS = 8


@dataclass(frozen=True)
class Harmonics:
    spectrum: KnownSpectrum
    rest: float  # what the degrees leave of k(x, x), which acts as a shift
    supported: float  # the largest n at which it does
    peaks: list[int]  # the number of modes up to each degree from 1 on


def harmonics(system: System, context: Context) -> Harmonics | None:
    """None unless the target's energies are known and the matrix depends on the angle alone."""
    kernel, source, d = context.kernel, context.source, context.source.d
    if not source.sphere or source.energies is None:
        return None
    if system.features is not None and system.features.input_weight is None:
        return None

    def profile(angles: Array) -> Array:
        x = np.zeros((len(angles) + 1, d))
        x[0, 0], x[1:, 0], x[1:, 1] = 1, np.cos(angles), np.sin(angles)
        rows = kernel.tensor(math.sqrt(d) * x)
        return system.kernel(rows[:1], rows[1:])[0].cpu().numpy()

    probe = source.reference(_PROBE_ROWS)
    rows = kernel.tensor(probe)
    seen = system.kernel(rows[:1], rows[1:])[0].cpu().numpy()
    expected = profile(np.arccos(np.clip(probe[1:] @ probe[0] / d, -1, 1)))
    if np.abs(seen - expected).max() > 1e-9 * np.abs(seen).max():
        return None

    counts = _counts(d)
    nodes, weights = roots_legendre(_SPARE_NODES + len(counts))
    # In the angle every built-in kernel is smooth. In its cosine, Laplace's has a root.
    angles = math.pi / 2 + min(math.pi / 2, _DEVIATIONS / math.sqrt(d)) * nodes
    weights = weights * np.sin(angles) ** (d - 2)
    weights, h = weights / weights.sum(), profile(angles)
    values = np.array([*islice(gegenbauer(np.cos(angles), d), len(counts))]) @ (weights * h)

    rounding = _ROUNDING * math.sqrt(weights @ h**2) / np.sqrt(counts)
    kept = np.abs(values) > rounding
    values = np.where(kept, values, 0)
    rest = float(profile(np.zeros(1))[0] - counts @ values)
    if abs(rest) <= counts[kept] @ rounding[kept]:
        rest = 0.0

    # One more entry, with no eigenvalue, holds the target's higher degrees.
    energies = np.zeros(len(counts) + 1)
    np.add.at(energies, np.minimum(np.arange(len(source.energies)), len(counts)), source.energies)
    ends = np.cumsum(counts * kept)[1:][kept[1:]]
    return Harmonics(
        KnownSpectrum(np.append(values, 0), energies, np.append(counts, 1)),
        rest,
        counts.sum() / _MODES_FOR_EACH_ROW if rest else math.inf,
        [int(end) for end in ends[:_MOST_PEAKS]],
    )


def _counts(d: int) -> Array:
    """N_k for each degree that is computed."""
    counts = [1, d]
    while sum(counts) < _MOST_MODES and len(counts) <= _MOST_DEGREE:
        counts.append(harmonic_count(len(counts), d))
    return np.array(counts, dtype=float)
