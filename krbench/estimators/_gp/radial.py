"""The likelihood and its gradient, for a radial kernel with a lengthscale for each feature."""

import math

import numpy as np
import torch
from torch import Tensor

from krbench._base.rows import Array
from krbench._solvers.matrices import blocks
from krbench.estimators._gp.likelihood import WithSlopes, precisions, restricted

# Joins the entries of K. The intercept absorbs any constant, and this one keeps the factor clear of
# subnormal numbers, which are slow.
_FLOOR = 1e-12
_SPARE_DIGIT = 10  # for L-BFGS, whose line search spends dozens of evaluations on rounding
_STRIP_ROWS = 128  # so that the temporaries stay in the cache


def objective(
    with_slopes: WithSlopes, x: Tensor, y: Tensor, together: Tensor | None, logs: Array
) -> tuple[float, Array]:
    """`logs` are those of the lengthscales, then of the shift.

    Where `together` marks the pairs of rows in one group, a last is that of the noise they share.
    x should lie about the origin, and y be standardised.
    """
    n, d = x.shape
    z, (shift, *shared) = x / x.new_tensor(np.exp(logs[:d])), np.exp(logs[d:]).tolist()
    for dtype in precisions(n, shift / _SPARE_DIGIT):
        matrix, slopes = _upper_half(with_slopes, z, dtype)
        matrix.diagonal().add_(shift)
        if together is not None:
            matrix.add_(together, alpha=shared[0])
        if not (found := restricted(matrix, y)):
            continue
        w = found.p.addmm_(found.weights, found.weights.T, alpha=-1 / y.shape[1]).triu_()
        trace = w.diagonal().sum().item()
        by_noise = [shift * trace]
        if together is not None:
            by_noise.append(shared[0] * (2 * (w * together).sum().item() - trace))
        for rows, slope in zip(blocks(n, _STRIP_ROWS), slopes, strict=True):
            w[rows, rows.start :].mul_(slope)
        # Σ w_ik (z_i − z_k)² for each feature's column z, in matrix products.
        own = z.to(dtype)
        squares = (w.sum(0) + w.sum(1)) @ own.square() - 2 * (own * (w @ own)).sum(0)
        gradient = np.append(-4 * squares.cpu().numpy(), by_noise) / n
        if np.isfinite(gradient).all():
            return found.value, gradient
    return math.inf, np.zeros_like(logs)


def _upper_half(
    with_slopes: WithSlopes, z: Tensor, dtype: torch.dtype
) -> tuple[Tensor, list[Tensor]]:
    """Of K, and in strips of rows that of its derivative in r²."""
    # The product cancels, so it is always in float64. It errs low by more than its rounding, so
    # that rows which coincide come out at exactly 0.
    norms, ones = z.square().sum(1, keepdim=True) * (1 - 1e-14), z.new_ones(len(z), 1)
    left, right = torch.cat([z, norms, ones], 1), torch.cat([-2 * z, ones, norms], 1)
    matrix, slopes = z.new_empty(len(z), len(z), dtype=dtype), []
    for rows in blocks(len(z), _STRIP_ROWS):
        values, slope = with_slopes((left[rows] @ right[rows.start :].T).to(dtype).clamp_(min=0))
        torch.add(values, _FLOOR, out=matrix[rows, rows.start :])
        # Where rows coincide the slope may be infinite, but no lengthscale moves them apart.
        slopes.append(slope.nan_to_num_(0, 0, 0).fill_diagonal_(0))
    return matrix, slopes
