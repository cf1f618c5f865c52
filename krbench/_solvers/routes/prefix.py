"""One shift, any number of sizes, one Cholesky factor.

The leading block of a Cholesky factor is the factor of the leading block, and the same holds
for its inverse.
"""

from bisect import bisect_left
from collections.abc import Iterator

import torch
from torch import Tensor

from krbench._solvers import rank
from krbench._solvers.matrices import Matrices
from krbench._solvers.panels import Lower
from krbench._solvers.problem import Cell, Fit, Problem, System

# Where features are explicit, a better route exists for any system worse conditioned than this.
WELL_CONDITIONED = 1e-7


def trusted_floor(system: System, n: int, trace: float) -> float:
    """The least eigenvalue that a factorisation vouches for. The trace bounds the largest."""
    floor = rank.cutoff(n, trace)
    return floor if system.features is None else max(floor, WELL_CONDITIONED * trace)


def inverse_pays(sizes: list[int], n_test: int) -> bool:
    """Whether one inverse gives the noise gains sooner than a back-substitution at each size."""
    return sum(n**2 for n in sizes) * n_test > sizes[-1] ** 3 / 3 + sizes[-1] ** 2 * n_test


def prefix_fits(
    system: System, problem: Problem, matrices: Matrices, cells: tuple[Cell, ...]
) -> Iterator[Fit]:
    """Fits for the sizes whose matrix is surely positive definite and of full rank."""
    shift = cells[0].shift
    gram = matrices.gram(cells[-1].n)
    traces = (gram.diagonal() + shift).cumsum(0).cpu()
    factor = gram.factor_(shift)

    def doubtful(n: int) -> bool:
        floor = trusted_floor(system, n, traces[n - 1].item())
        if system.semidefinite and rank.shift_suffices(shift, floor):
            return False
        return not rank.clears(factor.leading(n), floor)

    # The least eigenvalue only falls with n, so the doubtful sizes are the last ones.
    sizes = [cell.n for cell in cells if cell.n <= factor.n]
    if sizes and doubtful(sizes[-1]):
        sizes = sizes[: bisect_left(sizes, True, hi=len(sizes) - 1, key=doubtful)]
    if sizes:
        route = "prefix" if len(cells) > 1 else "cholesky"
        yield from _fits(factor.leading(sizes[-1]), sizes, shift, problem, matrices, route)


def _fits(
    factor: Lower, sizes: list[int], shift: float, problem: Problem, matrices: Matrices, route: str
) -> Iterator[Fit]:
    n_test, columns = len(problem.x_test), problem.targets.shape[1]
    counts = torch.tensor(sizes, device=problem.x.device)
    inside = torch.arange(factor.n, device=counts.device)[:, None] < counts
    # Zeroing L⁻¹y below each n lets one back-substitution give every size's weights.
    whitened = factor.forward_(problem.targets[: factor.n].clone())
    masked = (whitened[:, None, :] * inside[:, :, None]).flatten(1)
    weights = factor.backward_(masked, [n for n in sizes for _ in range(columns)])

    inverted = problem.shape.leverage or (problem.shape.gain and inverse_pays(sizes, n_test))
    if inverted:
        factor.invert_()
    predictions = weights.new_empty(n_test, weights.shape[1])
    gains = weights.new_zeros(len(sizes))
    for rows, cross in matrices.cross(factor.n):
        torch.mm(cross.T, weights, out=predictions[rows])
        if problem.shape.gain:
            copy = cross.clone(memory_format=torch.contiguous_format)
            gains += (_gains_by_inverse if inverted else _gains_by_solving)(factor, sizes, copy)

    weights = weights.view(factor.n, len(sizes), columns)
    mean_squares = (weights.square().sum(0) / counts[:, None]).cpu().numpy()
    by_size = predictions.view(n_test, len(sizes), columns).cpu().numpy()
    diagonals = _inverse_diagonals(factor, counts) if problem.shape.leverage else None
    for index, n in enumerate(sizes):
        train_mse = problem.total(shift**2 * mean_squares[index])  # y − Ka = shift·a
        known = {"route": route, "rank": n, "train_mse": train_mse}
        if problem.shape.gain:
            known["noise_gain"] = gains[index].item() / n_test
        if diagonals is not None:
            diagonal = diagonals[index, :n]
            residuals = weights[:n, index] / diagonal[:, None]
            known["loo_mse"] = problem.total(residuals.square().mean(0))
            known["gcv_mse"] = problem.total(mean_squares[index] / diagonal.mean().item() ** 2)
            known["dof"] = n - shift * diagonal.sum().item()
        yield Fit(Cell(n, shift), by_size[:, index], known)


def _gains_by_solving(factor: Lower, sizes: list[int], cross: Tensor) -> Tensor:
    """‖S‖²_F at each size, with Sᵀ = L⁻ᵀL⁻¹k(X, X_test)."""
    whitened = factor.forward_(cross)
    gains = []
    for n in sizes:
        smoother = factor.leading(n).backward_(whitened[:n].clone() if n < factor.n else whitened)
        gains.append(smoother.view(-1) @ smoother.view(-1))
    return torch.stack(gains)


def _gains_by_inverse(inverse: Lower, sizes: list[int], cross: Tensor) -> Tensor:
    """The same. Sᵀ at n is Sᵀ at an earlier p, plus L⁻¹[p:n]ᵀ W[p:n], with W = L⁻¹k(X, X_test)."""
    whitened = inverse.multiply_(cross)
    gains = cross.new_zeros(len(sizes))
    for start, stop, panel in inverse:
        # One panel's rows of Sᵀ stay in the cache while they pass through every size.
        smoother = cross.new_zeros(stop - start, cross.shape[1])
        flat, done, squares = smoother.view(-1), start, []
        first = bisect_left(sizes, start + 1)
        for n in sizes[first:]:
            smoother.addmm_(panel[done - start : n - start].T, whitened[done:n])
            squares.append(flat @ flat)
            done = n
        gains[first:] += torch.stack(squares)
    return gains


def _inverse_diagonals(inverse: Lower, counts: Tensor) -> Tensor:
    """The diagonal of (K + shift·I)⁻¹ at each size: running sums down the columns of L⁻¹."""
    diagonals = inverse.panels[0].new_zeros(len(counts), inverse.n)
    for start, stop, panel in inverse:
        reached = counts > start
        diagonals[reached, start:stop] = panel.square().cumsum_(0)[counts[reached] - start - 1]
    return diagonals
