"""The restricted likelihood times the prior, and its first two derivatives.

With V = ∂K·Py/σ, the likelihood's curvature is close to VᵀPV/2, the average information of Gilmour,
Thompson and Cullis (1995). That costs only a few matrix products.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from krbench.estimators._blend.family import Family, Setting
from krbench.estimators._gp.likelihood import Restricted, precisions, restricted


class Point(NamedTuple):
    cost: float  # minus the log posterior
    parameters: Tensor
    setting: Setting
    slopes: Tensor
    likelihood: Restricted | None


@dataclass(frozen=True, eq=False)
class Posterior:
    family: Family
    z: Tensor
    y: Tensor
    noise: Tensor  # multiplies each row's shift
    together: Tensor | None  # which pairs of rows are of one group

    def at(self, parameters: Tensor) -> Point:
        kernel, shared, shift = setting = self.family.at(parameters)
        for dtype in precisions(len(self.y), shift):
            matrix, slopes = kernel.with_slopes(self.z.to(dtype), self.z.to(dtype))
            matrix.diagonal().add_(self.noise, alpha=shift)
            if self.together is not None:
                matrix.add_(self.together, alpha=shared)
            if found := restricted(matrix, self.y):
                prior = (parameters @ self.family.precision @ parameters).item()
                cost = (found.value * self.y.numel() + prior) / 2
                return Point(cost, parameters, setting, slopes, found)
        return Point(math.inf, parameters, setting, slopes, None)

    def derivatives(self, point: Point) -> tuple[Tensor, Tensor]:
        """Of minus the log likelihood: the slope in the log of each weight, and the information.

        The first output's information stands for each one's. This uses up the point's matrix.
        """
        assert point.likelihood is not None
        (n, outputs), (_, upper, weights) = self.y.shape, point.likelihood
        p = upper.triu_() + upper.T
        p.diagonal().div_(2)
        w = torch.addmm(p, weights, weights.T, alpha=-1 / outputs, out=upper)
        sums, moves = self._changes(point, w, weights[:, 0].contiguous())
        # What a move shares with a change of σ² is already taken up by σ².
        of_scale = (weights[:, 0] @ moves).double()
        information = (moves.T @ (p @ moves)).double() - of_scale.outer(of_scale) / (n - 1)
        return sums * outputs / 2, information * outputs / 2

    def _changes(self, point: Point, w: Tensor, a: Tensor) -> tuple[Tensor, Tensor]:
        """Σ W_ij ∂K_ij for the log of each weight, and ∂K·a for each parameter."""
        (kernel, shared, shift), count = point.setting, self.z.shape[1]
        z, design, shifts = self.z.to(w), self.family.design.to(w), (shift * self.noise).to(w)
        sums, moves = w.new_zeros(len(design)), w.new_zeros(len(w), design.shape[1])
        sums[-1], moves[:, -1] = w.diagonal() @ shifts, shifts * a
        if self.together is not None:
            block = shared * self.together.to(w)
            sums[-2], moves[:, -2] = (w * block).sum(), block @ a
        if kernel.straight is not None:
            weighted = z * kernel.straight.to(z)
            sums[count:-2] = (weighted * (w @ z)).sum(0)
            moves.addmm_(weighted * (a @ z), design[count:-2])
        # A curved weight's ∂K_ij is its slope times (z_i − z_j)², and that square has three terms.
        z = z * kernel.curved.sqrt().to(z)
        w.mul_(point.slopes)
        sums[:count] = 2 * (w.sum(0) @ z.square() - (z * (w @ z)).sum(0))
        squares = z.square() @ design[:count]
        pulled = point.slopes @ (a[:, None] * torch.cat([z, squares, z.new_ones(len(z), 1)], 1))
        moves.addcmul_(squares, pulled[:, -1:]).add_(pulled[:, count:-1])
        return sums.double(), moves.addmm_(z * pulled[:, :count], design[:count], alpha=-2)
