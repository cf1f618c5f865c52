"""Many shifts at many sizes, from one Cholesky factor for each range of shifts.

With A = s₀(K + s₀I)⁻¹ for an anchor s₀, and the gap g = s/s₀ − 1,

    (K + sI)⁻¹y = A (I + gA)⁻¹y / s₀.

The bracket's eigenvalues lie between 1 and s/s₀, however ill-conditioned K is, so a short Lanczos
basis of A serves every shift near s₀. The factor's leading blocks apply A at every size.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from krbench._solvers import rank, route
from krbench._solvers.blas import Torch
from krbench._solvers.lanczos import Lanczos, steps_needed
from krbench._solvers.matrices import Matrices, blocks, padded_targets
from krbench._solvers.panels import Lower, panel_width
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System, grouped
from krbench._solvers.route import Route, Step
from krbench._solvers.routes.prefix import surely_sound

# The ratios that one anchor's shifts may span. A wider one takes fewer factors and more steps.
_SPANS = (2.5, 12, 150)
_VECTORS_AT_ONCE = 128  # sizes times outputs
_WEIGHTS_AT_ONCE = 512
_TILE_HEIGHT, _TILE_WIDTH = 768, 192


class Anchor(Route):
    name = "anchor"

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        if shape.gain or shape.leverage:
            return []
        by_shift = sorted((cell for cell in cells if cell.shift > 0), key=lambda cell: cell.shift)
        return [[]] + [
            [self._step(system, near, shape) for near in _ranges(by_shift, span)] for span in _SPANS
        ]

    def _step(self, system: System, cells: Cells, shape: Shape) -> Step:
        n, steps = cells[-1].n, steps_needed(_anchor(system, cells)[1])
        flops = route.CALL + route.CHOLESKY * n**3
        for batch in _batches(cells, shape):
            sizes = [group[0].n for group in batch]
            # Each step reads the factor twice, and calls the interpreter for each panel.
            each = 3 * shape.columns * sum(size**2 for size in sizes) + 30 * sizes[-1] ** 2
            flops += steps * (each + route.CALL * (1 + sizes[-1] / panel_width(n) / 3))
            flops += (
                2 * sizes[-1] * (shape.n_test + 4 * steps) * shape.columns * sum(map(len, batch))
            )
        vectors = min(len({cell.n for cell in cells}), _sizes_at_once(shape)) * shape.columns
        need = route.triangle_bytes(n) + 8 * (steps + 8) * (
            n * vectors + 5 * len(cells) * shape.columns
        )
        need += route.prediction_bytes(n, min(len(cells), _cells_at_once(shape)), shape)
        return Step(self, cells, flops, need)

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        """Fits for the cells that are surely well conditioned, and that converge."""
        system, gram = matrices.system, matrices.gram(step.n)
        traces = gram.diagonal().abs().cumsum(0).tolist()
        cells = tuple(c for c in step.cells if surely_sound(system, c.n, c.shift, traces[c.n - 1]))
        if not cells:
            return
        n, (anchor, ratio) = cells[-1].n, _anchor(system, cells)
        factor = gram.leading(n).factor_(anchor)
        if factor.n < n or not (system.semidefinite or rank.clears(factor, anchor / 2)):
            return
        factor = factor.narrowed(_TILE_WIDTH)
        for start, stop, panel in factor:  # products with few vectors beat substitutions
            Torch().invert_(panel[: stop - start])
        for batch in _batches(cells, problem.shape):
            yield from _fits(factor, anchor, steps_needed(ratio), batch, problem, matrices)


def _ranges(by_shift: list[Cell], span: float) -> Iterator[Cells]:
    """From the largest shift down. A lone shift is left out: its own factor needs no steps."""
    stop = len(by_shift)
    while stop:
        top = by_shift[stop - 1].shift
        start = bisect_left(by_shift, top / span, key=lambda cell: cell.shift)
        if by_shift[start].shift < top:
            yield tuple(sorted(by_shift[start:stop]))
        stop = start


def _anchor(system: System, cells: Cells) -> tuple[float, float]:
    """The shift to factor at, and its ratio to the furthest.

    Where K may be indefinite, only a factor at the least shift vouches for the others.
    """
    least, most = min(cell.shift for cell in cells), max(cell.shift for cell in cells)
    anchor = least * math.sqrt(most / least) if system.semidefinite else least
    return anchor, most / anchor


def _sizes_at_once(shape: Shape) -> int:
    return max(1, _VECTORS_AT_ONCE // shape.columns)


def _cells_at_once(shape: Shape) -> int:
    return max(1, _WEIGHTS_AT_ONCE // shape.columns)


def _batches(cells: Cells, shape: Shape) -> Iterator[list[Cells]]:
    """Cells by ascending size. The batch that is not full holds the smallest."""
    groups = grouped(cells, "n")[::-1]
    return (groups[part][::-1] for part in blocks(len(groups), _sizes_at_once(shape)))


def _fits(
    factor: Lower,
    anchor: float,
    steps: int,
    batch: list[Cells],
    problem: Problem,
    matrices: Matrices,
) -> Iterator[Fit]:
    columns, sizes = problem.shape.columns, [group[0].n for group in batch]
    heights = np.repeat(sizes, columns)
    targets, inside = padded_targets(problem, sizes)
    factor = factor.leading(sizes[-1])
    scaled_mask = inside.to(targets.dtype).mul_(anchor)

    def apply(vectors: Tensor, which: list[int]) -> Tensor:
        live = heights[which].tolist()
        halfway = _forward_(factor, vectors.clone(), live).mul_(scaled_mask[which])
        return _backward_(factor, halfway, live)

    gaps = np.zeros((len(batch), max(map(len, batch))))
    for row, group in zip(gaps, batch, strict=True):
        row[: len(group)] = [cell.shift / anchor - 1 for cell in group]
    solved = Lanczos(apply, targets, targets.new_tensor(gaps.repeat(columns, 0)), 2 * steps)
    converged = solved.converged.view(-1, columns).all(1).tolist()

    places = [(i, j) for i, group in enumerate(batch) if converged[i] for j in range(len(group))]
    for part in blocks(len(places), _cells_at_once(problem.shape)):
        cells = [batch[i][j] for i, j in places[part]]
        weights = targets.new_empty(len(cells), columns, cells[-1].n)
        done = 0
        for i, own in groupby(places[part], key=lambda place: place[0]):
            shifts = [j for _, j in own]
            found = solved.products(slice(i * columns, (i + 1) * columns), shifts, cells[-1].n)
            weights[done : done + len(shifts)] = found.transpose(0, 1)
            done += len(shifts)
        yield from _scored(cells, weights.div_(anchor), problem, matrices)


def _tiles(
    start: int, stop: int, panel: Tensor, heights: list[int]
) -> Iterator[tuple[slice, slice, Tensor]]:
    """Each tile below a panel's head, after the vectors that reach it and its rows."""
    for first in range(stop, min(start + len(panel), heights[-1]), _TILE_HEIGHT):
        tile = panel[first - start :][:_TILE_HEIGHT]
        yield slice(bisect_right(heights, first), None), slice(first, first + len(tile)), tile


def _forward_(factor: Lower, vectors: Tensor, heights: list[int]) -> Tensor:
    """L⁻¹v for each row v, as far as its height. The factor's heads are inverted."""
    for start, stop, panel in factor:
        part, live = vectors[:, start:stop], bisect_right(heights, start)
        part[live:] = part[live:] @ panel[: stop - start].T
        for reaching, rows, tile in _tiles(start, stop, panel, heights):
            vectors[reaching, rows].addmm_(part[reaching], tile.T, alpha=-1)
    return vectors


def _backward_(factor: Lower, vectors: Tensor, heights: list[int]) -> Tensor:
    """L⁻ᵀv in the same way, for rows that are zero past their heights."""
    for start, stop, panel in reversed(list(factor)):
        part, live = vectors[:, start:stop], bisect_right(heights, start)
        for reaching, rows, tile in _tiles(start, stop, panel, heights):
            part[reaching].addmm_(vectors[reaching, rows], tile, alpha=-1)
        part[live:] = part[live:] @ panel[: stop - start]
    return vectors


def _scored(
    cells: list[Cell], weights: Tensor, problem: Problem, matrices: Matrices
) -> Iterator[Fit]:
    by_block = [weights @ cross for _, cross in matrices.cross(cells[-1].n)]
    predictions = torch.cat(by_block, 2).mT.cpu().numpy()
    for cell, own, predicted in zip(cells, weights, predictions, strict=True):
        yield route.ridge_fit(matrices.system, problem, cell, own.T, predicted)
