"""Estimators that solve with the kernel itself."""

import math
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from krbench._solvers.problem import Features, System
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels import Linear
from krbench.kernels._bound import BoundKernel


class _Inputs(Features):
    def __init__(self, d: int) -> None:
        self.count, self.row_flops, self.input_weight = d, 50 * d, 1 / d

    def __call__(self, x: Tensor) -> Tensor:
        return x / math.sqrt(self.count)


def exact_system(kernel: BoundKernel) -> System:
    features = _Inputs(kernel.source.d) if type(kernel.spec) is Linear else None
    return System(kernel, kernel.semidefinite, features, indefinite=kernel.indefinite)


@dataclass(frozen=True)
class KRR(LinearSmoother):
    """Kernel ridge regression: k(x, X)(K + nλI)⁻¹y, with λ = ridge · n^(−ridge_decay)."""

    name = "krr"

    def _systems(self, context: Context) -> dict[int, System]:
        return {1: exact_system(context.kernel)}


@dataclass(frozen=True)
class Interpolant(KRR):
    """The minimum-norm interpolant k(x, X)K⁺y. Its λ is 0, whatever `ridge` says."""

    name = "interpolant"
    _axes: ClassVar[tuple[str, ...]] = ()
