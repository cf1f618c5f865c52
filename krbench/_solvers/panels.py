"""A lower triangle held in column panels: half the memory, and every step a matrix product."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, pairwise, product
from typing import Self

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.blas import Torch, Wait, faster_openblas, fastest

_Work = Callable[[Torch, Tensor, Sequence[int]], None]


def panel_width(n: int) -> int:
    """Wide panels multiply faster; narrow ones waste less on their diagonal blocks."""
    if n >= 2500 and faster_openblas():
        return 384 if n <= 7000 else 768
    return 192 if n <= 6000 else 512


def allocate(like: Tensor, *shape: int) -> Tensor:
    """Like `new_empty`, but NumPy asks for huge pages, which are far quicker to touch first."""
    if not like.is_cpu:
        return like.new_empty(shape)
    count = math.prod(shape)
    spare = torch.from_numpy(np.empty(count + 7))
    # MKL's rounding depends on alignment, and a run must repeat to the last bit.
    return spare[-spare.data_ptr() % 64 // 8 :][:count].view(shape)


class _NoFactor(Exception):
    """Only this many leading rows have a Cholesky factor."""


def _wait_for(tasks: Iterable[Wait]) -> None:
    for wait in tasks:
        wait()


def _factor_head_(blas: Torch, head: Tensor) -> int:
    """Factor as many leading rows as have a factor, and return their number."""
    width = len(head)
    while failed_at := blas.cholesky_(head[:width, :width]):
        width = failed_at - 1
    return width


class Lower:
    """Each panel runs from its square diagonal block down to the last row, by columns.

    In a symmetric matrix the diagonal blocks are whole. In a factor they are triangular.
    """

    def __init__(self, panels: list[Tensor]) -> None:
        self.panels = panels
        self.n = len(panels[0]) if panels else 0

    @classmethod
    def empty(cls, like: Tensor, n: int, width: int) -> Self:
        shapes = [(min(width, height), height) for height in range(n, 0, -width)]
        counts = [math.prod(shape) for shape in shapes]
        parts = allocate(like, sum(counts)).split(counts)
        return cls([part.view(shape).T for part, shape in zip(parts, shapes, strict=True)])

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

    def narrowed(self, width: int) -> "Lower":
        """A view whose panels are at most this wide."""
        cuts = (
            (panel, first) for panel in self.panels for first in range(0, panel.shape[1], width)
        )
        return Lower([panel[first:, first : first + width] for panel, first in cuts])

    def copy(self, width: int) -> "Lower":
        """A copy whose panels are as wide, or a whole fraction as wide."""
        result = Lower.empty(self.panels[0], self.n, width)
        for panel, source in zip(result.panels, self.narrowed(width).panels, strict=True):
            panel.copy_(source)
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
        for panel in self.panels:
            panel.diagonal().add_(shift)
        tasks: list[list[Wait]] = [[] for _ in self.panels]

        def factor_strip(index: int, strip: int) -> None:
            """Some of the rows below a panel's head. The first strip also factors the head."""
            panel = self.panels[index]
            width, height = panel.shape[1], len(panel) - panel.shape[1]
            rows = slice(*(width + end * height // strips for end in (strip, strip + 1)))
            for earlier, its_tasks in zip(self.panels[:index], tasks, strict=False):
                _wait_for(its_tasks)
                beside = earlier[-len(panel) :]
                blas.add_product_(panel[rows], beside[rows], beside[:width].T, -1)
                if strip == 0:
                    blas.subtract_square_(panel[:width], beside[:width])
            if strip:
                tasks[index][0]()
            elif (factored := _factor_head_(blas, panel[:width])) < width:
                raise _NoFactor(self.n - len(panel) + factored)
            blas.solve_(panel[:width], panel[rows].T, upper=False)

        with self._library(self.n / 3) as blas:
            strips = (blas.lanes + 1) // 2  # two panels are under way at once
            try:
                for index, strip in product(range(len(tasks)), range(strips)):
                    tasks[index].append(blas.start(factor_strip, index, strip))
                _wait_for(chain(*tasks))
            except _NoFactor as stopped:
                return self.leading(stopped.args[0])
        return self

    def forward_(self, b: Tensor) -> Tensor:
        """L⁻¹b, in place."""
        with self._library(b.shape[1]) as blas:
            return self._share(self._forward_, blas, b)

    def _forward_(self, blas: Torch, b: Tensor, _: Sequence[int]) -> None:
        for start, stop, panel in self:
            blas.solve_(panel[: stop - start], b[start:stop], upper=False)
            blas.add_product_(b[stop:], panel[stop - start :], b[start:stop], -1)

    def backward_(self, b: Tensor, heights: Sequence[int] = ()) -> Tensor:
        """L⁻ᵀb, in place. Ascending `heights` say where each column's trailing zeros begin."""
        with self._library(b.shape[1]) as blas:
            return self._share(self._backward_, blas, b, heights)

    def _backward_(self, blas: Torch, b: Tensor, heights: Sequence[int]) -> None:
        for start, stop, panel in reversed(list(self.leading(max(heights, default=self.n)))):
            live = b[: start + len(panel), bisect_right(heights, start) :]
            blas.add_product_(live[start:stop], panel[stop - start :].T, live[stop:], -1)
            blas.solve_(panel[: stop - start].T, live[start:stop], upper=True)

    def multiply_(self, b: Tensor) -> Tensor:
        """Lb, in place."""
        with self._library(b.shape[1]) as blas:
            return self._share(self._multiply_, blas, b)

    def _multiply_(self, blas: Torch, b: Tensor, _: Sequence[int]) -> None:
        for start, stop, panel in reversed(list(self)):
            blas.add_product_(b[stop:], panel[stop - start :], b[start:stop])
            blas.multiply_(panel[: stop - start], b[start:stop], upper=False)

    def invert_(self) -> "Lower":
        """L⁻¹, in place, in n³/3 operations."""

        def invert_head(head: Tensor, below: Tensor) -> None:
            blas.invert_(head)
            blas.multiply_(head.T, below.T, upper=True, times=-1)

        with self._library(self.n / 3) as blas:
            parts = [panel.tensor_split([panel.shape[1]]) for panel in self.panels]
            _wait_for([blas.start(invert_head, *part) for part in parts])
            for index, (_, below) in reversed(list(enumerate(parts))):
                self._share(self.after(index)._multiply_, blas, below)
        return self

    @staticmethod
    def _share(work: _Work, blas: Torch, b: Tensor, heights: Sequence[int] = ()) -> Tensor:
        """Give each lane some of the columns, with about equal work."""
        costs = np.square(heights, dtype=float).cumsum() if heights else np.arange(b.shape[1]) + 1
        marks = np.linspace(0, costs.max(initial=0), blas.lanes + 1)
        shares = [slice(*ends) for ends in pairwise(np.unique(costs.searchsorted(marks, "right")))]
        _wait_for([blas.start(work, blas, b[:, share], heights[share]) for share in shares])
        return b

    def _library(self, columns: float) -> AbstractContextManager[Torch]:
        """For as much work as applying the triangle to this many columns."""
        return fastest(self.n**2 * columns, self.n > 0 and self.panels[0].is_cpu)

    def symmetric_product(self, b: Tensor) -> Tensor:
        """Ab, for the symmetric A of which this is the lower half."""
        product = torch.zeros_like(b)
        for start, stop, panel in self:
            product[start:].addmm_(panel, b[start:stop])
            product[start:stop].addmm_(panel[stop - start :].T, b[stop:])
        return product
