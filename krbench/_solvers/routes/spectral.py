"""Fits from an eigendecomposition of K. It serves every shift, and any rank or signature."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.matrices import Matrices, blocks, stream_rows
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System
from krbench._solvers.rank import cutoff
from krbench._solvers.route import CALL, EIGH, Route, Step, prediction_bytes, prediction_flops

# Dropped eigenvalues are true zeros if every kept one is this far above the cutoff.
_CLEAR_GAP = 100
# Below this, 1 − leverage has lost too many digits to cancellation.
_LEAST_SLACK = 1e-3


class Spectrum(NamedTuple):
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


class Eigen(Route):
    name = "path"
    one_size = any_rank = True

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        n, count = cells[0].n, len(cells)
        flops = CALL * (1 + count / 4) + (EIGH * n + 8000) * n**2
        flops += prediction_flops(n, count, shape) + shape.gain * 2 * n**2 * shape.n_test
        need = 32 * n**2 + prediction_bytes(n, count, shape)
        return [[Step(self, cells, flops, need)]]

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        n = step.n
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
        return spectral_fits(spectrum, problem, [cell.shift for cell in step.cells])


def spectral_fits(spectrum: Spectrum, problem: Problem, shifts: list[float]) -> Iterator[Fit]:
    n, n_test = spectrum.n, len(problem.x_test)
    filters = [_Filter(spectrum, shift) for shift in shifts]
    inverses = torch.stack([each.inverse for each in filters], 1)
    weights = spectrum.to_basis @ (inverses[:, :, None] * spectrum.coordinates[:, None]).flatten(1)
    predictions = weights.new_empty(n_test, weights.shape[1])
    test_mass = torch.zeros_like(spectrum.values)
    for rows, block in spectrum.test_blocks():
        torch.mm(block, weights, out=predictions[rows])
        if problem.shape.gain:
            test_mass += (block @ spectrum.to_basis).square_().sum(0)
    by_shift = predictions.view(n_test, len(shifts), -1).cpu().numpy()
    gains = (test_mass @ inverses.square() / n_test).tolist()

    loo_sums = weights.new_zeros(len(shifts), by_shift.shape[2])
    for part in _training_rows(spectrum, problem.targets) if problem.shape.leverage else ():
        loo_sums += torch.stack([each.loo_residuals(part).square().sum(0) for each in filters])

    for index, each in enumerate(filters):
        known = {"rank": each.rank, "train_mse": problem.total(each.train_mse())}
        if problem.shape.gain:
            known["noise_gain"] = gains[index]
        if problem.shape.leverage:
            known["loo_mse"] = problem.total(loo_sums[index] / n)
            known["gcv_mse"] = problem.total(each.gcv_mse())
            known["dof"] = (spectrum.values @ each.inverse).item()
        yield Fit(Cell(n, each.shift), by_shift[:, index], known, each.status)


class _Rows(NamedTuple):
    """Some training rows, split into their parts inside and outside the span of U."""

    basis: Tensor  # their rows of U
    squares: Tensor  # the same, squared
    outer_mass: Tensor  # their entries of diag(I − UUᵀ)
    outer_targets: Tensor  # their rows of (I − UUᵀ)y


def _training_rows(spectrum: Spectrum, targets: Tensor) -> Iterator[_Rows]:
    """Every row once, in no promised order."""
    has_outside = len(spectrum.values) < spectrum.n
    places, hard_rows = [], []
    for rows, basis in spectrum.basis_blocks():
        squares = basis.square()
        mass = has_outside * (1 - squares.sum(1))
        outer = has_outside * (targets[rows] - basis @ spectrum.coordinates)
        hard = (mass < _LEAST_SLACK) & has_outside
        places.append(rows.start + hard.nonzero()[:, 0])
        hard_rows.append(basis[hard])
        yield _Rows(basis[~hard], squares[~hard], mass[~hard], outer[~hard])

    # Leverages sum to r, so about r rows at most are hard. (I − UUᵀ)e_i gives their outer parts
    # as inner products of small vectors, which keep their digits.
    place, hard_basis = torch.cat(places), torch.cat(hard_rows)
    mass, outer = targets.new_zeros(len(place)), targets.new_zeros(len(place), targets.shape[1])
    for rows, basis in spectrum.basis_blocks() if len(place) else ():
        units = torch.arange(rows.start, rows.stop, device=place.device)[:, None] == place
        leftovers = units.to(basis.dtype) - basis @ hard_basis.T
        mass += leftovers.square().sum(0)
        outer += leftovers.T @ (targets[rows] - basis @ spectrum.coordinates)
    yield _Rows(hard_basis, hard_basis.square(), mass, outer)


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

    def loo_residuals(self, rows: _Rows) -> Tensor:
        """(Gy)_i/G_ii, or its limit as the dropped eigenvalues go to zero.

        Where the rank rule cuts through a smooth spectrum no formula equals refitting, so the
        residuals are left undefined.
        """
        if self.rank < self.spectrum.n and not self.clear_gap:
            return torch.full_like(rows.outer_targets, torch.nan)
        coordinates = self.spectrum.coordinates
        weights = rows.basis @ (self.inverse[:, None] * coordinates)
        residuals = rows.basis @ (self.unfitted[:, None] * coordinates) + rows.outer_targets
        diagonal = (rows.squares @ self.inverse)[:, None]
        slack = (rows.squares @ self.unfitted + rows.outer_mass)[:, None]
        # Leaving a row out makes an eigenvalue near slack/diagonal, which the rule may drop.
        interpolated = slack.abs() <= self.limit * diagonal.abs()
        return torch.where(interpolated, weights / diagonal, residuals / slack)
