"""Leave-one-out errors from the inverse of a Cholesky factor, at every size that it serves.

With G = (K + shift·I)⁻¹ = L⁻ᵀL⁻¹ and the weights a = Gy, a fit without the group g has the
residuals (G_gg)⁻¹a_g there. The blocks G_gg are running sums down the rows of L⁻¹.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from krbench._solvers.matrices import blocks
from krbench._solvers.panels import Lower

_ROWS_AT_ONCE = 128


def members(groups: Tensor) -> list[Tensor]:
    """Tables with a line of row numbers for each group, in order of first rows.

    Groups of like size share a table. Shorter lines are padded with len(groups).
    """
    n = len(groups)
    codes, order = groups.sort(stable=True)
    counts = codes.unique_consecutive(return_counts=True)[1]
    starts, octaves, tables = counts.cumsum(0) - counts, counts.log2().ceil(), []
    for octave in octaves.unique():
        alike = octaves == octave
        steps = torch.arange(int(counts[alike].max()), device=groups.device)
        rows = order[(starts[alike, None] + steps).clamp(max=n - 1)]
        table = torch.where(steps < counts[alike, None], rows, n)
        tables.append(table[table[:, 0].argsort()])
    return tables


def left_out_mse(
    inverse: Lower,
    sizes: Sequence[int],
    weights: Tensor,
    groups: Tensor | None,
    border: Tensor | None = None,
) -> Tensor:
    """The mean squared residual for each size and column, leaving out rows or whole groups.

    `weights` is (n, sizes, columns), and zero past each size. For a fit with an intercept,
    `border` is (n, sizes), and G − border·borderᵀ stands in for G.
    """
    counts = torch.tensor(sizes, device=weights.device)
    if groups is None:
        sums = _by_row(inverse, counts, weights, border)
        alone = (counts == 1) & (border is not None)
    else:
        groups = groups[: inverse.n]
        sums = weights.new_zeros(weights.shape[1:])
        for index, rows, inside, matrices in group_blocks(inverse, sizes, groups, border):
            own = weights[rows, index] * inside[:, :, None]
            sums[index] += torch.linalg.solve_ex(matrices, own).result.square().sum((0, 1))
        alone = (groups != groups[0]).cumsum(0)[counts - 1] == 0
    sums[alone] = torch.nan  # no row is left to refit on
    return sums / counts[:, None]


def _by_row(inverse: Lower, counts: Tensor, weights: Tensor, border: Tensor | None) -> Tensor:
    sums = weights.new_zeros(weights.shape[1:])
    for start, stop, panel in inverse:
        reached = counts > start
        diagonals = panel.square().cumsum_(0)[counts[reached] - start - 1].T
        if border is not None:
            diagonals -= border[start:stop, reached].square()
        diagonals[diagonals == 0] = 1  # past a size, where the weights are zero too
        sums[reached] += (weights[start:stop, reached] / diagonals[:, :, None]).square().sum(0)
    return sums


def group_blocks(
    inverse: Lower, sizes: Sequence[int], groups: Tensor, border: Tensor | None
) -> Iterator[tuple[int, Tensor, Tensor, Tensor]]:
    """For each size's index and table of groups: the rows, which are no padding, and each G_gg."""
    tables = members(groups)
    running = [inverse.panels[0].new_zeros(*table.shape, table.shape[1]) for table in tables]
    for index, n in enumerate(sizes):
        for columns in _transposed_rows(inverse, sizes[index - 1] if index else 0, n):
            last = len(columns) - 1
            for table, block in zip(tables, running, strict=True):
                begun = table[table[:, 0] < last].clamp(max=last)
                part = columns[begun]
                block[: len(begun)].baddbmm_(part, part.mT)
        for table, block in zip(tables, running, strict=True):
            begun = table[table[:, 0] < n]
            inside, rows = begun < n, begun.clamp(max=n - 1)
            matrices = block[: len(begun)] + torch.diag_embed(~inside)
            if border is not None:
                edge = border[rows, index] * inside
                matrices -= edge[:, :, None] * edge[:, None, :]
            yield index, rows, inside, matrices


def _transposed_rows(lower: Lower, first: int, last: int) -> Iterator[Tensor]:
    """Blocks of the rows from `first` to `last`, transposed, each above one row of zeros."""
    for rows in blocks(last - first, _ROWS_AT_ONCE):
        top, bottom = first + rows.start, first + rows.stop
        columns = lower.panels[0].new_zeros(bottom + 1, bottom - top)
        for start, stop, panel in lower.leading(bottom):
            columns[start:stop, max(start - top, 0) :] = panel[max(top - start, 0) :].T
        yield columns
