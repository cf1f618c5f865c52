"""One shift, any number of sizes, one Cholesky factor.

The leading block of a Cholesky factor is the factor of the leading block, and the same holds
for its inverse.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

import torch
from torch import Tensor

from krbench._solvers import rank, route
from krbench._solvers.leave_out import left_out_mse
from krbench._solvers.matrices import Matrices
from krbench._solvers.panels import Lower
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System, grouped
from krbench._solvers.route import Route, Step

# Where features are explicit, a better route exists for any system worse conditioned than this.
WELL_CONDITIONED = 1e-7


def trusted_floor(system: System, n: int, trace: float) -> float:
    """The least eigenvalue that a factorisation vouches for. The trace bounds the largest."""
    floor = rank.cutoff(n, trace)
    return floor if system.features is None else max(floor, WELL_CONDITIONED * trace)


def surely_sound(system: System, n: int, shift: float, trace: float) -> bool:
    """Whether the shift gives any semidefinite K with this trace full rank and four digits."""
    precise = shift > rank.least_margin(rank.EPS * trace)
    return precise and rank.shift_suffices(shift, trusted_floor(system, n, trace + n * shift))


def _inverts(sizes: list[int], shape: Shape) -> bool:
    """Whether L⁻¹ is needed, or gives the noise gains sooner than a solve at each size."""
    pays = sum(n**2 for n in sizes[:-1]) * shape.n_test > sizes[-1] ** 3 / 3
    return shape.leverage or (shape.gain and pays)


class Cholesky(Route):
    """A factor for each cell."""

    name = "cholesky"
    one_size = tests_rank = True

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        return [[self._step((cell,), shape) for cell in cells], []]

    def _step(self, cells: Cells, shape: Shape) -> Step:
        sizes, n = [cell.n for cell in cells], cells[-1].n
        inverted = _inverts(sizes, shape)
        flops = route.CALL + route.CHOLESKY * n**3 * (1 + inverted)
        flops += route.prediction_flops(n, len(cells), shape)
        if shape.gain:
            flops += 1.3 * shape.n_test * (n**2 + (n**2 if inverted else sum(p**2 for p in sizes)))
        need = route.triangle_bytes(n) + route.prediction_bytes(n, len(cells), shape)
        need += shape.loo * route.leave_out_bytes(n, len(cells), shape)
        return Step(self, cells, flops, need)

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        """Fits for the sizes whose matrix is surely positive definite and of full rank."""
        system, shift = matrices.system, step.cells[0].shift
        gram = matrices.gram(step.n)
        diagonal = gram.diagonal()
        factor, known = gram.factor_(shift), shift * system.semidefinite
        traces = (diagonal + shift).cumsum(0).tolist()
        entries = (diagonal + shift).cummax(0).values.tolist()

        def for_rank(n: int) -> float:
            return trusted_floor(system, n, traces[n - 1])

        def for_both(n: int) -> float:
            return max(for_rank(n), rank.precise_floor(n, entries[n - 1]))

        # As a rule one proof shows both full rank and four digits.
        sizes = [cell.n for cell in step.cells if cell.n <= factor.n]
        precise = rank.count_clear(factor, sizes, for_both, known)
        rest = list(takewhile(lambda n: for_rank(n) < for_both(n), sizes[precise:]))
        sizes = sizes[: precise + rank.count_clear(factor, rest, for_rank, known)]
        if sizes:
            factor = factor.leading(sizes[-1])
            yield from _fits(factor, diagonal, sizes, precise, shift, problem, matrices)


class Prefix(Cholesky):
    """A factor for each shift that several sizes share."""

    name = "prefix"
    one_size = False

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        groups = grouped(cells, "shift")
        steps = [self._step(group, shape) for group in groups if len(group) > 1]
        if len(steps) * route.CHOLESKY <= route.BAND:  # a path at each size cannot be cheaper
            return [steps]
        return [steps, [step for step in steps if step.cells[0].shift == 0]]


def _fits(
    factor: Lower,
    diagonal: Tensor,
    sizes: list[int],
    precise: int,
    shift: float,
    problem: Problem,
    matrices: Matrices,
) -> Iterator[Fit]:
    """`diagonal` is K's, and the first `precise` sizes keep four digits."""
    n_test, labels = len(problem.x_test), problem.labels
    counts = torch.tensor(sizes, device=problem.x.device)
    inside = torch.arange(factor.n, device=counts.device)[:, None] < counts
    # Zeroing L⁻¹y below each n lets one back-substitution give every size's weights.
    whitened = factor.forward_(labels.columns[: factor.n].clone())
    masked = torch.stack([labels.centre(whitened, n) for n in sizes], 1).mul_(inside[:, :, None])
    columns = masked.shape[2]
    weights = factor.backward_(masked.flatten(1), [n for n in sizes for _ in range(columns)])

    inverted = _inverts(sizes, problem.shape)
    # L_ii² − shift, without the cancellation.
    pivots = diagonal[: factor.n] - _row_squares(factor) if problem.shape.leverage else None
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
    columns_by_size = {}
    if pivots is not None:
        columns_by_size = _from_inverse(factor, pivots, sizes, shift, weights, problem)
    if problem.shape.gain:
        columns_by_size["noise_gain"] = (gains / n_test).tolist()
    by_size = predictions.view(n_test, len(sizes), columns).cpu().numpy()
    for index, n in enumerate(sizes):
        known = {name: values[index] for name, values in columns_by_size.items()}
        known["imprecise"] = index >= precise
        cell, own = Cell(n, shift), weights[:, index]
        yield route.ridge_fit(matrices.system, problem, cell, own, by_size[:, index], **known)


def _from_inverse(
    inverse: Lower,
    pivots: Tensor,
    sizes: list[int],
    shift: float,
    weights: Tensor,
    problem: Problem,
) -> dict[str, list[float]]:
    """The extras that need L⁻¹. Its rows' sums of squares add up to tr G at each size."""
    counts = torch.tensor(sizes, device=weights.device)
    own, below = inverse.diagonal().square(), _row_squares(inverse)
    traces = (own + below).cumsum(0)[counts - 1]
    # dof = n − shift·tr G, which would cancel under a large shift.
    leverages = torch.where(pivots < shift, pivots * own, 1 - shift * own) - shift * below
    dof = leverages.cumsum(0)[counts - 1]
    if problem.labels.ones:  # the mean takes 1ᵀG1/n from the trace
        taken = weights[:, :, -1].sum(0) / counts
        traces, dof = traces - taken, dof + shift * taken
    gcv_mse = (weights / traces[:, None]).square_().sum(0) * counts[:, None]
    found = {"dof": dof.tolist(), "gcv_mse": [problem.total(each) for each in gcv_mse]}
    if problem.shape.loo:
        refitted = weights.new_zeros(*weights.shape[:2], problem.shape.columns)
        for index, n in enumerate(sizes):
            refitted[:n, index] = problem.labels.refits(n)(weights[:n, index], slice(None))
        loo_mse = left_out_mse(inverse, sizes, refitted, problem.groups)
        found["loo_mse"] = [problem.total(each) for each in loo_mse]
    return found


def _row_squares(lower: Lower) -> Tensor:
    """Each row's sum of squares, left of the diagonal."""
    sums = lower.panels[0].new_zeros(lower.n)
    for start, stop, panel in lower:
        sums[start:stop] += panel[: stop - start].tril(-1).square_().sum(1)
        sums[stop:] += torch.linalg.vector_norm(panel[stop - start :], dim=1).square_()
    return sums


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
