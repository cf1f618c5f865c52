"""A member's parameters, their prior, and the derivatives of its likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from krbench.estimators._blend.kernel import Kernel
from krbench.estimators._gp import WithSlopes

_FIRST_SHIFT, _LEAST_SHIFT = 0.1, 1e-8
# The prior's deviations, of logarithms: for the shift, a part of the kernel, and a form within it.
_OF_SHIFT, _OF_PART, _OF_FORM = 2.0, 1.5, 1.2


@dataclass(frozen=True, eq=False)
class Family:
    """The logs of the kernel's weights, and last of the shift, are `start + design @ parameters`.

    The parameters are a level for each form in each part of the kernel, a relevance for each
    column, which all its features share, and the shift's. Their prior is normal, about 0.
    """

    profile: WithSlopes
    parts: int  # 1 without the linear part
    start: Tensor
    design: Tensor
    precision: Tensor

    @classmethod
    def of(
        cls,
        profile: WithSlopes,
        starts: Sequence[Tensor],
        forms: Tensor,
        columns: Tensor,
        covariance: Tensor,
    ) -> Self:
        """`starts` has each part's weights. `forms` and `columns` mark each feature's own."""
        ones = covariance.new_ones
        count, parts = forms.shape[1], len(starts)
        levels = _OF_PART**2 + torch.diag(_OF_FORM**2 * ones(count))
        prior = torch.block_diag(*[levels] * parts, covariance, _OF_SHIFT**2 * ones(1, 1))
        design = torch.cat([torch.block_diag(*[forms] * parts), columns.repeat(parts, 1)], 1)
        start = torch.cat([*starts, _FIRST_SHIFT * ones(1)]).log()
        return cls(profile, parts, start, torch.block_diag(design, ones(1, 1)), prior.inverse())

    def at(self, parameters: Tensor) -> tuple[Kernel, float]:
        """The kernel, and the shift, which stays above the rounding of the kernel's values."""
        weights = (self.start + self.design @ parameters).exp()
        curved, *straight = weights[:-1].view(self.parts, -1)
        kernel = Kernel(self.profile, curved, straight[0] if straight else None)
        size = math.fsum(weights[:-1].tolist()) + 1
        return kernel, weights[-1].item() + _LEAST_SHIFT * size

    def derivatives(
        self, kernel: Kernel, z: Tensor, slopes: Tensor, shifts: Tensor, w: Tensor, a: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Σ W_ij ∂K_ij for the log of each weight, and ∂K·a for each parameter. It overwrites W."""
        design, count = self.design.to(z), z.shape[1]
        sums, moves = [(w.diagonal() @ shifts)[None]], (shifts * a)[:, None] * design[-1]
        if kernel.straight is not None:
            weighted = z * kernel.straight.to(z)
            sums.insert(0, (weighted * (w @ z)).sum(0))
            moves.addmm_(weighted * (a @ z), design[count:-1])
        # A curved weight's ∂K_ij is its slope times (z_i − z_j)², and that square has three terms.
        z = z * kernel.curved.sqrt().to(z)
        w.mul_(slopes)
        sums.insert(0, 2 * (w.sum(0) @ z.square() - (z * (w @ z)).sum(0)))
        squares, pulled = z.square() @ design[:count], slopes * a
        moves.addcmul_(squares, pulled.sum(1, keepdim=True)).addmm_(pulled, squares)
        moves.addmm_(z * (pulled @ z), design[:count], alpha=-2)
        return torch.cat(sums).double(), moves
