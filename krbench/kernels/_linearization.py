"""The high-dimensional expansion K ≈ α11ᵀ + βXXᵀ/d + γI + T, by autograd."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from krbench.data._base import Moments
from krbench.kernels._base import Form


@dataclass(frozen=True)
class Linearization:
    """T = slope·A + ½ curvature·A⊙A, with A_ij = ψ_i + ψ_j and ψ_i = ‖x_i‖²/d − tau."""

    alpha: float
    beta: float
    gamma: float
    tau: float
    slope: float = 0.0
    curvature: float = 0.0

    @property
    def finite(self) -> bool:
        return all(map(math.isfinite, vars(self).values()))


def linearize(profile: Callable[[Tensor], Tensor], form: Form, moments: Moments) -> Linearization:
    tau, q = moments.tau, moments.q
    if form == "inner":
        value, slope, curvature = _derivatives(profile, 0.0)
        gamma = _derivatives(profile, tau)[0] - value - tau * slope
        return Linearization(value + curvature * q / 2, slope, gamma, tau)
    value, slope, curvature = _derivatives(profile, 2 * tau)
    gamma = _derivatives(profile, 0.0)[0] + 2 * tau * slope - value
    return Linearization(value + 2 * curvature * q, -2 * slope, gamma, tau, slope, curvature)


def _derivatives(profile: Callable[[Tensor], Tensor], at: float) -> list[float]:
    """h, h′ and h″ at one point, even where the caller has turned gradients off."""
    with torch.inference_mode(False), torch.enable_grad():
        t = torch.tensor([at], dtype=torch.float64, requires_grad=True)
        orders = [profile(t)]
        for _ in range(2):
            # A constant has no graph. Adding 0·t gives it one.
            orders += torch.autograd.grad((orders[-1] + 0 * t).sum(), t, create_graph=True)
    return [order.item() for order in orders]
