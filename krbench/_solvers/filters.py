"""Spectral filters. With K = U diag(μ) Uᵀ, a fit's weights are U g(μ) Uᵀy."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# Along a negative eigenvalue the flow grows as e^(−μ/s). Past this, nothing else is left of y.
_DIVERGED = -math.log(torch.finfo(torch.float64).eps)


class Response(NamedTuple):
    """What a filter does to each eigenvalue."""

    inverse: Tensor  # g(μ)
    unfitted: Tensor  # 1 − μ g(μ): the share of y that the training residual keeps
    margin: Tensor  # how far μ must move to change the fit by its own size


Filter = Callable[[Tensor, float], Response]  # of the eigenvalues and the shift


def ridge(values: Tensor, shift: float) -> Response:
    inverse = 1 / (values + shift)
    return Response(inverse, shift * inverse, (values + shift).abs())


def gradient_flow(values: Tensor, shift: float) -> Response:
    time = torch.where(values < -_DIVERGED * shift, torch.nan, values / shift)
    inverse = torch.where(time == 0, 1 / shift, -torch.expm1(-time) / values)
    return Response(inverse, torch.exp(-time), values.clamp(min=0) + shift)


def truncation(values: Tensor, shift: float) -> Response:
    fitted = values >= shift
    unfitted = (~fitted).to(values.dtype)
    return Response(torch.where(fitted, 1 / values, 0), unfitted, (values - shift).abs())
