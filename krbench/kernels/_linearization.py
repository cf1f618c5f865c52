"""The high-dimensional expansion K ≈ α11ᵀ + βXXᵀ/d + γI + T, by autograd."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from krbench._base.rows import Moments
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


def linearize(profile: Callable[[Tensor], Tensor], form: Form, moments: Moments) -> Linearization:
    tau, q = moments.tau, moments.q
    if form == "inner":
        value, slope, curvature = _derivatives(profile, 0.0)
        gamma = _derivatives(profile, tau)[0] - value - tau * slope
        return Linearization(value + curvature * q / 2, slope, gamma, tau)
    value, slope, curvature = _derivatives(profile, 2 * tau)
    gamma = _derivatives(profile, 0.0)[0] + 2 * tau * slope - value
    return Linearization(value + 2 * curvature * q, -2 * slope, gamma, tau, slope, curvature)


def differences_agree(profile: Callable[[Tensor], Tensor], form: Form, tau: float) -> bool:
    """Whether finite differences confirm h′ and h″. Autograd passes over what it cannot follow."""
    at = 2 * tau if form == "radial" else 0.0
    value, slope, curvature = _derivatives(profile, at)

    def remainder(step: float) -> float:
        offsets = torch.tensor([-step, step], dtype=torch.float64)
        expansion = value + slope * offsets + curvature * offsets**2 / 2
        return (profile(at + offsets) - expansion).abs().max().item()

    # A true expansion's remainder falls as step³, so a thousandfold here. With a wrong h″ it
    # falls a hundredfold, and with a wrong h′ tenfold.
    step = tau / 300
    rounding = 1e-13 * (abs(value) + abs(slope * tau))
    return remainder(step / 10) <= remainder(step) / 300 + rounding


def _derivatives(profile: Callable[[Tensor], Tensor], at: float) -> list[float]:
    """h, h′ and h″ at one point, even where the caller has turned gradients off."""
    with torch.inference_mode(False), torch.enable_grad():
        t = torch.tensor([at], dtype=torch.float64, requires_grad=True)
        orders = [profile(t.clone())]  # a profile may work in place
        for _ in range(2):
            # A constant has no graph. Adding 0·t gives it one.
            orders += torch.autograd.grad((orders[-1] + 0 * t).sum(), t, create_graph=True)
    return [order.item() for order in orders]
