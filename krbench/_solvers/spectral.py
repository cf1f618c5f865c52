"""Fits from an eigendecomposition of K. It serves every shift, and any rank or signature."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.matrices import Matrices, blocks, stream_rows
from krbench._solvers.problem import Cell, Fit, Problem, System
from krbench._solvers.rank import EPS, cutoff

# Dropped eigenvalues are true zeros if every kept one is this far above the cutoff.
_CLEAR_GAP = 100
# A row whose leverage is this near 1 is interpolated, and residual/(1 − leverage) is 0/0.
_LEAST_SLACK = EPS**0.5


@dataclass(frozen=True)
class Spectrum:
    """K = U diag(values) Uᵀ, where U has n rows and r ≤ n orthonormal columns."""

    n: int
    values: Tensor  # (r,)
    coordinates: Tensor  # Uᵀy
    outside: Tensor  # ‖y − UUᵀy‖² for each column
    # Blocks of test rows, as a matrix that gives k(X_test, X)·U when multiplied by `to_basis`.
    test_blocks: Callable[[], Iterable[tuple[slice, Tensor]]]
    to_basis: Tensor
    # Blocks of rows of U. If r < n, only the columns of nonzero eigenvalues need be right.
    basis_blocks: Callable[[], Iterable[tuple[slice, Tensor]]]
    truncated: bool = False


def eigen_fits(
    system: System, problem: Problem, matrices: Matrices, cells: tuple[Cell, ...]
) -> Iterator[Fit]:
    n = cells[0].n
    values, basis = torch.linalg.eigh(matrices.gram(n).dense())
    spectrum = Spectrum(
        n,
        values,
        coordinates=basis.T @ problem.targets[:n],
        outside=basis.new_zeros(problem.targets.shape[1]),
        test_blocks=lambda: ((rows, cross.T) for rows, cross in matrices.cross(n)),
        to_basis=basis,
        basis_blocks=lambda: ((rows, basis[rows]) for rows in blocks(n, stream_rows(n))),
    )
    return spectral_fits(spectrum, problem, [cell.shift for cell in cells], "path")


def spectral_fits(
    spectrum: Spectrum, problem: Problem, shifts: list[float], route: str
) -> Iterator[Fit]:
    n, n_test = spectrum.n, len(problem.x_test)
    filters = [_Filter(spectrum, shift) for shift in shifts]
    inverses = torch.stack([each.inverse for each in filters], 1)
    weights = spectrum.to_basis @ (inverses[:, :, None] * spectrum.coordinates[:, None]).flatten(1)
    predictions = weights.new_empty(n_test, weights.shape[1])
    test_mass = torch.zeros_like(spectrum.values)
    for rows, block in spectrum.test_blocks():
        torch.mm(block, weights, out=predictions[rows])
        if problem.gain:
            test_mass += (block @ spectrum.to_basis).square_().sum(0)
    by_shift = predictions.view(n_test, len(shifts), -1).cpu().numpy()
    gains = (test_mass @ inverses.square() / n_test).tolist()

    loo_sums = weights.new_zeros(len(shifts), by_shift.shape[2])
    for rows, basis in spectrum.basis_blocks() if problem.leverage else ():
        squares = basis.square()
        for index, each in enumerate(filters):
            residuals = each.loo_residuals(basis, squares, problem.targets[rows])
            loo_sums[index] += residuals.square().sum(0)

    for index, each in enumerate(filters):
        yield Fit(
            Cell(n, each.shift),
            route,
            by_shift[:, index],
            each.train_mse(),
            each.rank,
            each.status,
            noise_gain=gains[index] if problem.gain else None,
            loo_mse=(loo_sums[index] / n).cpu().numpy() if problem.leverage else None,
            gcv_mse=each.gcv_mse() if problem.leverage else None,
            dof=(spectrum.values @ each.inverse).item() if problem.leverage else None,
        )


class _Filter:
    """G = (K + shift·I)⁺ in the eigenbasis, under the rank rule."""

    def __init__(self, spectrum: Spectrum, shift: float) -> None:
        self.spectrum, self.shift = spectrum, shift
        n, shifted = spectrum.n, spectrum.values + shift
        self.spare = n - len(shifted)  # directions outside U, whose eigenvalue is the shift
        outer = [shift] if self.spare else []
        distinct = np.array([*shifted.tolist(), *outer])
        self.limit = cutoff(n, np.abs(distinct).max())
        self.kept = shifted.abs() > self.limit
        self.inverse = torch.where(self.kept, 1 / shifted, 0)
        # The share of each coordinate of y that the training residual keeps.
        self.unfitted = torch.where(self.kept, shift * self.inverse, 1)
        self.rank = int(self.kept.sum()) + self.spare * (abs(shift) > self.limit)
        sizes = np.abs(distinct)
        self.clear_gap = not ((sizes > self.limit) & (sizes < _CLEAR_GAP * self.limit)).any()
        if distinct.min() < -self.limit:
            self.status = "indefinite"
        else:
            self.status = "rank_deficient" if self.rank < n or spectrum.truncated else "ok"

    def train_mse(self) -> np.ndarray:
        inside = self.unfitted.square() @ self.spectrum.coordinates.square()
        return ((inside + self.spectrum.outside) / self.spectrum.n).cpu().numpy()

    def gcv_mse(self) -> np.ndarray:
        n = self.spectrum.n
        if self.spare or self.rank < n:
            return self.train_mse() / ((self.unfitted.sum().item() + self.spare) / n) ** 2
        # The same ratio with the shift cancelled, so that it holds at shift 0 too.
        squares = self.inverse.square() @ self.spectrum.coordinates.square()
        return (squares / n / self.inverse.mean() ** 2).cpu().numpy()

    def loo_residuals(self, basis: Tensor, squares: Tensor, targets: Tensor) -> Tensor:
        """(Gy)_i/G_ii, or its limit as the dropped eigenvalues go to zero.

        Where the rank rule cuts through a smooth spectrum no formula equals refitting, so the
        residuals are left undefined.
        """
        coordinates, singular = self.spectrum.coordinates, self.rank < self.spectrum.n
        if singular and not self.clear_gap:
            return torch.full_like(targets, torch.nan)
        diagonal = squares @ self.inverse
        by_inverse = basis @ (self.inverse[:, None] * coordinates) / diagonal[:, None]
        if not (singular or self.spare):
            return by_inverse
        if self.spare:
            fitted = self.spectrum.values * self.inverse
            residuals = targets - basis @ (fitted[:, None] * coordinates)
            slack = 1 - squares @ fitted
        else:
            residuals = basis @ (self.unfitted[:, None] * coordinates)
            slack = squares @ self.unfitted
        interpolated = slack.abs() < _LEAST_SLACK
        return torch.where(interpolated[:, None], by_inverse, residuals / slack[:, None])
