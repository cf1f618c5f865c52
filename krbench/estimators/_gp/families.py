"""Kernels with parameters to search for. Each has a diagonal near 1, which is the shift's unit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from krbench._solvers.matrices import blocks
from krbench._solvers.problem import KernelFunction
from krbench.estimators._gp.likelihood import Array, Gram, Pullback
from krbench.kernels import Matern
from krbench.kernels._distances import squared_distances

# From r² to a radial kernel's values, and their derivatives in r².
WithSlopes = Callable[[Tensor], tuple[Tensor, Tensor]]

# Joins the entries of K while searching. The intercept absorbs any constant, and this one keeps the
# factor clear of subnormal numbers, which are slow.
_FLOOR = 1e-12
_STRIP_ROWS = 128  # of the upper half, so that the temporaries stay in the cache


class Family(ABC):
    """Its parameters are logarithms, which are 0 where a search usually starts."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """The least and the most of each parameter, in a row for each."""

    @abstractmethod
    def kernel(self, logs: Array) -> KernelFunction:
        """Exact in float64, and picklable."""

    @abstractmethod
    def on(self, x: Tensor) -> Gram:
        """The matrix on these rows, for any parameters, as fast as a search needs it."""


@dataclass(frozen=True, eq=False)
class _Scaled(Family):
    """A lengthscale for each feature, in multiples of its unit."""

    units: Array

    @property
    def bounds(self) -> Array:
        return np.log([[1e-3, 1e3]] * len(self.units))

    def lengthscales(self, logs: Array) -> Array:
        return self.units * np.exp(logs)

    def kernel(self, logs: Array) -> KernelFunction:
        return partial(self._between, self.lengthscales(logs))

    def _between(self, lengthscales: Array, x1: Tensor, x2: Tensor) -> Tensor:
        # Far from the origin, dividing first would round the differences away.
        scales = x1.new_tensor(lengthscales)
        return self._at_unit_scale((x1 - x2[0]).div_(scales), (x2 - x2[0]).div_(scales))

    @abstractmethod
    def _at_unit_scale(self, z1: Tensor, z2: Tensor) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class Euclidean(_Scaled):
    """A function of r² = Σ_j Δ_j²/ℓ_j². By default it is the Matérn kernel with ν = 3/2."""

    with_slopes: WithSlopes = partial(Matern()._with_slopes, d=1)  # noqa: RUF009

    def _at_unit_scale(self, z1: Tensor, z2: Tensor) -> Tensor:
        return self.with_slopes(squared_distances(z1, z2))[0]

    def on(self, x: Tensor) -> Gram:
        return partial(self._gram, x - x.median(0).values)

    def _gram(self, x: Tensor, logs: Array, dtype: torch.dtype) -> tuple[Tensor, Pullback]:
        z = x / x.new_tensor(self.lengthscales(logs))
        norms, ones = z.square().sum(1, keepdim=True), z.new_ones(len(z), 1)
        # The product cancels, so it is always in float64. It errs low by more than its rounding,
        # so that rows which coincide come out at exactly 0.
        norms *= 1 - 1e-14
        left, right = torch.cat([z, norms, ones], 1), torch.cat([-2 * z, ones, norms], 1)
        matrix, slopes = z.new_empty(len(z), len(z), dtype=dtype), []
        strips = list(blocks(len(z), _STRIP_ROWS))
        for rows in strips:
            squares = (left[rows] @ right[rows.start :].T).to(dtype).clamp_(min=0)
            values, slope = self.with_slopes(squares)
            torch.add(values, _FLOOR, out=matrix[rows, rows.start :])
            # Where rows coincide the slope may be infinite, but no lengthscale moves them apart.
            slopes.append(slope.nan_to_num_(0, 0, 0).fill_diagonal_(0))

        def pullback(w: Tensor) -> Tensor:
            for rows, slope in zip(strips, slopes, strict=True):
                w[rows, rows.start :].mul_(slope)
            return -2 * _weighted_squares(w, z.to(dtype))

        return matrix, pullback


@dataclass(frozen=True, eq=False)
class CityBlock(_Scaled):
    """exp(−Σ_j |Δ_j|/ℓ_j)."""

    def _at_unit_scale(self, z1: Tensor, z2: Tensor) -> Tensor:
        return torch.cdist(z1, z2, p=1).neg_().exp_()

    def on(self, x: Tensor) -> Gram:
        least, most = x.aminmax(dim=0)
        # On a feature with two values |Δ| is a multiple of Δ², which a matrix product gives.
        binary = ((x == least) | (x == most)).all(0)
        bits, others = (x == most)[:, binary], (x - x.median(0).values)[:, ~binary]
        gaps, n = (most - least)[binary], len(x)
        rows, columns = torch.triu_indices(n, n, 1, device=x.device)
        upper = rows * n + columns

        def gram(logs: Array, dtype: torch.dtype) -> tuple[Tensor, Pullback]:
            scales = x.new_tensor(self.lengthscales(logs))
            flags, steps = bits.to(dtype), (gaps / scales[binary]).to(dtype)
            # pdist is ten times as fast on whole vector registers.
            z = (others / scales[~binary]).to(dtype)
            z = torch.nn.functional.pad(z, (0, -z.shape[1] % 8)).contiguous()
            distances = torch.pdist(z, 1)
            matrix = z.new_zeros(n * n).index_copy_(0, upper, distances).view(n, n)
            if len(steps):
                both = torch.cat([flags, 1 - flags], 1)
                matrix.addmm_(both * steps.repeat(2), (1 - both).T)
            values = matrix.mul_(-1 / math.log(2)).clamp_(min=math.log2(_FLOOR)).exp2_()

            def pullback(w: Tensor) -> Tensor:
                w.mul_(values).fill_diagonal_(0)
                by_feature = w.new_empty(len(scales))
                by_feature[binary] = steps * _weighted_squares(w, flags)
                pairs = w.view(-1).index_select(0, upper)
                by_row = torch.ops.aten._pdist_backward(pairs, z, 1.0, distances)
                by_feature[~binary] = (by_row * z).sum(0)[: others.shape[1]]
                return by_feature

            return values.clone(), pullback

        return gram


@dataclass(frozen=True, eq=False)
class WeightedSum(Family):
    """Fixed kernels, with weights that sum to 1."""

    kernels: Sequence[KernelFunction]

    @property
    def bounds(self) -> Array:
        return np.log([[1e-3, 1e3]] * len(self.kernels))

    def weights(self, logs: Array) -> Array:
        return softmax(logs)

    def kernel(self, logs: Array) -> KernelFunction:
        return partial(self._between, self.weights(logs))

    def _between(self, weights: Array, x1: Tensor, x2: Tensor) -> Tensor:
        total = x1.new_zeros(len(x1), len(x2))
        for weight, kernel in zip(weights, self.kernels, strict=True):
            total.add_(kernel(x1, x2), alpha=weight)
        return total

    def on(self, x: Tensor) -> Gram:
        exact = torch.stack([kernel(x, x).flatten() for kernel in self.kernels])
        matrices = {torch.float64: exact, torch.float32: exact.float()}

        def gram(logs: Array, dtype: torch.dtype) -> tuple[Tensor, Pullback]:
            weights = matrices[dtype].new_tensor(self.weights(logs))

            def pullback(w: Tensor) -> Tensor:
                each = matrices[dtype] @ w.view(-1)
                return weights * (each - weights @ each)

            return (weights @ matrices[dtype]).view(len(x), len(x)), pullback

        return gram


def _weighted_squares(m: Tensor, z: Tensor) -> Tensor:
    """Σ_ik m_ik (z_i − z_k)² for each column z."""
    return (m.sum(0) + m.sum(1)) @ z.square() - 2 * (z * (m @ z)).sum(0)
