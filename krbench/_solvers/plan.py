"""Choose among the routes' offers: the cheapest steps that fit in memory."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache

from krbench._base.errors import KrbenchError
from krbench._solvers.problem import Cell, Cells, Features, Shape, System, grouped
from krbench._solvers.route import Route, Step, matrix_flops, triangle_bytes
from krbench._solvers.routes import ROUTES

Declined = Collection[tuple[Route, Cell]]  # what each route could not vouch for


@dataclass(frozen=True)
class Schedule:
    steps: list[Step]
    largest: int  # the most rows in any kernel matrix
    keep: bool  # whether the steps share their kernel matrices
    flops: float
    bytes: float


def schedule(
    system: System, cells: Collection[Cell], shape: Shape, memory: float, declined: Declined = ()
) -> Schedule:
    """The steps for these cells, whose shifts already hold the implicit ridge."""
    scratch = evaluation_bytes(max(cells).n, shape, system.features)
    steps = plan(system, cells, replace(shape, memory=memory - scratch), declined)
    if left := unserved(sorted(cells), steps):
        reason = refusals(system, left[0], shape, direct=shape.solver != "iterative")
        reason = reason or f"solver={shape.solver} has no route for it. Use solver=auto."
        raise KrbenchError(f"n={left[0].n}: {singular_cause(declined)}{reason}")
    sizes = [step.n for step in steps if step.route.holds_gram]
    largest = max(sizes, default=0)
    need = scratch + max(step.bytes for step in steps)
    kept = triangle_bytes(largest) + 8 * largest * shape.n_test
    keep = len(sizes) > 1 and need + kept <= memory / 2
    evaluated = [largest] if keep else sizes
    evaluation = sum(matrix_flops(n, shape, system.features) for n in evaluated)
    flops = evaluation + sum(step.flops for step in steps)
    return Schedule(steps, largest, keep, flops, need + keep * kept)


def singular_cause(declined: Declined) -> str:
    """The start of a message, if that is why the plan changed."""
    if not (doubtful := [cell.n for route, cell in declined if route.tests_rank]):
        return ""
    return (
        f"from n = {min(doubtful):,} the matrix is singular, nearly so or indefinite (are there "
        "duplicate rows?), and "
    )


def plan(
    system: System, cells: Collection[Cell], shape: Shape, declined: Declined = ()
) -> list[Step]:
    """Steps for the cells. One that no route serves is left out."""
    direct = tuple(route for route in ROUTES if route.direct)
    indirect = tuple(route for route in ROUTES if not route.direct)

    def by(routes: tuple[Route, ...], cells: Iterable[Cell]) -> list[Step]:
        return _cheapest(system, tuple(sorted(cells)), shape, declined, routes)

    def too_large(steps: list[Step]) -> bool:
        return any(step.bytes > shape.memory for step in steps)

    steps = by(indirect if shape.solver == "iterative" else direct, cells)
    if shape.solver != "auto" or not too_large(steps):
        return steps
    sizes = sorted({cell.n for cell in cells})
    first = bisect_left(
        sizes, True, key=lambda n: too_large(by(direct, (c for c in cells if c.n <= n)))
    )
    mixed = by(indirect, (cell for cell in cells if cell.n >= sizes[first]))
    mixed += by(direct, unserved(cells, mixed))
    return steps if too_large(mixed) else mixed


def unserved(cells: Iterable[Cell], steps: list[Step]) -> Cells:
    served = {cell for step in steps for cell in step.cells}
    return tuple(cell for cell in cells if cell not in served)


def refusals(system: System, cell: Cell, shape: Shape, *, direct: bool) -> str:
    """What the direct routes, or the others, have against a cell."""
    reasons = (route.refusal(system, cell, shape) for route in ROUTES if route.direct == direct)
    return " ".join(filter(None, reasons))


def _cheapest(
    system: System, cells: Cells, shape: Shape, declined: Declined, routes: tuple[Route, ...]
) -> list[Step]:
    def price(steps: list[Step]) -> tuple[int, float, float]:
        need = max([shape.memory, *(step.bytes for step in steps)])
        return -sum(len(step.cells) for step in steps), need, sum(step.flops for step in steps)

    @cache
    def cover(cells: Cells, routes: tuple[Route, ...]) -> list[Step]:
        if not cells or not routes:
            return []
        route = routes[0]
        if route.one_size and cells[0].n < cells[-1].n:
            return [step for group in grouped(cells, "n") for step in cover(group, routes)]
        asked = tuple(cell for cell in cells if (route, cell) not in declined)
        offers = (asked and route.offers(system, asked, shape)) or [[]]
        return min((each + cover(unserved(cells, each), routes[1:]) for each in offers), key=price)

    unsafe = {cell.n for route, cell in declined if route.tests_rank}
    if system.features is not None:  # K is singular past their number, and squares their condition
        unsafe |= {n for n, shift in cells if n > system.features.count or shift <= 0}
    if system.filter is not None:
        unsafe |= {n for n, shift in cells if shift > 0}
    careful = tuple(route for route in routes if route.any_rank)
    steps = cover(tuple(cell for cell in cells if cell.n in unsafe), careful)
    return steps + cover(tuple(cell for cell in cells if cell.n not in unsafe), routes)


def evaluation_bytes(n: int, shape: Shape, features: Features | None) -> float:
    """For the copies of a block's rows, or their features, that evaluating a kernel makes."""
    width, held = (shape.d, 0) if features is None else (features.count, features.held)
    return 8 * (held + 3 * width * min(n + shape.n_test, 4000))
