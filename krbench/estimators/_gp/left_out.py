"""What a fit without a row, or without its whole group, would predict there.

Without the group g the residuals are (P_gg)⁻¹(Py)_g, and their covariance is σ²(P_gg)⁻¹.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from krbench._solvers.leave_out import members
from krbench._solvers.panels import Lower

_ELEMENTS_AT_ONCE = 2**22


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
    # Row n takes the padding of the smaller groups.
    residuals, variances = weights.new_zeros(n + 1, weights.shape[1]), weights.new_zeros(n + 1)
    columns = inverse.dense().T
    for table in members(groups):
        for lines in table.split(max(1, _ELEMENTS_AT_ONCE // (n * table.shape[1]))):
            inside, rows = lines < n, lines.clamp(max=n - 1)
            part, edge = columns[rows] * inside[..., None], (border[rows] * inside)[..., None]
            blocks = part @ part.mT - edge @ edge.mT + torch.diag_embed(~inside)
            covariances = torch.linalg.inv_ex(blocks).inverse
            residuals[lines] = covariances @ (weights[rows] * inside[..., None])
            variances[lines] = covariances.diagonal(dim1=1, dim2=2)
    return LeftOut(residuals[:n], variances[:n, None])
