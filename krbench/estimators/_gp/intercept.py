"""Kernel ridge regression with an intercept, at every size that one factor serves.

With G = (K + shift·I)⁻¹ and P = G − G11ᵀG/1ᵀG1, the intercept is 1ᵀGy/1ᵀG1 and the weights are Py.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from krbench._solvers.panels import Lower


class Solution(NamedTuple):
    """At several sizes, each column being zero past its own size."""

    weights: Tensor  # (n, sizes, outputs)
    intercepts: Tensor  # (sizes, outputs)
    border: Tensor  # (n, sizes): P = G − border·borderᵀ
    fit: Tensor  # (sizes, outputs): yᵀPy


def solve_with_intercept(factor: Lower, y: Tensor, sizes: list[int]) -> Solution:
    n, outputs = factor.n, y.shape[1]
    # A large mean would cost digits. The first label is the one that every size may read.
    whitened = factor.forward_(torch.cat([y.new_ones(n, 1), y[:n] - y[0]], 1))
    inside = torch.arange(n, device=y.device)[:, None] < torch.tensor(sizes, device=y.device)
    masked = whitened[:, None, :] * inside[:, :, None]
    ones, labels = masked[:, :, :1], masked[:, :, 1:]
    mass = ones.square().sum(0)
    intercepts = (ones * labels).sum(0) / mass
    labels -= ones * intercepts
    ones /= mass.sqrt()
    fit = labels.square().sum(0)
    factor.backward_(masked.view(n, -1), [size for size in sizes for _ in range(outputs + 1)])
    return Solution(labels, intercepts + y[0], ones[:, :, 0], fit)
