"""Choose among the routes' offers: the cheapest steps that fit in memory."""

from collections.abc import Collection
from functools import cache

from krbench._solvers.panels import panel_width
from krbench._solvers.problem import Cell, Cells, Features, Shape, System, grouped
from krbench._solvers.route import Route, Step
from krbench._solvers.routes import ROUTES

Declined = Collection[tuple[Route, Cell]]  # what each route could not vouch for
_ELEMENTWISE = 350  # operations for a kernel's own function, on one entry


def plan(
    system: System, cells: Collection[Cell], shape: Shape, memory: float, declined: Declined = ()
) -> list[Step]:
    def price(steps: list[Step]) -> tuple[float, float]:
        return max(memory, *(step.bytes for step in steps)), sum(step.flops for step in steps)

    @cache
    def cover(cells: Cells, routes: tuple[Route, ...]) -> list[Step]:
        if not cells:
            return []
        route, options = routes[0], []
        if route.one_size and cells[0].n < cells[-1].n:
            return [step for group in grouped(cells, "n") for step in cover(group, routes)]
        asked = tuple(cell for cell in cells if (route, cell) not in declined)
        for steps in (asked and route.offers(system, asked, shape)) or [[]]:
            served = {cell for step in steps for cell in step.cells}
            options.append(steps + cover(tuple(c for c in cells if c not in served), routes[1:]))
        return min(options, key=price)

    # Through explicit features, K is singular past their number, and squares their conditioning.
    unsafe = {cell.n for route, cell in declined if route.tests_rank}
    if system.features is not None:
        unsafe |= {n for n, shift in cells if n > system.features.count or shift <= 0}
    careful = tuple(route for route in ROUTES if route.any_rank)
    steps = cover(tuple(sorted(cell for cell in cells if cell.n in unsafe)), careful)
    return steps + cover(tuple(sorted(cell for cell in cells if cell.n not in unsafe)), ROUTES)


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
