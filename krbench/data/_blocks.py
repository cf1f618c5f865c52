"""Work on many rows, a block at a time, and the memory that it takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.rows import Array
from krbench.data._limits import check_memory

_BLOCK_CELLS = 2**16  # a block of float64 this size stays in cache through several passes
_PRODUCT_ROWS = 128


class Workspace:
    """Refuses work that would not fit in memory, and remembers the largest that it allowed."""

    peak = 0.0

    def claim(self, what: str, size: float, remedy: str) -> None:
        check_memory(what, size, remedy)
        self.peak = max(self.peak, size)


def blocks(rows: NDArray[Any], d: int, least: int = 1) -> Iterator[NDArray[Any]]:
    step = max(least, _BLOCK_CELLS // d)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def product(x: Array, matrix: Array) -> Array:
    """x @ matrix in blocks of one shape, since BLAS rounds a row by how many rows there are."""
    result = np.empty((len(x), matrix.shape[1]))
    padded = np.zeros((_PRODUCT_ROWS, x.shape[1]))
    for start in range(0, len(x), _PRODUCT_ROWS):
        count = min(_PRODUCT_ROWS, len(x) - start)
        padded[:count] = x[start : start + count]
        result[start : start + count] = (padded @ matrix)[:count]
    return result


def moment_rows(rows: int, d: int, workspace: Workspace) -> int:
    """How many of the rows to hand to `moments_of` at once."""
    # Each block adds to a d × d sum, so it needs enough rows to pay for that.
    step = min(rows, max(2048, 2 * d))
    summed = step < rows  # the last block and its product are then held beside the next
    size = 8 * ((2 + summed) * step * d + (1 + summed) * min(rows, d) ** 2)
    workspace.claim("The inputs' covariance", size, "Use fewer features, or no linearization.")
    return step
