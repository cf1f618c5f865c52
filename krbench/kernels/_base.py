"""The contract that every kernel meets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import gpytorch
import numpy as np
import torch
from torch import Tensor

from krbench._base.component import Component
from krbench._base.rows import Array, Inputs

Form = Literal["radial", "inner"]


@dataclass(frozen=True, eq=False)
class Kernel(Component, ABC):
    """The settings of a kernel, which a GPyTorch module evaluates."""

    _prefix: ClassVar[str] = "kernel."

    @abstractmethod
    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        """A new float64 module for inputs with d features."""

    def _resolve(self, source: Inputs) -> Self:
        """The same kernel, with settings such as `auto` replaced by their values."""
        return self

    def _profile(self, d: int, form: Form) -> Callable[[Tensor], Tensor]:
        """The differentiable h, read off the module along the first axis."""
        module = self._module(d)
        axis = torch.eye(1, d, dtype=torch.float64, device="cpu")

        def profile(t: Tensor) -> Tensor:
            if form == "radial":
                ends = (t * d).sqrt()[:, None] * axis, 0 * axis.expand(len(t), d)
            else:
                ends = (t * d)[:, None] * axis, axis.expand(len(t), d)
            return module(*ends, diag=True)

        return profile

    def _with_slopes(self, squares: Tensor, d: int) -> tuple[Tensor, Tensor]:
        """A radial kernel's values at these r², and their derivatives in r². Any ℓ is 1."""
        with torch.inference_mode(False), torch.enable_grad():
            leaf = squares.clone().requires_grad_()
            values = self._profile(d, "radial")(leaf / d)
            return values.detach(), torch.autograd.grad(values.sum(), leaf)[0]

    def _frequency_scales(self, rng: np.random.Generator, count: int, d: int) -> Array | None:
        """Draws of s such that k(x, x′) = E cos⟨s ⊙ g, x − x′⟩ for a standard normal g.

        Each is a row of d numbers, or of one that stands for them all.
        """
        return None

    @property
    def _form(self) -> Form | None:
        """Radial is h(‖x − x′‖²/d), and inner is h(⟨x, x′⟩/d). Others have no linearization."""
        return None

    @property
    def _described(self) -> str:
        """Its name, with any setting that takes its form away."""
        return self.name

    @property
    def _semidefinite(self) -> bool:
        """Whether every Gram matrix is positive semidefinite, by theorem."""
        return True

    @property
    def _built_in(self) -> bool:
        """Only then is the formula known. A user's subclass may have changed it."""
        return type(self).__module__.startswith("krbench.")
