"""Kernels. Below, r = ‖x − x′‖₂ and t = ⟨x, x′⟩/d."""

import warnings as _warnings

with _warnings.catch_warnings():
    # GPyTorch's own use of it is nothing that a user could act on.
    _warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
    import gpytorch as _gpytorch  # noqa: F401

from krbench.kernels._base import Kernel as _Kernel
from krbench.kernels._ntk import NTK
from krbench.kernels._profiles import Exponential, InnerProduct, Linear, Polynomial, Radial
from krbench.kernels._stationary import RBF, Laplace, Matern, RationalQuadratic
from krbench.kernels._wrapped import GPyTorch

__all__ = [
    "NTK",
    "RBF",
    "Exponential",
    "GPyTorch",
    "InnerProduct",
    "Laplace",
    "Linear",
    "Matern",
    "Polynomial",
    "Radial",
    "RationalQuadratic",
]

_BUILT_IN = RBF, Laplace, Matern, RationalQuadratic, Linear, Polynomial, Exponential, NTK, GPyTorch
_REGISTRY: dict[str, type[_Kernel]] = {kernel.name: kernel for kernel in _BUILT_IN}
