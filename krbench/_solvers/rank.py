"""The rules for numerical rank and for precision, and cheap proofs that a factor passes them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.panels import Lower

EPS = float(np.finfo(np.float64).eps)
_Size = TypeVar("_Size", float, Tensor)

# Rounding over the least eigenvalue estimates an error. Four digits are asked; one is for safety.
_TOLERANCE = 1e-5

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


def least_margin(rounding: _Size) -> _Size:
    """The least eigenvalue that leaves four digits in a fit, when it may be off by this much."""
    return rounding / _TOLERANCE


def precise_floor(n: int, largest_entry: float) -> float:
    """The same for a Cholesky factor, whose errors are those of a rounding of each entry."""
    return least_margin(2 * math.sqrt(n) * EPS * largest_entry)


def count_clear(
    factor: Lower, sizes: Sequence[int], floor: Callable[[int], float], known: float
) -> int:
    """How many of these ascending sizes have every eigenvalue surely above their floor.

    `known` is the shift of a semidefinite matrix, and otherwise 0.
    """

    def doubtful(n: int) -> bool:
        return not (shift_suffices(known, floor(n)) or clears(factor.leading(n), floor(n)))

    # The least eigenvalue only falls with n, so the doubtful sizes are the last ones.
    if sizes and doubtful(sizes[-1]):
        return bisect_left(sizes, True, hi=len(sizes) - 1, key=doubtful)
    return len(sizes)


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
