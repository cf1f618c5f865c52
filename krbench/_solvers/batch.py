"""Many small training sets at once: their matrices are stacked, and factored as one batch.

A small fit costs far more in the interpreter than in arithmetic. What a batch cannot vouch for is
left to `solve`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from krbench._solvers import rank, route
from krbench._solvers.blas import SHORT_FLOPS, fastest
from krbench._solvers.matrices import BLOCK_SIDE, Matrices, cross_product
from krbench._solvers.panels import Lower, allocate
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape, System, grouped
from krbench._solvers.routes.prefix import trusted_floor

_MOST_ROWS = 1024
_MOST_BYTES = 2**28

Sets = Sequence[Sequence[Cell]]  # the sorted cells of each training set
Batch = dict[int, list[Cell]]  # the cells that it takes from each set, by the set's number


def batches(system: System, sets: Sets, shape: Shape, memory: float) -> list[Batch]:
    """The batches that fit in memory, for plain ridge fits that need only their predictions."""
    plain = system.features is None and system.filter is None and not system.implicit_ridge
    alone = shape.gain or shape.leverage or "seconds" in shape.wants or shape.solver == "iterative"
    if len(sets) < 2 or alone or not plain:
        return []
    found: list[Batch] = []
    most, room = min(_MOST_BYTES, memory / 2), 0.0
    for index, cells in enumerate(sets):
        own = [cell for alike in grouped(cells, "n") if _suits(alike) for cell in alike]
        if not own or (need := _bytes(own, shape)) > most:
            continue
        if need > room:
            found.append({})
            room = most
        found[-1][index] = own
        room -= need
    return found


def _suits(cells: Sequence[Cell]) -> bool:
    """Whether a factor for each shift at this size costs less than a route that shares one."""
    n, count = cells[0].n, len(cells)
    shared = route.BAND * n**3 + route.CALL * (1 + count / 4)
    return n <= _MOST_ROWS and count * route.CHOLESKY * n**3 <= shared


def _bytes(cells: Sequence[Cell], shape: Shape) -> float:
    n = cells[-1].n
    return 8 * n * (1.6 * n + shape.d + 5 * len(cells) * shape.columns)


def batch_cost(batch: Batch, shape: Shape) -> Cost:
    flops = 0.0
    for cells in batch.values():
        flops += route.matrix_flops(cells[-1].n, shape) + route.CALL * (1 + len(cells) / 20)
        flops += sum(route.CHOLESKY * alike[-1].n ** 3 for alike in grouped(cells, "shift"))
        flops += route.prediction_flops(cells[-1].n, len(cells), shape)
    largest = max(batch.values(), key=len)
    n = largest[-1].n
    need = 8 * (
        4 * n * min(BLOCK_SIDE, shape.n_test) + 2 * len(largest) * shape.columns * shape.n_test
    )
    return Cost(flops, need + sum(_bytes(cells, shape) for cells in batch.values()))


class _Set:
    """One training set's matrix and labels, and the weights that have been found for it."""

    def __init__(self, system: System, problem: Problem, cells: Sequence[Cell]) -> None:
        self.problem, n = problem, cells[-1].n
        self.gram = Matrices(system, problem, n, keep=False).gram(n)
        diagonal = self.gram.diagonal()
        self.traces, self.entries = diagonal.cumsum(0).tolist(), diagonal.cummax(0).values.tolist()
        self.labels = {n: problem.labels.at(n) for n in {cell.n for cell in cells}}
        self.weights: dict[Cell, Tensor] = {}

    def floor(self, system: System, shift: float, n: int) -> float:
        """With every eigenvalue above it, the matrix has full rank and the fit four digits."""
        full_rank = trusted_floor(system, n, self.traces[n - 1] + n * shift)
        return max(full_rank, rank.precise_floor(n, self.entries[n - 1] + shift))

    def fits(self, system: System) -> Iterator[Fit]:
        cells, problem = sorted(self.weights), self.problem
        weights = problem.x.new_zeros(len(cells), problem.shape.columns, cells[-1].n)
        for row, cell in zip(weights, cells, strict=True):
            row[:, : cell.n] = self.weights[cell].T
        x = problem.x[: cells[-1].n]
        products = cross_product(system.kernel, x, problem.x_test, weights.flatten(0, 1))
        means = problem.labels.mean([cell.n for cell in cells])
        predictions = (products.unflatten(0, weights.shape[:2]) + means[..., None]).mT.cpu().numpy()
        squares = weights.square().sum(2).cpu().numpy()
        for (n, shift), own, square in zip(cells, predictions, squares, strict=True):
            train_mse = shift**2 * problem.total(square) / n  # y − Ka = shift·a
            known = {"route": "batch", "rank": n, "train_mse": train_mse, "imprecise": False}
            yield Fit(Cell(n, shift), own, known)


def solve_batch(
    system: System, problems: dict[int, Problem], batch: Batch
) -> Iterator[tuple[int, Fit]]:
    """Fits for the cells that surely have full rank and four digits, after their sets' numbers."""
    sets = {index: _Set(system, problems[index], cells) for index, cells in batch.items()}
    alike = defaultdict(list)
    for index, cells in batch.items():
        for sharing in grouped(cells, "shift"):
            alike[sharing].append(sets[index])
    most = max(len(members) * cells[-1].n ** 2 for cells, members in alike.items())
    space = allocate(next(iter(problems.values())).x, most)
    for sharing, members in alike.items():
        _solve(system, members, sharing, space)
    for index, each in sets.items():
        if each.weights:
            yield from ((index, fit) for fit in each.fits(system))


def _solve(system: System, sets: list[_Set], cells: Sequence[Cell], space: Tensor) -> None:
    """Find each set's weights for cells that share a shift, and so a factor."""
    n, shift = cells[-1]
    factors = space[: len(sets) * n * n].view(-1, n, n).mT
    for matrix, each in zip(factors, sets, strict=True):
        for start, stop, panel in each.gram.leading(n):
            matrix[start:, start:stop] = panel
    factors.diagonal(dim1=1, dim2=2).add_(shift)
    with fastest(len(sets) * n**3 / 3, space.is_cpu, SHORT_FLOPS) as blas:
        factored = blas.factor_each_(factors)

    labels = space.new_zeros(len(sets), n, len(cells), sets[0].problem.shape.columns)
    for place, cell in enumerate(cells):
        labels[:, : cell.n, place] = torch.stack([each.labels[cell.n] for each in sets])
    whitened = solve_triangular(factors, labels.flatten(2), upper=False).view_as(labels)
    for place, cell in enumerate(cells):  # a leading block's factor is the factor's leading block
        whitened[:, cell.n :, place] = 0
    weights = solve_triangular(factors.mT, whitened.flatten(2), upper=True).view_as(labels)
    sizes, known = [cell.n for cell in cells], shift * system.semidefinite
    for each, factor, own in compress(zip(sets, factors, weights, strict=True), factored):
        sound = rank.count_clear(Lower([factor]), sizes, partial(each.floor, system, shift), known)
        each.weights |= {cell: own[: cell.n, place] for place, cell in enumerate(cells[:sound])}
