"""The tangent kernel of an infinitely wide ReLU network."""

import math
from dataclasses import dataclass
from typing import Any

import gpytorch
import torch
from torch import Tensor

from krbench._base import checks
from krbench.kernels._base import Kernel


class _TangentModule(gpytorch.kernels.Kernel):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth = depth

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        norms1, norms2 = x1.norm(dim=1), x2.norm(dim=1)
        unit1 = x1 / torch.where(norms1 > 0, norms1, 1)[:, None]
        unit2 = x2 / torch.where(norms2 > 0, norms2, 1)[:, None]
        # Angles come from chords, because arccos loses half its digits near ±1.
        chords = [self.covar_dist(unit1, end, diag=diag) for end in (unit2, -unit2)]
        angle = 2 * torch.atan2(*chords)
        tangent = angle.cos()
        for _layer in range(self.depth):
            # One minus the next layer's correlation, (sin θ + (π − θ) cos θ)/π.
            gap = 2 * (angle / 2).sin() ** 2 - (angle.sin() - angle * angle.cos()) / math.pi
            tangent = tangent * (1 - angle / math.pi) + 1 - gap
            angle = 2 * (gap.abs() / 2).sqrt().asin()
        return tangent * (norms1 * norms2 if diag else norms1[:, None] * norms2) / x1.shape[1]


@dataclass(frozen=True)
class NTK(Kernel):
    """The tangent kernel of a ReLU network with `depth` hidden layers and no biases.

    Weights are standard normal. The first layer is scaled by 1/√d and each later one by
    √(2/width), so k(x, x) = (depth + 1) ‖x‖²/d. It has no linearization.
    """

    name = "ntk"
    depth: int = 1

    def __post_init__(self) -> None:
        self._check("depth", checks.integer, most=1000)

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return _TangentModule(self.depth)
