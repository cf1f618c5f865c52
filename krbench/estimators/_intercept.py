"""Kernel ridge regression with an intercept, for the estimators that tune themselves.

With G = (K + shift·I)⁻¹ and P = G − G11ᵀG/1ᵀG1, the intercept is 1ᵀGy/1ᵀG1 and the weights are Py.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from krbench._base.notes import Note
from krbench._solvers.matrices import blocks, diagonal_of, fill, stream_rows
from krbench._solvers.panels import Lower
from krbench._solvers.problem import Cell, Fit, KernelFunction, Problem
from krbench.estimators._base import Context
from krbench.kernels._distances import median_distance
from krbench.kernels._stationary import MEDIAN_ROWS


class Solution(NamedTuple):
    """At several sizes, each column being zero past its own size."""

    weights: Tensor  # (n, sizes, outputs)
    intercepts: Tensor  # (sizes, outputs)
    border: Tensor  # (n, sizes): P = G − border·borderᵀ
    fit: Tensor  # (sizes,): yᵀPy, summed over the outputs


def solve_with_intercept(factor: Lower, y: Tensor, sizes: list[int]) -> Solution:
    n, outputs = factor.n, y.shape[1]
    # A large mean would cost digits. The first label is the one that every size may read.
    whitened = factor.forward_(torch.cat([y.new_ones(n, 1), y[:n] - y[0]], 1))
    inside = torch.arange(n, device=y.device)[:, None] < torch.tensor(sizes, device=y.device)
    masked = whitened[:, None, :] * inside[:, :, None]
    ones, labels = masked[:, :, :1], masked[:, :, 1:]
    mass = ones.square().sum(0)
    intercepts = (ones * labels).sum(0) / mass
    labels -= ones * intercepts
    ones /= mass.sqrt()
    fit = labels.square().sum((0, 2))
    factor.backward_(masked.view(n, -1), [size for size in sizes for _ in range(outputs + 1)])
    return Solution(labels, intercepts + y[0], ones[:, :, 0], fit)


@dataclass(frozen=True)
class Expansion:
    """The predictor k(·, x) weights + intercept."""

    kernel: KernelFunction
    x: Tensor
    weights: Tensor
    intercept: Tensor

    def __call__(self, new: Tensor) -> Tensor:
        predictions = self.intercept.repeat(len(new), 1)
        for rows in blocks(len(new), stream_rows(len(self.x))):
            cross = new.new_empty(rows.stop - rows.start, len(self.x))
            predictions[rows] += fill(cross, self.kernel, new[rows], self.x) @ self.weights
        return predictions


@dataclass(frozen=True)
class Choice:
    """What tuning chose at one size."""

    expansion: Expansion
    shift: float
    columns: Mapping[str, Any]
    notes: tuple[Note, ...] = ()


def chosen_fits(problem: Problem, choices: Mapping[Cell, Choice]) -> Iterator[Fit]:
    """The sizes that chose one kernel share its values on the test rows."""
    by_kernel = defaultdict(list)
    for cell in sorted(choices):
        by_kernel[choices[cell].expansion.kernel].append(cell)
    for kernel, cells in by_kernel.items():
        expansions = [choices[cell].expansion for cell in cells]
        weights = pad_sequence([each.weights for each in expansions]).flatten(1)
        intercepts = torch.cat([each.intercept for each in expansions])
        together = Expansion(kernel, expansions[-1].x, weights, intercepts)(problem.x_test)
        for cell, predictions in zip(cells, together.chunk(len(cells), 1), strict=True):
            choice = choices[cell]
            residuals = choice.shift * choice.expansion.weights
            train_mse = residuals.square().sum().item() / cell.n
            known = {"lam": choice.shift / cell.n, "rank": cell.n, "train_mse": train_mse}
            yield Fit(
                cell,
                predictions.cpu().numpy(),
                {**known, **choice.columns},
                notes=choice.notes,
                predictor=choice.expansion if "predictor" in problem.wants else None,
            )


def reference_bytes(context: Context) -> float:
    """For the rows that give the two units below."""
    return 8 * 2 * MEDIAN_ROWS * context.source.d


def median(context: Context, norm: int = 2) -> float:
    """The unit of lengthscales. It reads no label, and does not depend on the sizes."""
    x = context.source.reference(MEDIAN_ROWS)
    return median_distance(x, norm) or median_distance(x, norm, distinct=True) or 1.0


def mean_diagonal(context: Context) -> float:
    """The unit of shifts, from the same rows."""
    x = context.kernel.tensor(context.source.reference(MEDIAN_ROWS))
    return float(f"{diagonal_of(context.kernel, x).abs().mean():.12g}") or 1.0
