"""Preconditioned conjugate gradients, for sizes whose K does not fit in memory.

Each step evaluates the lower half of K again, block by block. Sizes, shifts and outputs are rows
of one matrix of vectors, so they share those blocks.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.linalg import vecdot

from krbench._base.notes import Note
from krbench._solvers import rank, route
from krbench._solvers.matrices import (
    BLOCK_SIDE,
    Matrices,
    cross_product,
    gram_product,
    padded_targets,
)
from krbench._solvers.preconditioner import (
    INDEFINITE,
    LowRank,
    Preconditioner,
    family,
    preconditioner_bytes,
)
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System
from krbench._solvers.route import Route, Step

TOLERANCE, MOST_STEPS = 1e-8, 1000
_MOST_CENTRES, _LEAST_CENTRES = 3000, 50
_VECTORS_AT_ONCE, _FAMILIES_AT_ONCE = 128, 16

_GAVE_UP = Note(
    f"The iterative solver gave up on some fits before their residual fell to {TOLERANCE:.0e}. "
    "Their status is unconverged, and their numbers are not those of the exact fit. Use a larger "
    "ridge, or a size that solver=direct has room for.",
    warning=True,
)


@dataclass(frozen=True)
class _Step(Step):
    centres: int


class Iterative(Route):
    name = "iterative"
    any_rank = True  # of K: the shift gives the system full rank
    holds_gram = direct = False

    def refusal(self, system: System, cell: Cell, shape: Shape) -> str:
        obstacles = {
            INDEFINITE: system.indefinite,
            "needs λ above 0: use estimator=krr with a positive ridge": cell.shift <= 0,
            "fits only ridge regression: use estimator=krr": system.filter is not None,
            "cannot give the exact variance over the noise: use decomposition=resample or none, "
            "and no noise_gain among the extras": shape.gain,
            "cannot give leave-one-out errors: leave out the extras loo_mse, gcv_mse and dof": (
                shape.leverage
            ),
        }
        if not (met := [reason for reason, applies in obstacles.items() if applies]):
            return ""
        instead = " Or use solver=direct." * (shape.solver == "iterative")
        return f"solver=iterative {'. It also '.join(met)}.{instead}"

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        if not (cells := tuple(cell for cell in cells if not self.refusal(system, cell, shape))):
            return []
        centres = min(max(cells[-1].n // 6, _LEAST_CENTRES), _MOST_CENTRES, cells[-1].n)
        # Fewer centres take more steps, and less memory.
        while (step := self._step(system, cells, shape, centres)).bytes > 0.8 * shape.memory:
            if (centres := centres * 2 // 3) < _LEAST_CENTRES:
                break
        return [[step]]

    def summary(self, steps: list[Step]) -> str:
        cells = [cell for step in steps for cell in step.cells]
        return (
            f"{len(cells):,} fits, up to n = {max(cells).n:,}, priced at {_likely_steps(cells):,} "
            f"steps; that is a guess, and it gives up after {MOST_STEPS:,}"
        )

    def _step(self, system: System, cells: Cells, shape: Shape, centres: int) -> Step:
        entry = route.matrix_flops(cells[-1].n, shape, system.features)
        entry /= cells[-1].n * (cells[-1].n / 2 + shape.n_test)
        flops, need = cells[-1].n * centres * (entry + 1.3 * centres), 0.0
        for batch in _batches(cells, shape):
            n, vectors = batch[-1].n, len(batch) * shape.columns
            families = set(map(family, batch))
            steps = _likely_steps(batch)
            flops += steps * (route.CALL + n * n / 2 * (entry + 5 * vectors) + 60 * n * centres)
            flops += 1.3 * n * centres**2 * len({level for level, _ in families})
            flops += n * shape.n_test * (entry + 2 * vectors)
            own = 8 * vectors * (12 * n + shape.n_test) + preconditioner_bytes(
                centres, len(families)
            )
            need = max(need, own)
        need += 8 * cells[-1].n * (centres + 200) + 40 * min(cells[-1].n, BLOCK_SIDE) ** 2
        return _Step(self, cells, flops, need, centres)

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        assert isinstance(step, _Step)
        problem.progress(f"n={step.n:,}: building the preconditioner")
        least_shift = min(cell.shift for cell in step.cells)
        low_rank = LowRank(matrices.system.kernel, problem.x[: step.n], step.centres, least_shift)
        for batch in _batches(step.cells, problem.shape):
            yield from _fits(matrices.system, low_rank, batch, problem)


def _likely_steps(cells: Iterable[Cell]) -> int:
    """A guess, from kernels whose diagonal is 1. The steps are known only afterwards."""
    return round(min(15 + 12 / math.sqrt(min(cell.shift for cell in cells)), MOST_STEPS))


def _batches(cells: Cells, shape: Shape) -> Iterator[list[Cell]]:
    """Cells that share their passes over K. The largest go together, as their passes cost most."""
    batch: list[Cell] = []
    families = set()
    for cell in reversed(cells):
        families.add(family(cell))
        if len(families) > _FAMILIES_AT_ONCE or len(batch) * shape.columns >= _VECTORS_AT_ONCE:
            yield batch[::-1]
            batch, families = [], {family(cell)}
        batch.append(cell)
    yield batch[::-1]


def _fits(system: System, low_rank: LowRank, cells: list[Cell], problem: Problem) -> Iterator[Fit]:
    columns, x = problem.shape.columns, problem.x[: cells[-1].n]
    targets, inside = padded_targets(problem, [cell.n for cell in cells])
    shifts = targets.new_tensor([cell.shift for cell in cells]).repeat_interleave(columns)[:, None]
    heights = inside.sum(1)

    def multiply(vectors: Tensor, live: Tensor) -> Tensor:
        """By K + shift·I. Only the live rows are right."""
        n, images = int(heights[live].max()), vectors * shifts
        images[live, :n] += gram_product(system.kernel, x[:n], vectors[live, :n])
        return images.mul_(inside)

    def report(step: int, residual: float) -> None:
        problem.progress(f"n={len(x):,}: step {step}, residual {residual:.0e} of {TOLERANCE:.0e}")

    precondition = Preconditioner(low_rank, cells, columns)
    weights, left, residuals = _conjugate_gradients(multiply, precondition, targets, report)
    predictions = cross_product(system.kernel, x, problem.x_test, weights).cpu().numpy()
    squared_errors = left.addcmul_(weights, shifts).square_().sum(1).cpu().numpy()  # of y − Ka
    for index, cell in enumerate(cells):
        own = slice(index * columns, (index + 1) * columns)
        residual, trace = residuals[own].max().item(), low_rank.diagonal[: cell.n].sum().item()
        known = {
            "train_mse": problem.total(squared_errors[own]) / cell.n,
            "residual": residual,
            "imprecise": cell.shift <= rank.least_margin(rank.EPS * trace),
        }
        fit = route.ridge_fit(system, problem, cell, weights[own].T, predictions[own].T, **known)
        status, notes = ("ok", ()) if residual <= TOLERANCE else ("unconverged", (_GAVE_UP,))
        yield replace(fit, status=status, notes=notes)


def _conjugate_gradients(
    multiply: Callable[[Tensor, Tensor], Tensor],
    precondition: Callable[[Tensor], Tensor],
    targets: Tensor,
    report: Callable[[int, float], None],
) -> tuple[Tensor, Tensor, Tensor]:
    """The solution for each row, what it leaves of the targets, and that as a share of them."""
    weights, left, sizes = torch.zeros_like(targets), targets.clone(), targets.norm(dim=1)
    live, steps = sizes > 0, 0
    residuals, sizes = live.to(targets.dtype), sizes.where(live, 1)
    while live.any() and steps < MOST_STEPS:
        started, direction, energy = live, torch.zeros_like(left), torch.ones_like(sizes)
        while live.any() and steps < MOST_STEPS:
            guess = precondition(left)
            previous, energy = energy, vecdot(left, guess)
            direction = guess.addcmul_(direction, (energy / previous).where(live, 0)[:, None])
            image = multiply(direction, live)
            curvature = vecdot(direction, image)
            live = live & (curvature > 0) & (energy > 0)
            length = (energy / curvature).where(live, 0)[:, None]
            weights.addcmul_(direction, length)
            left.addcmul_(image, length, value=-1)
            estimates, steps = left.norm(dim=1) / sizes, steps + 1
            report(steps, estimates.max().item())
            live &= estimates > TOLERANCE
        # The running residual drifts from the true one. Start again from that, while it helps.
        left[started] = (targets - multiply(weights, started))[started]
        before, residuals = residuals, left.norm(dim=1) / sizes
        live = (residuals > TOLERANCE) & (residuals < before / 2)
    return weights, left, residuals
