"""K + sI is close to ZᵀZ + diag(K − ZᵀZ) + sI, which is quick to invert when Z has few rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np
from torch import Tensor

from krbench._base.errors import KrbenchError
from krbench._solvers.blas import Torch
from krbench._solvers.matrices import blocks, diagonal_of, fill
from krbench._solvers.panels import Lower, allocate, panel_width
from krbench._solvers.problem import Cell, KernelFunction
from krbench._solvers.route import triangle_bytes

_CENTRES_AT_ONCE = 200
_ROWS_AT_ONCE = 2048

INDEFINITE = "needs a positive semidefinite kernel, which this is not: use another kernel"


class LowRank:
    """Z, the Nyström features of every row, and `rest`, the diagonal of K − ZᵀZ.

    Centres are drawn in proportion to the root of what earlier ones leave of the diagonal. Even
    draws take more steps in few dimensions, and draws by the diagonal itself chase outliers.
    """

    def __init__(self, kernel: KernelFunction, x: Tensor, rank: int, least_shift: float) -> None:
        diagonal = diagonal_of(kernel, x, _CENTRES_AT_ONCE)
        self.diagonal, self.rest = diagonal, diagonal.clamp(min=0)
        z, rng = allocate(x, rank, len(x)), np.random.default_rng(0)
        unused = np.ones(len(x), bool)
        for block in blocks(rank, _CENTRES_AT_ONCE):
            # The largest of these keys are a draw without replacement.
            keys = self.rest.sqrt().cpu().numpy() / rng.exponential(size=len(x))
            centres = np.argsort(np.where(unused, -keys, 1))[: block.stop - block.start].tolist()
            unused[centres] = False
            new = fill(z[block], kernel, x[centres], x)
            new.addmm_(z[: block.start, centres].T, z[: block.start], alpha=-1)
            head = new[:, centres]
            # This guards against equal centres. Only the preconditioner sees it, not the answer.
            head.diagonal().add_(1e-10 * diagonal[centres] + least_shift / 100)
            if Torch().cholesky_(head):
                raise KrbenchError(f"n={len(x)}: solver=iterative {INDEFINITE}, or solver=direct.")
            Torch().solve_(head, new, upper=False)
            self.rest = (self.rest - new.norm(dim=0).square_()).clamp_(min=0)
        self.z = z


def family(cell: Cell) -> tuple[int, int]:
    """Cells of one size whose shifts are within a factor of four can share a preconditioner."""
    return math.floor(math.log(cell.shift, 4)), cell.n


def preconditioner_bytes(rank: int, families: int) -> float:
    return (families + 1) * triangle_bytes(rank) + 16 * rank * _ROWS_AT_ONCE


class Preconditioner:
    """By Woodbury's identity, for vectors in rows: `outputs` of them for each of the cells."""

    def __init__(self, low_rank: LowRank, cells: Sequence[Cell], outputs: int) -> None:
        n, rank = max(cells).n, len(low_rank.z)
        self._z, rest = low_rank.z[:, :n], low_rank.rest[:n]
        self._scales = rest.new_zeros(len(cells) * outputs, n)
        self._factors: list[tuple[list[int], Lower]] = []
        levels: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, cell in sorted(enumerate(cells), key=lambda pair: pair[1]):
            levels[family(cell)[0]][cell.n] += range(index * outputs, (index + 1) * outputs)
        for level, rows_by_size in levels.items():
            shift = geometric_mean(cell.shift for cell in cells if family(cell)[0] == level)
            # With a smaller shift, the identity would cancel every digit.
            scales = 1 / (rest + max(shift, 1e-12 * low_rank.diagonal.sum().item()))
            inner, done = Lower.empty(rest, rank, panel_width(rank)), 0
            for panel in inner.panels:
                panel.zero_()
            for size, rows in rows_by_size.items():
                self._scales[rows, :size] = scales[:size]
                for part in blocks(size - done, _ROWS_AT_ONCE):
                    z = self._z[:, done:size][:, part]
                    inner.subtract_(z * -scales[done:size][part], z)
                self._factors.append((rows, inner.copy(panel_width(rank)).factor_(1)))
                done = size

    def __call__(self, vectors: Tensor) -> Tensor:
        scaled = vectors * self._scales
        inner = scaled @ self._z.T
        for rows, factor in self._factors:
            inner[rows] = factor.backward_(factor.forward_(inner[rows].T)).T
        return scaled.addcmul_(inner @ self._z, self._scales, value=-1)
