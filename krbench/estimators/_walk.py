"""A search of a wide lattice of lengthscales and shifts, which scores about a dozen on all rows.

A point (i, j) stands for a lengthscale of 2^(i/2) medians and a shift of 10^(j/2) mean diagonals.
The points that a size asks for depend on its own rows alone.
"""

import math
from collections.abc import Callable, Iterable
from itertools import product

from torch import Tensor

Point = tuple[int, int]

LENGTHSCALES, SHIFTS = range(-24, 11), range(-14, 3)
_USUAL = range(6, -7, -2)  # the lengthscales that every scan has
# Along the axes, and along the valley in which a longer lengthscale goes with a smaller shift.
_MOVES = ((0, 2), (0, -2), (2, 0), (2, -2), (-2, 0), (-2, 2))
_ELSEWHERE = 4  # a lengthscale this far off may lie in another valley
_PROMISING = 0.2  # a second start is walked from if its log error is at most this much more
# A shift that is too small to matter leaves the error flat. This slope leads out of there.
_FOR_SHIFT, _FOR_LENGTHSCALE = 5e-4, 1e-7
_LEAST_SCANNED, _LEAST_GROUPS = 125, 10


def multiples(point: Point) -> tuple[float, float]:
    return 2 ** (point[0] / 2), 10 ** (point[1] / 2)


def scanned_rows(n: int, groups: Tensor | None = None) -> int:
    """A quarter of n at most, unless that holds too few rows or groups. Sizes share these."""
    rows = _LEAST_SCANNED
    while rows < n and (
        8 * rows <= n or (groups is not None and len(groups[:rows].unique()) < _LEAST_GROUPS)
    ):
        rows *= 2
    return min(rows, n)


def best_point(
    error: Callable[[Point, int], float],
    spacing: Callable[[int], float] | None,
    n: int,
    scanned: int,
) -> Point:
    """Scan every other point on the first `scanned` rows, and walk downhill from there on all n.

    `error` and `spacing`, the distance between neighbours in medians, are of that many first rows.
    The error is infinite where there is no fit. Without `spacing` i stays 0.
    """
    lengthscales = LENGTHSCALES if spacing else range(1)

    def cost(point: Point, rows: int = n) -> float:
        smoothness = _FOR_LENGTHSCALE * point[0] + _FOR_SHIFT * point[1]
        return math.log(max(error(point, rows), 1e-300)) - smoothness

    def around(point: Point) -> list[Point]:
        moved = ((point[0] + i, point[1] + j) for i, j in _MOVES)
        return [(i, j) for i, j in moved if i in lengthscales and j in SHIFTS]

    def better(point: Point, others: Iterable[Point]) -> Point | None:
        """A gain under one row's share of the error is chance."""
        return next((other for other in others if cost(other) < cost(point) - 1 / n), None)

    def walk(point: Point) -> Point:
        while step := better(point, around(point)):
            point = step
        return point

    def finest(rows: int) -> int:
        """Nothing much shorter than the rows' spacing can be learnt from them."""
        apart = min(spacing(rows), 1) if spacing else 1
        return max(2 * round(math.log2(apart)), lengthscales[0])

    scan = range(_USUAL[0], min(_USUAL[-1], finest(scanned)) - 1, -2) if spacing else lengthscales
    ranked = sorted(product(scan, SHIFTS[::-2]), key=lambda point: cost(point, scanned))
    best = walk(next((point for point in ranked if cost(point) < math.inf), ranked[0]))
    starts = [point for point in ranked if abs(point[0] - best[0]) >= _ELSEWHERE][:1]
    if (short := finest(n)) <= min(best[0], 0) - _ELSEWHERE:
        starts.append((short, -2))  # for a signal too fast for the scanned rows to show
    for start in starts:
        if cost(start) < cost(best) + _PROMISING:
            best = better(best, [walk(start)]) or best
    nearest = sorted(around(best), key=cost)[:2]
    for half in [((best[0] + i) // 2, (best[1] + j) // 2) for i, j in nearest]:
        best = better(best, [half]) or best
    return best
