"""Radial kernels with a lengthscale, evaluated by GPyTorch's own modules."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import gpytorch
import numpy as np
import torch
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.rows import Array, Inputs
from krbench.kernels._base import Form, Kernel
from krbench.kernels._distances import median_distance
from krbench.kernels._parameters import set_parameter

MEDIAN_ROWS = 1000


class _CityBlockModule(gpytorch.kernels.Kernel):
    has_lengthscale = True

    def forward(self, x1: Tensor, x2: Tensor, **_: Any) -> Tensor:
        return torch.cdist(*_scaled(self, x1, x2), p=1).neg_().exp_()


class _GaussianModule(gpytorch.kernels.RBFKernel):
    """On AMD processors, torch's exp2 takes less than half the time of its exp."""

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        return _squares(self, x1, x2, diag, -0.5 / math.log(2)).exp2_()


class _RationalModule(gpytorch.kernels.RQKernel):
    """GPyTorch raises 1 + r²/2a to the power −a, which loses as many digits as a has."""

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        halves = _squares(self, x1, x2, diag, 0.5)
        return torch.log1p(halves / self.alpha).mul_(-self.alpha).exp_()


def _scaled(module: gpytorch.kernels.Kernel, x1: Tensor, x2: Tensor) -> tuple[Tensor, Tensor]:
    """Far from the origin, as timestamps are, dividing first would round the differences away."""
    return (x1 - x2[0]).div_(module.lengthscale), (x2 - x2[0]).div_(module.lengthscale)


def _squares(module: Any, x1: Tensor, x2: Tensor, diag: bool, times: float) -> Tensor:
    """`times` r²/ℓ²."""
    if diag or module.ard_num_dims:
        return module.covar_dist(*_scaled(module, x1, x2), diag=diag, square_dist=True) * times
    return module.covar_dist(x1, x2, square_dist=True).mul_(times / module.lengthscale.square())


@dataclass(frozen=True)
class Stationary(Kernel):
    lengthscale: float | str | Sequence[float] = "auto"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "profile" in vars(cls):
            raise KrbenchError(f"{cls.__name__}: to give a profile, subclass kb.kernels.Radial.")

    def __post_init__(self) -> None:
        self._check("lengthscale", _lengthscale)

    @abstractmethod
    def _unit_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        """`_frequency_scales` at ℓ = 1."""

    def _resolve(self, source: Inputs) -> Self:
        if self.lengthscale == "auto":
            auto = float(source.d) if self._norm == 1 else math.sqrt(source.d / 2)
            return replace(self, lengthscale=auto)
        if self.lengthscale == "median":
            median = median_distance(source.reference(MEDIAN_ROWS), self._norm)
            if not 0 < median < math.inf:
                remedy = f"the median distance between rows is {median:g}. Give a number."
                raise bad_value("kernel.lengthscale", "median", remedy)
            return replace(self, lengthscale=median)
        if isinstance(self.lengthscale, tuple) and len(self.lengthscale) != source.d:
            counts = f"it has {len(self.lengthscale):,} values, for {source.d:,} features"
            remedy = f"{counts}. Give one for each feature, or a single number."
            raise bad_value("kernel.lengthscale", list(self.lengthscale), remedy)
        return self

    def _built(self, cls: type, *names: str, **arguments: Any) -> gpytorch.kernels.Kernel:
        count = len(self.lengthscale) if isinstance(self.lengthscale, tuple) else None
        module = cls(ard_num_dims=count, **arguments).double()
        for name in ("lengthscale", *names):
            set_parameter(module, name, getattr(self, name), "kernel")
        return module

    def _frequency_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        return self._unit_scales(rng, count, d) / np.array(self.lengthscale)

    @property
    def _norm(self) -> int:
        """Of the distance r."""
        return 2

    @property
    def _form(self) -> Form | None:
        return "radial" if self._described == self.name else None

    @property
    def _described(self) -> str:
        if self._norm != 2:
            return f"{self.name} with kernel.norm={self._norm}"
        each = isinstance(self.lengthscale, tuple)
        return self.name + " with a kernel.lengthscale for each feature" * each


def _lengthscale(key: str, value: Any) -> float | str | tuple[float, ...]:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        if value not in ("auto", "median"):
            remedy = "give a number above 0, a list with one for each feature, auto or median."
            raise bad_value(key, value, remedy)
        return value
    if isinstance(value, Sequence):
        return tuple(checks.number(key, each, above=0) for each in value)
    return checks.number(key, value, above=0)


@dataclass(frozen=True)
class RBF(Stationary):
    """exp(−r²/2ℓ²).

    `lengthscale` is ℓ: a number, a list with one for each feature, "median" (of the distances
    between training rows), or "auto", which is √(d/2) and gives exp(−r²/d).
    """

    name = "rbf"

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._built(_GaussianModule)

    def _with_slopes(self, squares: Tensor, d: int) -> tuple[Tensor, Tensor]:
        values = squares.mul(-0.5).exp_()
        return values, values * -0.5

    def _unit_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        return np.ones((count, 1))


@dataclass(frozen=True)
class Laplace(Stationary):
    """exp(−r/ℓ). `lengthscale` is ℓ, as for `RBF`.

    With `norm=2`, r is the Euclidean distance. With `norm=1` it is the sum of the features'
    absolute differences and "auto" is d, as in scikit-learn's `laplacian_kernel`.
    """

    name = "laplace"
    nu: ClassVar[float] = 0.5
    norm: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.norm, bool) or self.norm not in (1, 2):
            raise bad_value("kernel.norm", self.norm, "give 1 or 2.")
        self._check("norm", checks.integer)

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        if self.norm == 1:
            return self._built(_CityBlockModule)
        return self._built(gpytorch.kernels.MaternKernel, nu=self.nu)

    def _with_slopes(self, squares: Tensor, d: int) -> tuple[Tensor, Tensor]:
        distances = squares.sqrt()
        values = distances.neg().exp_()
        return values, torch.div(values, distances.mul_(-2), out=distances)

    def _unit_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        # With norm=1 the kernel is a product over the features, so each draws its own.
        return _student_scales(rng, (count, d if self.norm == 1 else 1), self.nu)

    @property
    def _norm(self) -> int:
        return self.norm


@dataclass(frozen=True)
class Matern(Stationary):
    """(1 + s) exp(−s) for `nu=1.5` and (1 + s + s²/3) exp(−s) for 2.5, with s = √(2ν) r/ℓ.

    `lengthscale` is ℓ, as for `RBF`.
    """

    name = "matern"
    nu: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("nu", checks.number)
        if self.nu not in (1.5, 2.5):
            raise bad_value("kernel.nu", self.nu, "give 1.5 or 2.5. For 0.5, use kernel=laplace.")

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._built(gpytorch.kernels.MaternKernel, nu=self.nu)

    def _with_slopes(self, squares: Tensor, d: int) -> tuple[Tensor, Tensor]:
        s = squares.mul(2 * self.nu).sqrt_()
        decay = s.neg().exp_()
        first_order = s.add_(1).mul_(decay)
        if self.nu == 1.5:
            return first_order, decay.mul_(-1.5)
        return first_order.addcmul(squares, decay, value=5 / 3), first_order.mul_(-5 / 6)

    def _unit_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        return _student_scales(rng, (count, 1), self.nu)


@dataclass(frozen=True)
class RationalQuadratic(Stationary):
    """(1 + r²/2aℓ²)^(−a). `alpha` is a, and `lengthscale` is ℓ, as for `RBF`."""

    name = "rq"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", checks.number, above=0)

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._built(_RationalModule, "alpha")

    def _with_slopes(self, squares: Tensor, d: int) -> tuple[Tensor, Tensor]:
        ratios = squares / 2 / self.alpha
        values = ratios.log1p().mul_(-self.alpha).exp_()
        return values, values / ratios.add_(1).mul_(-2)

    def _unit_scales(self, rng: np.random.Generator, count: int, d: int) -> Array:
        return np.sqrt(rng.gamma(self.alpha, 1 / self.alpha, (count, 1)))


def _student_scales(rng: np.random.Generator, shape: tuple[int, int], nu: float) -> Array:
    """A Matérn kernel's frequencies follow Student's t with 2ν degrees of freedom."""
    return 1 / np.sqrt(rng.gamma(nu, 1 / nu, shape))
