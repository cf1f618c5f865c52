"""What a fit without a row, or without its whole group, would predict there.

Without the group g the residuals are (P_gg)⁻¹(Py)_g, and their covariance is σ²(P_gg)⁻¹.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from krbench._solvers.leave_out import group_blocks
from krbench._solvers.panels import Lower


class LeftOut(NamedTuple):
    """Both are NaN where there is a single row or group, and so nothing to refit on."""

    residuals: Tensor  # (n, outputs)
    variances: Tensor  # (n, 1), in units of σ²


def leave_out(inverse: Lower, weights: Tensor, border: Tensor, groups: Tensor | None) -> LeftOut:
    """From L⁻¹, where P = L⁻ᵀL⁻¹ − border·borderᵀ."""
    n = inverse.n
    if n == 1 or (groups is not None and (groups == groups[0]).all()):
        return LeftOut(weights * torch.nan, weights[:, :1] * torch.nan)
    if groups is None:
        squares = torch.cat([panel.square().sum(0) for panel in inverse.panels])
        variances = (squares - border.square()).reciprocal()[:, None]
        return LeftOut(weights * variances, variances)
    residuals, variances = torch.empty_like(weights), weights.new_empty(n)
    for _, rows, inside, blocks in group_blocks(inverse, [n], groups, border[:, None]):
        covariances = torch.linalg.inv_ex(blocks).inverse
        residuals[rows[inside]] = (covariances @ (weights[rows] * inside[..., None]))[inside]
        variances[rows[inside]] = covariances.diagonal(dim1=1, dim2=2)[inside]
    return LeftOut(residuals, variances[:, None])
