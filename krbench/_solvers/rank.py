"""The one rule for numerical rank, and cheap proofs that a Cholesky factor passes it."""

import math

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.panels import Lower

EPS = float(np.finfo(np.float64).eps)

_PROBES = 8
# Some probe has at least this much of any given direction, but for a chance of 7e-12.
_LEAST_OVERLAP = 0.05
_MOST_ITERATIONS = 12


def cutoff(n: int, largest: float) -> float:
    """Eigenvalues of an n × n matrix that are no larger than this in size count as zero."""
    return n * EPS * largest


def shift_suffices(shift: float, floor: float) -> bool:
    """Whether a semidefinite matrix, shifted, is clear of `floor`, with room for rounding."""
    return shift > 4 * floor


def clears(factor: Lower, floor: float) -> bool:
    """Whether every eigenvalue of LLᵀ is surely above `floor`. In doubt the answer is no.

    With G = (LLᵀ)⁻¹, ‖G^q v‖ ≥ ‖G‖^q |⟨v, top eigenvector⟩|, which bounds ‖G‖ from above.
    """
    probes = np.random.default_rng(0).standard_normal((factor.n, _PROBES))
    vectors: Tensor = torch.from_numpy(probes).to(factor.panels[0].device)
    log_size = -math.log(_LEAST_OVERLAP)
    for power in range(1, _MOST_ITERATIONS + 1):
        vectors = factor.backward_(factor.forward_(vectors.mul_(floor)))
        growth = vectors.norm(dim=0).max().item()
        if growth == 0:
            return True
        if not math.isfinite(growth) or (power > 1 and growth >= 1):
            return False
        log_size += math.log(growth)
        if log_size < 0:
            return True
        vectors /= growth
    return False
