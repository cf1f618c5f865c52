"""Kernel matrices, evaluated in cache-sized blocks and shared between factorisations."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

import torch
from torch import Tensor

from krbench._solvers.panels import Lower, allocate, panel_width
from krbench._solvers.problem import KernelFunction, Problem, System

_CACHE_ELEMENTS = 2**19
_STREAM_ELEMENTS = 2**23
BLOCK_SIDE = 1024  # of a block that is used at once and not kept


def stream_rows(columns: int) -> int:
    """How many rows of a matrix with this many columns to hold at once."""
    return max(512, _STREAM_ELEMENTS // columns)


def blocks(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def fill(out: Tensor, kernel: KernelFunction, x1: Tensor, x2: Tensor) -> Tensor:
    """Write k(x1, x2) into `out`, without temporaries of its size."""
    most = _CACHE_ELEMENTS if out.is_cpu else _STREAM_ELEMENTS
    for columns in blocks(len(x2), 1024):
        for rows in blocks(len(x1), most // (columns.stop - columns.start)):
            out[rows, columns] = kernel(x1[rows], x2[columns])
    return out


def evaluate(kernel: KernelFunction, x1: Tensor, x2: Tensor) -> Tensor:
    return fill(allocate(x1, len(x1), len(x2)), kernel, x1, x2)


def lower_half(kernel: KernelFunction, x: Tensor, width: int | None = None) -> Lower:
    gram = Lower.empty(x, len(x), width or panel_width(len(x)))
    for start, stop, panel in gram:
        fill(panel.T, kernel, x[start:stop], x[start:])
    return gram


def diagonal_of(kernel: KernelFunction, x: Tensor, at_once: int = 128) -> Tensor:
    """k(x, x) for each row."""
    return torch.cat([kernel(part, part).diagonal().clone() for part in x.split(at_once)])


def gram_product(kernel: KernelFunction, x: Tensor, vectors: Tensor) -> Tensor:
    """vectors·k(x, x), without holding it. Each block below the diagonal is used twice."""
    out, parts = torch.zeros_like(vectors), list(blocks(len(x), _side(x)))
    for first, second in combinations_with_replacement(parts, 2):
        block = kernel(x[first], x[second])
        out[:, second].addmm_(vectors[:, first], block)
        if first != second:
            out[:, first].addmm_(vectors[:, second], block.T)
        del block  # so that the next takes the same memory, which is in the cache
    return out


def cross_product(kernel: KernelFunction, x: Tensor, x_test: Tensor, vectors: Tensor) -> Tensor:
    """vectors·k(x, x_test), without holding it."""
    out = vectors.new_zeros(len(vectors), len(x_test))
    for rows, columns in product(blocks(len(x), _side(x)), blocks(len(x_test), _side(x))):
        out[:, columns].addmm_(vectors[:, rows], kernel(x[rows], x_test[columns]))
    return out


def _side(x: Tensor) -> int:
    return BLOCK_SIDE if x.is_cpu else 2 * BLOCK_SIDE


class Matrices:
    """K and k(X, X_test) on the first n rows. With `keep`, each is evaluated only once."""

    def __init__(self, system: System, problem: Problem, n: int, keep: bool) -> None:
        self.system, self._x, self._x_test = system, problem.x[:n], problem.x_test
        self._keep = keep
        self._gram: Lower | None = None
        self._cross: Tensor | None = None

    def gram(self, n: int, width: int | None = None) -> Lower:
        """The lower half of K, which the caller may overwrite."""
        if not self._keep:
            return lower_half(self.system.kernel, self._x[:n], width)
        kept_width = panel_width(len(self._x))
        if self._gram is None:
            self._gram = lower_half(self.system.kernel, self._x)
        return self._gram.leading(n).copy(
            width if width and kept_width % width == 0 else kept_width
        )

    def cross(self, n: int) -> Iterator[tuple[slice, Tensor]]:
        """k(X, X_test) for one block of test rows at a time. The caller must not overwrite it."""
        if self._keep and self._cross is None:
            self._cross = evaluate(self.system.kernel, self._x, self._x_test)
        for rows in blocks(len(self._x_test), stream_rows(n)):
            if self._cross is None:
                yield rows, evaluate(self.system.kernel, self._x[:n], self._x_test[rows])
            else:
                yield rows, self._cross[:n, rows]


def padded_targets(problem: Problem, sizes: list[int]) -> tuple[Tensor, Tensor]:
    """A row for each size and output, with zeros past that size; and a mask of the rest."""
    targets = problem.targets.new_zeros(len(sizes), problem.shape.columns, max(sizes))
    for own, n in zip(targets, sizes, strict=True):
        own[:, :n] = problem.labels.at(n).T
    heights = torch.tensor(sizes, device=targets.device).repeat_interleave(targets.shape[1])
    return targets.flatten(0, 1), torch.arange(max(sizes), device=targets.device) < heights[:, None]
