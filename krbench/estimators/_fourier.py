"""Regression on random Fourier features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import torch
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.random import generator
from krbench._solvers.problem import Features, System
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels._bound import BoundKernel


class _FourierFeatures(Features):
    def __init__(self, context: Context, count: int) -> None:
        self._context = context
        self.count, self.row_flops = count, count * (2 * context.kernel.source.d + 400)
        self.held = 2 * count * context.kernel.source.d

    @cached_property
    def _waves(self) -> tuple[Tensor, Tensor]:
        """Three streams, so that fewer features are a prefix of more."""
        kernel, draws, d = self._context.kernel, self._context.generator, self._context.source.d
        scales = kernel.spec._frequency_scales(draws("fourier scales"), self.count, d)
        assert scales is not None
        directions = draws("fourier directions").standard_normal((self.count, d))
        phases = draws("fourier phases").uniform(0, 2 * math.pi, self.count)
        return kernel.tensor(scales * directions), kernel.tensor(phases)

    def __call__(self, x: Tensor) -> Tensor:
        frequencies, phases = self._waves
        return torch.addmm(phases, x, frequencies.T).cos_().mul_(math.sqrt(2 / self.count))


@dataclass(frozen=True)
class RandomFeatures(LinearSmoother):
    """Ridge regression on z(x) = √(2/s) cos(Wx + b), so that ZZᵀ stands in for K.

    `features` is s. Each trial draws W and b once; bias and variance are given those.
    """

    name = "rff"
    _needs_features: ClassVar[bool] = True
    features: int = 500

    def __post_init__(self) -> None:
        self._check("features", checks.integer, most=1_000_000)

    def _resolve(self, kernel: BoundKernel) -> Self:
        spec = kernel.spec
        if not spec._built_in or spec._frequency_scales(generator(0, 0, "probe"), 1, 1) is None:
            remedy = (
                "estimator=rff knows no Fourier features for it. Use kernel=rbf, laplace, matern "
                "or rq, or estimator=nystrom, which takes any kernel."
            )
            raise bad_value("kernel", spec.name, remedy)
        return self

    def _systems(self, context: Context) -> dict[int, System]:
        features = _FourierFeatures(context, self.features)
        return {1: System(features.kernel, True, features)}
