"""The restricted likelihood: that of the labels' contrasts, which no intercept can move.

With each output's σ² at its best value yᵀPy/(n − 1), minus twice its logarithm is

    (n − 1) log yᵀPy + log det(K + sI) + log 1ᵀG1

for each output, up to a constant. Its gradient is Σ W_ij ∂K_ij, with W = P − (Py)(Py)ᵀ/σ².
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from scipy.linalg import get_lapack_funcs
from torch import Tensor

from krbench._solvers.blas import faster_openblas

# From r² to a radial kernel's values, and their derivatives in r².
WithSlopes = Callable[[Tensor], tuple[Tensor, Tensor]]

# float32 halves the time. On fewer rows there is none to save, and under this shift, in units of
# K's diagonal, its rounding would stall the search.
_SINGLE_ROWS, _SINGLE_SHIFT = 200, 1e-4


class Restricted(NamedTuple):
    value: float  # the expression above, averaged over the outputs and divided by n
    p: Tensor  # the upper half of P; what lies below the diagonal is not meant to be read
    weights: Tensor  # (n, outputs): Py/σ


def restricted(matrix: Tensor, y: Tensor) -> Restricted | None:
    """From the upper half of K + sI, which becomes P. It is None if that has no factor."""
    n, y = len(y), y.to(matrix.dtype)
    lower = matrix.T  # stored by columns, so LAPACK works in place
    if not _factor_(lower):
        return None
    log_det = 2 * lower.diagonal().double().log().sum()
    sides = torch.cat([y.new_ones(n, 1), y], 1)
    whitened = torch.linalg.solve_triangular(lower, sides, upper=False).double()
    ones, labels = whitened[:, :1], whitened[:, 1:]
    mass = ones.square().sum()
    ones /= mass.sqrt()
    labels -= ones * (ones.T @ labels)
    scales = labels.square().sum(0) / (n - 1)
    labels /= scales.sqrt()
    solved = torch.linalg.solve_triangular(matrix, whitened.to(y.dtype), upper=True)
    _invert_(lower)
    value = ((n - 1) * scales.log().mean() + log_det + mass.log()).item() / n
    return Restricted(value, matrix.addr_(solved[:, 0], solved[:, 0], alpha=-1), solved[:, 1:])


def precisions(n: int, shift: float) -> list[torch.dtype]:
    """For one step of a search, in the order to try them."""
    return [torch.float32] * (n >= _SINGLE_ROWS and shift >= _SINGLE_SHIFT) + [torch.float64]


def _through_scipy(matrix: Tensor) -> bool:
    """Its LAPACK gets a single thread here, so torch's wins on many."""
    return matrix.is_cpu and faster_openblas() and torch.get_num_threads() <= 2


def _factor_(lower: Tensor) -> bool:
    if _through_scipy(lower):
        potrf = get_lapack_funcs("potrf", [lower.numpy()])
        return not potrf(lower.numpy(), lower=True, clean=False, overwrite_a=True)[1]
    status = lower.new_zeros((), dtype=torch.int32)
    return not torch.linalg.cholesky_ex(lower, out=(lower, status))[1]


def _invert_(lower: Tensor) -> None:
    """G in the place of L."""
    if _through_scipy(lower):
        get_lapack_funcs("potri", [lower.numpy()])(lower.numpy(), lower=True, overwrite_c=True)
    else:
        torch.cholesky_inverse(lower, out=lower)
