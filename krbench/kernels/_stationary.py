"""Radial kernels with a lengthscale, evaluated by GPyTorch's own modules."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import gpytorch
import numpy as np
import torch

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench.data._base import Array, Source
from krbench.kernels._base import Form, Kernel
from krbench.kernels._parameters import set_parameter

_MEDIAN_ROWS = 1000


@dataclass(frozen=True)
class _Stationary(Kernel):
    lengthscale: float | str = "auto"

    _form: ClassVar[Form] = "radial"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "profile" in vars(cls):
            raise KrbenchError(f"{cls.__name__}: to give a profile, subclass kb.kernels.Radial.")

    def __post_init__(self) -> None:
        if not isinstance(self.lengthscale, str):
            self._check("lengthscale", checks.number, above=0)
        elif self.lengthscale not in ("auto", "median"):
            remedy = "give a number above 0, auto or median."
            raise bad_value("kernel.lengthscale", self.lengthscale, remedy)

    def _resolve(self, source: Source) -> Self:
        if self.lengthscale == "auto":
            return replace(self, lengthscale=math.sqrt(source.d / 2))
        if self.lengthscale == "median":
            distances = torch.pdist(torch.tensor(source.reference(_MEDIAN_ROWS), device="cpu"))
            median = float(np.median(distances.numpy())) if len(distances) else 0.0
            if not 0 < median < math.inf:
                remedy = f"the median distance between rows is {median:g}. Give a number."
                raise bad_value("kernel.lengthscale", "median", remedy)
            # The last bits differ between processors, and the experiment's id must not.
            return replace(self, lengthscale=float(f"{median:.12g}"))
        return self

    def _configured(self, module: gpytorch.kernels.Kernel, *names: str) -> gpytorch.kernels.Kernel:
        for name in ("lengthscale", *names):
            set_parameter(module.double(), name, getattr(self, name), "kernel")
        return module


@dataclass(frozen=True)
class RBF(_Stationary):
    """exp(−r²/2ℓ²).

    `lengthscale` is ℓ: a number, "median" (of the distances between training rows), or
    "auto", which is √(d/2) and gives exp(−r²/d).
    """

    name = "rbf"

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._configured(gpytorch.kernels.RBFKernel())

    def _frequency_scales(self, rng: np.random.Generator, count: int) -> Array:
        return np.ones(count) / float(self.lengthscale)


@dataclass(frozen=True)
class Laplace(_Stationary):
    """exp(−r/ℓ), with the Euclidean distance r. `lengthscale` is ℓ, as for `RBF`."""

    name = "laplace"
    nu: ClassVar[float] = 0.5

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._configured(gpytorch.kernels.MaternKernel(nu=self.nu))

    def _frequency_scales(self, rng: np.random.Generator, count: int) -> Array:
        return _student_scales(rng, count, self.nu) / float(self.lengthscale)


@dataclass(frozen=True)
class Matern(_Stationary):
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
        return self._configured(gpytorch.kernels.MaternKernel(nu=self.nu))

    def _frequency_scales(self, rng: np.random.Generator, count: int) -> Array:
        return _student_scales(rng, count, self.nu) / float(self.lengthscale)


@dataclass(frozen=True)
class RationalQuadratic(_Stationary):
    """(1 + r²/2aℓ²)^(−a). `alpha` is a, and `lengthscale` is ℓ, as for `RBF`."""

    name = "rq"
    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", checks.number, above=0)

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return self._configured(gpytorch.kernels.RQKernel(), "alpha")

    def _frequency_scales(self, rng: np.random.Generator, count: int) -> Array:
        return np.sqrt(rng.gamma(self.alpha, 1 / self.alpha, count)) / float(self.lengthscale)


def _student_scales(rng: np.random.Generator, count: int, nu: float) -> Array:
    """A Matérn kernel's frequencies follow Student's t with 2ν degrees of freedom."""
    return 1 / np.sqrt(rng.gamma(nu, 1 / nu, count))
