"""A Gaussian process with an intercept, conditioned on its training rows."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from krbench._solvers.matrices import diagonal_of, evaluate, lower_half, stream_rows
from krbench._solvers.panels import Lower, panel_width
from krbench._solvers.problem import KernelFunction
from krbench.estimators._gp.intercept import solve_with_intercept
from krbench.estimators._gp.left_out import LeftOut, leave_out

InputMap = Callable[[Tensor], Tensor]


class NotDefinite(ArithmeticError):
    """The shifted kernel matrix has no Cholesky factor."""


@dataclass(frozen=True, eq=False)
class Process:
    """It keeps the factor once it has needed it, but pickles without it."""

    kernel: KernelFunction
    x: Tensor  # after `inputs`
    shift: float | Tensor  # one for all rows, or one for each
    weights: Tensor  # (n, outputs): Py
    intercept: Tensor  # (outputs,)
    border: Tensor  # (n,): G1/√(1ᵀG1)
    fit: Tensor  # (outputs,): yᵀPy
    groups: Tensor | None = None
    inputs: InputMap | None = None
    shared: float = 0.0  # a noise that the rows of a group share. A new row is of a new group

    def __getstate__(self) -> dict[str, Any]:
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        # A view would pickle all that it is a part of.
        return state | {key: each.clone() for key, each in state.items() if torch.is_tensor(each)}

    def predict(self, new: Tensor) -> Tensor:
        parts = [evaluate(self.kernel, self.x, part).T @ self.weights for part in self._parts(new)]
        return torch.cat(parts) + self.intercept

    __call__ = predict

    def deviation(self, new: Tensor) -> Tensor:
        return self.variance(new).sqrt_()

    def variance(self, new: Tensor, shift: float | Tensor | None = None) -> Tensor:
        """Of a new label: σ² (k(x, x) + s − kᵀGk + (1 − kᵀG1)²/1ᵀG1), for each output.

        `shift` is s at the new rows, where the training rows each have their own.
        """
        border, latent = self.border, []
        for part in self._parts(new):
            cross = evaluate(self.kernel, self.x, part)
            of_intercept = (1 / border.sum() - border @ cross).square()
            explained = self.factor.forward_(cross).square_().sum(0)
            latent.append(diagonal_of(self.kernel, part) - explained + of_intercept)
        # Rounding, or a kernel that is not semidefinite, can take the function's own part below 0.
        total = torch.cat(latent).clamp_(min=0) + (self.shift if shift is None else shift)
        return (total[:, None] + self.shared) * self.scale

    def residuals(self) -> Tensor:
        """Of the training rows."""
        own = (self.weights.T * self.shift).T
        if self.groups is None or not self.shared:
            return own
        codes = self.groups.unique(return_inverse=True)[1]
        return own + self.shared * torch.zeros_like(own).index_add_(0, codes, self.weights)[codes]

    @cached_property
    def scale(self) -> Tensor:
        """σ² of each output. Rows of one group are alike, so there left-out groups measure it."""
        if self.groups is not None and 1 < len(self.groups.unique()) < len(self.x):
            return (self.left_out.residuals.square() / self.left_out.variances).mean(0)
        return self.fit / max(len(self.x) - 1, 1)

    @cached_property
    def left_out(self) -> LeftOut:
        inverse = self.factor.copy(panel_width(len(self.x))).invert_()
        return leave_out(inverse, self.weights, self.border, self.groups)

    @cached_property
    def factor(self) -> Lower:
        """L, where LLᵀ = K + shift·I."""
        return _factored(self.kernel, self.x, self.shift, self.groups, self.shared)

    def _parts(self, new: Tensor) -> tuple[Tensor, ...]:
        mapped = new if self.inputs is None else self.inputs(new)
        return mapped.split(stream_rows(len(self.x)))


def solve(
    kernel: KernelFunction,
    x: Tensor,
    y: Tensor,
    shift: float | Tensor,
    groups: Tensor | None = None,
    inputs: InputMap | None = None,
    shared: float = 0.0,
) -> Process:
    """The exact fit. The kernel sees every row, old or new, through `inputs`."""
    x = x if inputs is None else inputs(x)
    factor = _factored(kernel, x, shift, groups, shared)
    weights, intercepts, border, fit = solve_with_intercept(factor, y, [len(x)])
    solved = weights[:, 0], intercepts[0], border[:, 0], fit[0]
    process = Process(kernel, x, shift, *solved, groups, inputs, shared)
    vars(process)["factor"] = factor
    return process


def gram(
    kernel: KernelFunction, x: Tensor, groups: Tensor | None = None, shared: float = 0
) -> Lower:
    """K, with the noise that the rows of a group share."""
    matrix = lower_half(kernel, x)
    if groups is not None and shared:
        for start, stop, panel in matrix:
            panel.T.add_(groups[start:stop, None] == groups[start : len(x)], alpha=shared)
    return matrix


def _factored(
    kernel: KernelFunction, x: Tensor, shift: float | Tensor, groups: Tensor | None, shared: float
) -> Lower:
    matrix, shifts = gram(kernel, x, groups, shared), x.new_zeros(len(x)) + shift
    for start, stop, panel in matrix:
        panel.diagonal().add_(shifts[start:stop])
    factor = matrix.factor_(0)
    if factor.n < len(x):
        raise NotDefinite("the kernel is not positive definite on its rows.")
    return factor
