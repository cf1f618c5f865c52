"""Estimators that damp the small eigenvalues of K in other ways than a ridge does."""

from dataclasses import dataclass, replace

from krbench._solvers import filters
from krbench._solvers.problem import System
from krbench.estimators._base import Context
from krbench.estimators._exact import exact_system
from krbench.estimators._smoother import LinearSmoother

# The leave-one-out shortcut, the bound and the forecast hold for a ridge alone.
_GIVES = frozenset({"noise_gain", "gcv_mse", "dof", "system"})


@dataclass(frozen=True)
class GradientFlow(LinearSmoother):
    """Early stopping: gradient flow on the squared error, from zero until the time 1/λ.

    Each eigenvalue μ of K gets the weight (1 − e^(−μ/nλ))/μ, with λ = ridge · n^(−ridge_decay).
    """

    name = "gradient_flow"
    _gives = _GIVES

    def _systems(self, context: Context) -> dict[int, System]:
        return {1: replace(exact_system(context.kernel), filter=filters.gradient_flow)}


@dataclass(frozen=True)
class Truncated(LinearSmoother):
    """Kernel principal component regression, on the eigenvalues of K that are at least nλ.

    λ = ridge · n^(−ridge_decay). The column `dof` counts the components.
    """

    name = "truncated"
    _gives = _GIVES

    def _systems(self, context: Context) -> dict[int, System]:
        return {1: replace(exact_system(context.kernel), filter=filters.truncation)}
