"""Many positive shifts at one size, when only predictions are wanted.

K = Q B Qᵀ with B block tridiagonal. Unlike a full tridiagonal reduction this is all matrix
products, and B + shift·I is then cheap to factor for each shift.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from krbench._solvers import route
from krbench._solvers.matrices import Matrices, blocks
from krbench._solvers.panels import Lower
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System
from krbench._solvers.route import Route, Step
from krbench._solvers.routes.prefix import surely_sound

BAND_WIDTH = 64
SHIFTS_AT_ONCE = 16

Reflector = tuple[Tensor, Tensor]  # (U, V), for I − UVᵀ on the last len(V) rows


class Band(Route):
    name = "band"
    one_size = True

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        cells = tuple(cell for cell in cells if cell.shift > 0)
        if not cells or not system.semidefinite or shape.gain or shape.leverage:
            return []
        n, count = cells[0].n, len(cells)
        flops = 2 * route.CALL + route.BAND * n**3 + (25 * count + 150) * n * BAND_WIDTH**2
        flops += route.prediction_flops(n, count, shape)
        need = 3 * route.triangle_bytes(n) + 16 * SHIFTS_AT_ONCE * n * BAND_WIDTH
        need += route.prediction_bytes(n, 2 * count, shape)  # batches, and their concatenation
        return [[], [Step(self, cells, flops, need)]]

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        """Fits for the shifts that surely give a semidefinite matrix full rank and four digits."""
        n, columns = step.n, problem.targets.shape[1]
        gram = matrices.gram(n, BAND_WIDTH)
        trace = gram.diagonal().sum().item()
        shifts = [c.shift for c in step.cells if surely_sound(matrices.system, n, c.shift, trace)]
        if not shifts:
            return
        reflectors, couplings = _reduce(gram)
        rotated = problem.labels.at(n).clone()
        for u, v in reflectors:
            rotated[-len(v) :] -= v @ (u.T @ rotated[-len(v) :])
        solutions = [
            _solve_band(gram, couplings, rotated.new_tensor(shifts[batch]), rotated)
            for batch in blocks(len(shifts), SHIFTS_AT_ONCE)
        ]
        weights = torch.cat(solutions).transpose(0, 1).flatten(1)
        for u, v in reversed(reflectors):
            weights[-len(v) :] -= u @ (v.T @ weights[-len(v) :])

        predictions = torch.cat([cross.T @ weights for _, cross in matrices.cross(n)])
        by_shift = predictions.view(-1, len(shifts), columns).cpu().numpy()
        weights = weights.unflatten(1, (len(shifts), columns))
        for index, shift in enumerate(shifts):
            found = Cell(n, shift), weights[:, index], by_shift[:, index]
            yield route.ridge_fit(matrices.system, problem, *found)


def _reduce(gram: Lower) -> tuple[list[Reflector], list[Tensor]]:
    """Leave B's diagonal blocks in `gram`. Return Q's reflectors and the blocks below them."""
    reflectors, couplings = [], []
    for index, (start, stop, panel) in enumerate(list(gram)[:-1]):
        packed, tau = torch.geqrf(panel[stop - start :])
        couplings.append(packed[: len(tau)].triu())
        v = packed[:, : len(tau)].tril(-1).contiguous()
        v.diagonal().fill_(1)
        # The product of the panel's Householder reflections is I − UVᵀ.
        u = solve_triangular((v.T @ v) * tau, v * tau, upper=True, left=False, unitriangular=True)
        rest = gram.after(index)
        z = rest.symmetric_product(u.contiguous())
        z -= v @ (u.T @ z) / 2
        rest.subtract_(torch.cat([v, z], 1), torch.cat([z, v], 1))
        reflectors.append((u, v))
    return reflectors, couplings


def _solve_band(band: Lower, couplings: list[Tensor], shifts: Tensor, b: Tensor) -> Tensor:
    """(B + shift·I)⁻¹b for a batch of shifts, by a block Cholesky factorisation."""
    heads: list[Tensor] = []
    links: list[Tensor] = []  # the transposed blocks below the factor's diagonal
    parts: list[Tensor] = []
    for index, (start, stop, panel) in enumerate(band):
        block = panel[: stop - start].repeat(len(shifts), 1, 1)
        block.diagonal(dim1=1, dim2=2).add_(shifts[:, None])
        part = b[start:stop].expand(len(shifts), -1, -1)
        if index:
            links.append(solve_triangular(heads[-1], couplings[index - 1].T, upper=False))
            block.baddbmm_(links[-1].mT, links[-1], alpha=-1)
            part = part - links[-1].mT @ parts[-1]
        heads.append(torch.linalg.cholesky(block))
        parts.append(solve_triangular(heads[-1], part, upper=False))
    for index in reversed(range(len(parts))):
        if index < len(links):
            parts[index] = parts[index] - links[index] @ parts[index + 1]
        parts[index] = solve_triangular(heads[index].mT, parts[index], upper=True)
    return torch.cat(parts, 1)
