"""Choose a route for each cell, from estimates of cost and memory.

Costs are in operations at the speed of a matrix product. `benchmarks/planner.py` sets them
beside measured times.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from krbench._solvers.matrices import stream_rows
from krbench._solvers.panels import panel_width
from krbench._solvers.problem import Cell, Features, Shape, System
from krbench._solvers.routes.band import BAND_WIDTH, SHIFTS_AT_ONCE
from krbench._solvers.routes.features import qr_rows
from krbench._solvers.routes.prefix import inverse_pays

Method = Literal["cholesky", "band", "eigen", "features"]

_CALL = 4e7  # the interpreter's share of any factorisation
_ELEMENTWISE = 350  # a kernel's own function, on one entry
_CHOLESKY = 0.4
_BAND = 1.9
_EIGH = 10
_SVD = 22
_QR = 3


@dataclass(frozen=True)
class Step:
    """One factorisation, and the cells that it serves, in order."""

    method: Method
    cells: tuple[Cell, ...]
    flops: float  # without the kernel matrices, which steps may share
    bytes: float

    @property
    def n(self) -> int:
        return self.cells[-1].n

    @property
    def route(self) -> str:
        if self.method == "cholesky":
            return "prefix" if len(self.cells) > 1 else "cholesky"
        return "features" if self.method == "features" else "path"


def plan(
    system: System,
    cells: Collection[Cell],
    shape: Shape,
    memory: float,
    declined: Collection[tuple[Method, Cell]] = (),
) -> list[Step]:
    """The cheapest steps that fit in memory. `declined` lists what a route could not vouch for."""
    needs_spectrum = {cell.n for method, cell in declined if method == "cholesky"}
    if system.features is not None:
        count = system.features.count
        needs_spectrum |= {n for n, shift in cells if n > count or shift <= 0}
    spectral = sorted(cell for cell in cells if cell.n in needs_spectrum)
    rest = sorted(cell for cell in cells if cell.n not in needs_spectrum)

    def by_spectrum(cells: list[Cell]) -> list[Step]:
        if system.features is not None:
            return [_features(system.features, tuple(cells), shape)] if cells else []
        return [_eigen(group, shape) for group in _grouped(cells, lambda cell: cell.n)]

    def cheapest(*options: list[Step]) -> list[Step]:
        def price(steps: list[Step]) -> tuple[float, float]:
            need = max((step.bytes for step in steps), default=0)
            return max(need, memory), sum(step.flops for step in steps)

        return min(options, key=price)

    def at_one_size(group: tuple[Cell, ...]) -> list[Step]:
        single = {cell: _cholesky((cell,), shape) for cell in group}
        options = [list(single.values()), by_spectrum(list(group))]
        banded = tuple(cell for cell in group if cell.shift > 0 and ("band", cell) not in declined)
        if banded and system.semidefinite and not (shape.gain or shape.leverage):
            others = [single[cell] for cell in sorted(set(group) - set(banded))]
            options.append([*others, _band(banded, shape)])
        return cheapest(*options)

    def with_prefixes(groups: list[tuple[Cell, ...]]) -> list[Step]:
        served = {cell for group in groups for cell in group}
        sizes = _grouped((cell for cell in rest if cell not in served), lambda cell: cell.n)
        prefixes = [_cholesky(group, shape) for group in groups]
        return prefixes + [step for group in sizes for step in at_one_size(group)]

    shared = [group for group in _grouped(rest, lambda cell: cell.shift) if len(group) > 1]
    options = [with_prefixes(shared)]
    if len(shared) * _CHOLESKY > _BAND:  # only then can a path at each size be cheaper
        options.append(with_prefixes([group for group in shared if group[0].shift == 0]))
    return by_spectrum(spectral) + cheapest(*options)


def matrix_flops(n: int, shape: Shape, features: Features | None = None) -> float:
    """To evaluate the lower half of K, and k(X, X_test)."""
    entry = 2.5 * shape.d + _ELEMENTWISE
    if features is not None:  # each panel maps its rows again
        entry = 2.5 * features.count + 2 * features.row_flops / min(n, panel_width(n))
    return (n * n / 2 + n * shape.n_test) * entry


def evaluation_bytes(n: int, shape: Shape, features: Features | None) -> float:
    """For the copies of a block's rows, or their features, that evaluating a kernel makes."""
    width, held = (shape.d, 0) if features is None else (features.count, features.held)
    return 8 * (held + 3 * width * min(n + shape.n_test, 4000))


def kept_bytes(n: int, shape: Shape) -> float:
    """To keep both for the next step."""
    return _triangle_bytes(n) + 8 * n * shape.n_test


def _grouped(cells: Iterable[Cell], key: Callable[[Cell], Hashable]) -> list[tuple[Cell, ...]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return [tuple(group) for group in groups.values()]


def _triangle_bytes(n: int) -> float:
    return 4 * n * (n + min(n, panel_width(n)))


def _prediction_flops(n: int, fits: int, shape: Shape) -> float:
    return 2 * n * (n + shape.n_test) * (fits * shape.columns + 16)


def _prediction_bytes(n: int, fits: int, shape: Shape) -> float:
    streamed = n * min(shape.n_test, stream_rows(n)) * (2 + shape.gain)
    return 8 * (streamed + fits * shape.columns * (2 * n + shape.n_test))


def _cholesky(cells: tuple[Cell, ...], shape: Shape) -> Step:
    sizes, n = [cell.n for cell in cells], cells[-1].n
    inverted = shape.leverage or (shape.gain and inverse_pays(sizes, shape.n_test))
    flops = _CALL + _CHOLESKY * n**3 * (1 + inverted) + _prediction_flops(n, len(cells), shape)
    if shape.gain:
        flops += 1.3 * shape.n_test * (n**2 + (n**2 if inverted else sum(p**2 for p in sizes)))
    need = _triangle_bytes(n) + _prediction_bytes(n, len(cells), shape)
    return Step("cholesky", cells, flops, need)


def _band(cells: tuple[Cell, ...], shape: Shape) -> Step:
    n = cells[0].n
    flops = 2 * _CALL + _BAND * n**3 + (25 * len(cells) + 150) * n * BAND_WIDTH**2
    need = 3 * _triangle_bytes(n) + 16 * SHIFTS_AT_ONCE * n * BAND_WIDTH
    flops += _prediction_flops(n, len(cells), shape)
    return Step("band", cells, flops, need + _prediction_bytes(n, len(cells), shape))


def _eigen(cells: tuple[Cell, ...], shape: Shape) -> Step:
    n = cells[0].n
    flops = _CALL * (1 + len(cells) / 4) + (_EIGH * n + 8000) * n**2
    flops += _prediction_flops(n, len(cells), shape) + shape.gain * 2 * n**2 * shape.n_test
    return Step("eigen", cells, flops, 32 * n**2 + _prediction_bytes(n, len(cells), shape))


def _features(features: Features, cells: tuple[Cell, ...], shape: Shape) -> Step:
    n, count = cells[-1].n, features.count
    columns = count + shape.columns
    flops = n * (features.row_flops + (_QR * columns + 400) * columns) * (1 + shape.leverage)
    groups = _grouped(cells, lambda cell: cell.n)
    for group in groups:
        rank = min(group[0].n, count)
        flops += (
            _CALL
            + ((_SVD if group[0].shift <= 0 or shape.leverage else _EIGH) * rank + 6 * count)
            * rank**2
        )
        flops += shape.n_test * (features.row_flops + shape.gain * 2 * count * rank)
    need = 8 * columns * (min(n, qr_rows(columns)) + 10 * min(n, count))
    return Step(
        "features", cells, flops, need + _prediction_bytes(count, max(map(len, groups)), shape)
    )
