"""What `tuned` and `ard` share in a run: the units of their candidates, and the rows of a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._solvers.matrices import diagonal_of
from krbench._solvers.problem import Cell, Fit, Problem, Shape
from krbench._solvers.route import CHOLESKY, matrix_flops
from krbench.estimators._gp.process import Process
from krbench.estimators._training import Context
from krbench.kernels._distances import median_distance
from krbench.kernels._stationary import MEDIAN_ROWS


@dataclass(frozen=True)
class Choice:
    """What tuning chose at one size."""

    process: Process
    columns: Mapping[str, Any]
    notes: tuple[Note, ...] = ()


def chosen_fits(problem: Problem, choices: Mapping[Cell, Choice]) -> Iterator[Fit]:
    """The sizes that chose one kernel share its values on the test rows."""
    by_kernel = defaultdict(list)
    for cell in sorted(choices):
        by_kernel[choices[cell].process.kernel, choices[cell].process.inputs].append(cell)
    for cells in by_kernel.values():
        processes = [choices[cell].process for cell in cells]
        weights = pad_sequence([each.weights for each in processes]).flatten(1)
        intercepts = torch.cat([each.intercept for each in processes])
        together = replace(processes[-1], weights=weights, intercept=intercepts)(problem.x_test)
        for cell, predictions in zip(cells, together.chunk(len(cells), 1), strict=True):
            process, deviations = choices[cell].process, None
            if "deviation" in problem.wants and cell.n > 1:  # one label shows no scatter
                # From a copy, so that no factor is kept.
                deviations = replace(process).deviation(problem.x_test).cpu().numpy()
            train_mse = process.residuals().square().sum().item() / cell.n
            known = {"lam": process.shift / cell.n, "rank": cell.n, "train_mse": train_mse}
            yield Fit(
                cell,
                predictions.cpu().numpy(),
                {**known, **choices[cell].columns},
                notes=choices[cell].notes,
                predictor=process if "predictor" in problem.wants else None,
                deviations=deviations,
            )


def deviation_flops(n: int, shape: Shape) -> float:
    """Each size factors its own choice again."""
    each = CHOLESKY * n**3 + n**2 * shape.n_test + matrix_flops(n, shape)
    return each * ("deviation" in shape.wants)


def reference_bytes(context: Context) -> float:
    """For the rows that give the two units below."""
    return 8 * 3 * MEDIAN_ROWS * context.source.d


def median(x: Array, norm: int = 2) -> float:
    """The unit of lengthscales, from the reference rows: it reads no label, and is one at any n."""
    return median_distance(x, norm) or median_distance(x, norm, distinct=True) or 1.0


def mean_diagonal(context: Context) -> float:
    """The unit of shifts, from the same rows."""
    x = context.kernel.tensor(context.source.reference(MEDIAN_ROWS))
    return float(f"{diagonal_of(context.kernel, x).abs().mean():.12g}") or 1.0
