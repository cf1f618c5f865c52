"""Choose among the routes' offers: the cheapest steps that fit in memory."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import cache

from krbench._solvers.panels import panel_width
from krbench._solvers.problem import Cell, Cells, Features, Shape, System, grouped
from krbench._solvers.route import Route, Step
from krbench._solvers.routes import ROUTES

Declined = Collection[tuple[Route, Cell]]  # what each route could not vouch for
_ELEMENTWISE = 350  # operations for a kernel's own function, on one entry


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
