"""Carry out a plan. What a fast route cannot vouch for is planned again."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from krbench._base.device import free_bytes
from krbench._base.errors import KrbenchError, NoRoom
from krbench._base.memory import gigabytes
from krbench._solvers.matrices import Matrices
from krbench._solvers.plan import Declined, evaluation_bytes, matrix_flops, plan, refusals, unserved
from krbench._solvers.problem import Cell, Fit, Problem, Shape, System
from krbench._solvers.route import Route, Step, triangle_bytes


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
        raise KrbenchError(f"n={left[0].n}: {_singular(declined)}{reason}")
    sizes = [step.n for step in steps if step.route.holds_gram]
    largest = max(sizes, default=0)
    need = scratch + max(step.bytes for step in steps)
    kept = triangle_bytes(largest) + 8 * largest * shape.n_test
    keep = len(sizes) > 1 and need + kept <= memory / 2
    evaluated = [largest] if keep else sizes
    evaluation = sum(matrix_flops(n, shape, system.features) for n in evaluated)
    flops = evaluation + sum(step.flops for step in steps)
    return Schedule(steps, largest, keep, flops, need + keep * kept)


def shifted(system: System, cells: Collection[Cell]) -> dict[Cell, list[Cell]]:
    """Each distinct linear system, with the cells that ask for it."""
    askers = defaultdict(list)
    for cell in dict.fromkeys(cells):
        askers[Cell(cell.n, cell.shift + system.implicit_ridge)].append(cell)
    return dict(askers)


def solve(system: System, problem: Problem, cells: Collection[Cell]) -> Iterator[Fit]:
    """A fit for each distinct cell, in no promised order."""
    pending = shifted(system, cells)
    declined: set[tuple[Route, Cell]] = set()
    while pending:
        memory = free_bytes(problem.x.device)
        planned = schedule(system, pending, problem.shape, memory, declined)
        _check_memory(planned, memory, declined)
        matrices = Matrices(system, problem, planned.largest, planned.keep)
        for step in planned.steps:
            for fit in step.route.fits(step, problem, matrices):
                for cell in pending.pop(fit.cell):
                    yield replace(fit, cell=cell, columns={"route": step.route.name, **fit.columns})
            if left := {(step.route, cell) for cell in step.cells if cell in pending}:
                declined |= left
                break
        del matrices


def _check_memory(planned: Schedule, memory: float, declined: Declined) -> None:
    """The run was checked before it began, but a singular matrix shows itself only later."""
    if planned.bytes <= memory:
        return
    n = max(planned.steps, key=lambda step: step.bytes).n
    cause = f"{start}its eigendecomposition" if (start := _singular(declined)) else "the solve"
    raise NoRoom(
        f"n={n}: {cause} needs {gigabytes(planned.bytes)} of memory, but {gigabytes(memory)} is "
        "free. Use a smaller n, a larger ridge or estimator=nystrom."
    )


def _singular(declined: Declined) -> str:
    """The start of a message, if that is why the plan changed."""
    if not (doubtful := [cell.n for route, cell in declined if route.tests_rank]):
        return ""
    return (
        f"from n = {min(doubtful):,} the matrix is singular, nearly so or indefinite (are there "
        "duplicate rows?), and "
    )
