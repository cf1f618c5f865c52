"""Carry out a plan. What a fast route cannot vouch for is planned again."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import torch

from krbench._base.device import free_bytes
from krbench._base.errors import NoRoom
from krbench._base.memory import gigabytes
from krbench._solvers.labels import CentredLabels, Labels
from krbench._solvers.matrices import Matrices
from krbench._solvers.plan import Declined, Schedule, schedule, singular_cause
from krbench._solvers.problem import Cell, Fit, Problem, System
from krbench._solvers.route import Route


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
                fit = with_mean(fit, problem.labels)
                if "gcv_mse" in fit.columns and _judged_by_copies(fit, problem):
                    fit = replace(fit, columns={**fit.columns, "gcv_mse": math.nan})
                for cell in pending.pop(fit.cell):
                    yield replace(fit, cell=cell, columns={"route": step.route.name, **fit.columns})
            if left := {(step.route, cell) for cell in step.cells if cell in pending}:
                declined |= left
                break
        del matrices


def with_mean(fit: Fit, labels: Labels) -> Fit:
    """From the fit to centred labels, the fit to the labels as given."""
    if not isinstance(labels, CentredLabels):
        return fit
    n, columns, mean = fit.cell.n, dict(fit.columns), labels.mean(fit.cell.n)
    if "noise_gain" in columns:  # the smoother is S(I − 11ᵀ/n) + 11ᵀ/n
        columns["noise_gain"] += (1 - float((fit.predictions[:, -1] ** 2).mean())) / n
    if n == 1 and "gcv_mse" in columns:  # the mean alone fits one label
        columns["gcv_mse"] = math.nan
    predictions = fit.predictions[:, : len(mean)] + mean.cpu().numpy()
    return replace(fit, predictions=predictions, columns=columns)


def _judged_by_copies(fit: Fit, problem: Problem) -> bool:
    """Whether counting copies as rows of their own more than halves GCV."""
    if problem.groups is None:
        return False
    n, dof = fit.cell.n, fit.columns["dof"]
    distinct = len(torch.column_stack([problem.groups[:n], problem.x[:n]]).unique(dim=0))
    return distinct < n and 1 - dof / n > math.sqrt(2) * (1 - dof / distinct)


def _check_memory(planned: Schedule, memory: float, declined: Declined) -> None:
    """The run was checked before it began, but a singular matrix shows itself only later."""
    if planned.bytes <= memory:
        return
    n = max(planned.steps, key=lambda step: step.bytes).n
    cause = f"{start}its eigendecomposition" if (start := singular_cause(declined)) else "the solve"
    raise NoRoom(
        f"n={n}: {cause} needs {gigabytes(planned.bytes)} of memory, but {gigabytes(memory)} is "
        "free. Use a smaller n, a larger ridge or estimator=nystrom."
    )
