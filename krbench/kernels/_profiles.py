"""Kernels that are given by a profile h alone."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import gpytorch
import torch
from torch import Tensor

from krbench._base import checks
from krbench._base.errors import KrbenchError
from krbench.kernels._base import Form, Kernel


class _ProfileModule(gpytorch.kernels.Kernel):
    def __init__(self, profile: Callable[[Tensor], Tensor], form: Form | None) -> None:
        super().__init__()
        self.profile, self.form = profile, form

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        if self.form == "radial":
            argument = self.covar_dist(x1, x2, diag=diag, square_dist=True)
        else:
            argument = (x1 * x2).sum(-1) if diag else x1 @ x2.T
        values = self.profile(argument.div_(x1.shape[-1]))
        if not isinstance(values, Tensor) or values.shape != argument.shape:
            raise KrbenchError("profile(t) must return a tensor of t's shape. Use torch functions.")
        return values


@dataclass(frozen=True, eq=False)
class _Profile(Kernel):
    @abstractmethod
    def profile(self, t: Tensor) -> Tensor:
        """h(t), elementwise, in torch functions so that autograd gives h′ and h″."""

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return _ProfileModule(self.profile, self._form)

    def _profile(self, d: int, form: Form) -> Callable[[Tensor], Tensor]:
        return self.profile


@dataclass(frozen=True, eq=False)
class Radial(_Profile):
    """Subclass this and define `profile` to get the kernel h(‖x − x′‖²/d).

    For parameters, make the subclass a `@dataclass(frozen=True)`. Its fields become columns.
    """

    _form: ClassVar[Form] = "radial"


@dataclass(frozen=True, eq=False)
class InnerProduct(_Profile):
    """Subclass this and define `profile` to get the kernel h(⟨x, x′⟩/d).

    For parameters, make the subclass a `@dataclass(frozen=True)`. Its fields become columns.
    """

    _form: ClassVar[Form] = "inner"


@dataclass(frozen=True)
class Linear(InnerProduct):
    """t = ⟨x, x′⟩/d."""

    name = "linear"

    def profile(self, t: Tensor) -> Tensor:
        return t


@dataclass(frozen=True)
class Polynomial(InnerProduct):
    """(`offset` + t)^`degree`, with t = ⟨x, x′⟩/d."""

    name = "poly"
    degree: int = 3
    offset: float = 1.0

    def __post_init__(self) -> None:
        self._check("degree", checks.integer, most=1000)
        self._check("offset", checks.number)

    def profile(self, t: Tensor) -> Tensor:
        return (self.offset + t) ** self.degree

    @property
    def _semidefinite(self) -> bool:
        return self.offset >= 0


@dataclass(frozen=True)
class Exponential(InnerProduct):
    """exp(`scale`·t), with t = ⟨x, x′⟩/d."""

    name = "exp"
    scale: float = 1.0

    def __post_init__(self) -> None:
        self._check("scale", checks.number, above=0)

    def profile(self, t: Tensor) -> Tensor:
        return torch.exp(self.scale * t)
