"""A lower triangle held in column panels: half the memory, and every step a matrix product."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Self

import torch
from torch import Tensor
from torch.linalg import solve_triangular


def panel_width(n: int) -> int:
    """Wide panels multiply faster; narrow ones waste less on their diagonal blocks."""
    return 192 if n <= 6000 else 512


class Lower:
    """Each panel runs from its square diagonal block down to the last row.

    In a symmetric matrix the diagonal blocks are whole. In a factor they are triangular.
    """

    def __init__(self, panels: list[Tensor]) -> None:
        self.panels = panels
        self.n = len(panels[0]) if panels else 0

    @classmethod
    def empty(cls, like: Tensor, n: int, width: int) -> Self:
        heights = range(n, 0, -width)
        return cls([like.new_empty(height, min(width, height)) for height in heights])

    def __iter__(self) -> Iterator[tuple[int, int, Tensor]]:
        """Each panel, after its first column and the column past its last."""
        for panel in self.panels:
            start = self.n - len(panel)
            yield start, start + panel.shape[1], panel

    def leading(self, n: int) -> "Lower":
        """A view of the first n rows and columns."""
        return Lower([panel[: n - start, : n - start] for start, _, panel in self if start < n])

    def after(self, index: int) -> "Lower":
        """A view of what lies to the right of a panel."""
        return Lower(self.panels[index + 1 :])

    def copy(self, width: int) -> "Lower":
        """A copy whose panels are as wide, or a whole fraction as wide."""
        result = Lower.empty(self.panels[0], self.n, width)
        for start, stop, panel in result:
            index, offset = divmod(start, self.panels[0].shape[1])
            panel.copy_(self.panels[index][offset:, offset : offset + stop - start])
        return result

    def dense(self) -> Tensor:
        """The lower triangle in a square matrix. What lies above it is not meant to be read."""
        square = self.panels[0].new_zeros(self.n, self.n)
        for start, stop, panel in self:
            square[start:, start:stop] = panel
        return square

    def diagonal(self) -> Tensor:
        return torch.cat([panel.diagonal() for panel in self.panels])

    def subtract_(self, left: Tensor, right: Tensor) -> None:
        """Take away left·rightᵀ."""
        for start, stop, panel in self:
            panel.addmm_(left[start:], right[start:stop].T, alpha=-1)

    def factor_(self, shift: float) -> "Lower":
        """The Cholesky factor of the shifted matrix, for as many leading rows as have one."""
        for index, (start, stop, panel) in enumerate(self):
            width = stop - start
            panel.diagonal().add_(shift)
            head, failed_at = torch.linalg.cholesky_ex(panel[:width])
            while failed_at:
                width = int(failed_at) - 1
                head, failed_at = torch.linalg.cholesky_ex(panel[:width, :width])
            panel[:width, :width] = head
            if start + width < stop:
                return self.leading(start + width)
            below = panel[width:]
            solve_triangular(head.T, below, upper=True, left=False, out=below)
            self.after(index).subtract_(below, below)
        return self

    def forward_(self, b: Tensor) -> Tensor:
        """L⁻¹b, in place."""
        for start, stop, panel in self:
            part = b[start:stop]
            solve_triangular(panel[: stop - start], part, upper=False, out=part)
            b[stop:].addmm_(panel[stop - start :], part, alpha=-1)
        return b

    def backward_(self, b: Tensor, heights: Sequence[int] = ()) -> Tensor:
        """L⁻ᵀb, in place. Ascending `heights` say where each column's trailing zeros begin."""
        for start, stop, panel in reversed(list(self)):
            live = b[:, bisect_right(heights, start) :]
            part = live[start:stop].addmm_(panel[stop - start :].T, live[stop:], alpha=-1)
            solve_triangular(panel[: stop - start].T, part, upper=True, out=part)
        return b

    def multiply_(self, b: Tensor) -> Tensor:
        """Lb, in place."""
        for start, stop, panel in reversed(list(self)):
            part = b[start:stop]
            b[stop:].addmm_(panel[stop - start :], part)
            part.copy_(panel[: stop - start] @ part)
        return b

    def invert_(self) -> "Lower":
        """L⁻¹, in place, in n³/3 operations."""
        for index, (start, stop, panel) in reversed(list(enumerate(self))):
            head, below = panel[: stop - start], panel[stop - start :]
            identity = torch.eye(len(head), dtype=head.dtype, device=head.device)
            head.copy_(solve_triangular(head, identity, upper=False))
            below.copy_(self.after(index).multiply_(below @ -head))
        return self

    def symmetric_product(self, b: Tensor) -> Tensor:
        """Ab, for the symmetric A of which this is the lower half."""
        product = torch.zeros_like(b)
        for start, stop, panel in self:
            product[start:].addmm_(panel, b[start:stop])
            product[start:stop].addmm_(panel[stop - start :].T, b[stop:])
        return product
