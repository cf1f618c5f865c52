"""Distances at the speed of a matrix product, exact where points are close."""

from functools import partial
from typing import Any

import gpytorch
import numpy as np
import torch
from torch import Tensor

# ‖a‖² + ‖b‖² − 2⟨a, b⟩ is kept only where it cancels fewer than two digits.
_CLOSE = 0.02
_PAIR_ELEMENTS = 2**20
_SPACED_ROWS = 64


def squared_distances(x1: Tensor, x2: Tensor) -> Tensor:
    """Duplicate rows come out at exactly zero, or a loss of rank would be hidden."""
    centre = x2.mean(0)
    d = x1.shape[1]
    left, right = x1.new_empty(len(x1), d + 2), x2.new_empty(len(x2), d + 2)
    for padded, x, norm_column in ((left, x1, d), (right, x2, d + 1)):
        torch.sub(x, centre, out=padded[:, :d])
        padded[:, d:] = 1
        padded[:, norm_column] = torch.linalg.vector_norm(padded[:, :d], dim=1).square_()
    right[:, :d] *= -2
    squares = left @ right.T

    limits = _CLOSE * left[:, d]
    suspects = (squares.amin(1) < limits).nonzero()[:, 0]
    if len(suspects):
        pairs = (squares[suspects] < limits[suspects, None]).nonzero()
        for chunk in pairs.split(max(1, _PAIR_ELEMENTS // d)):
            rows, columns = suspects[chunk[:, 0]], chunk[:, 1]
            squares[rows, columns] = (x1[rows] - x2[columns]).square_().sum(1)
    return squares


def median_distance(x: np.ndarray, norm: int = 2, *, distinct: bool = False) -> float:
    """Between the rows, or with `distinct` between those that differ. Without a pair it is 0."""
    distances = torch.pdist(torch.from_numpy(np.require(x, requirements="W")), norm).numpy()
    distances = distances[distances > 0] if distinct else distances
    # The last bits differ between processors, and the experiment's id must not.
    return float(f"{np.median(distances):.12g}") if len(distances) else 0.0


def spacing(x: Tensor, norm: int = 2) -> float:
    """The median distance to the fourth nearest row that differs. With too few it is infinite."""
    some = x[:_SPACED_ROWS]
    distances = squared_distances(some, x).sqrt_() if norm == 2 else torch.cdist(some, x, norm)
    distances[distances == 0] = torch.inf
    return distances.kthvalue(min(4, len(x))).values.median().item()


def with_exact_distances(module: gpytorch.kernels.Kernel) -> gpytorch.kernels.Kernel:
    """Replace GPyTorch's own distances, which are off by 4e-8 on coincident points."""
    for part in module.modules():
        if getattr(type(part), "covar_dist", None) is gpytorch.kernels.Kernel.covar_dist:
            part.covar_dist = partial(_covar_dist, part.covar_dist)
    return module


def _covar_dist(
    original: Any,
    x1: Tensor,
    x2: Tensor,
    diag: bool = False,
    last_dim_is_batch: bool = False,
    square_dist: bool = False,
    **_: Any,
) -> Tensor:
    if diag or last_dim_is_batch or x1.dim() != 2 or x2.dim() != 2:
        return original(x1, x2, diag, last_dim_is_batch, square_dist)
    squares = squared_distances(x1, x2)
    return squares if square_dist else squares.sqrt_()
