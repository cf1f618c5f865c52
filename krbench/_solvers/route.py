"""The contract that every route meets: offer priced steps, then fit their cells or decline."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from krbench._base.rows import Array
from krbench._solvers.matrices import Matrices, evaluate, stream_rows
from krbench._solvers.panels import panel_width
from krbench._solvers.problem import (
    Cell,
    Cells,
    Features,
    Fit,
    Problem,
    Shape,
    System,
)

# Prices are in operations at the speed of a matrix product; see `benchmarks/planner.py`.
CALL = 4e7  # the interpreter's share of any factorisation
CHOLESKY, BAND, EIGH, SVD, QR = 0.4, 2.5, 10, 22, 3  # for each cubed row
_ELEMENTWISE = 350  # operations for a kernel's own function, on one entry


@dataclass(frozen=True)
class Step:
    """One factorisation, and the cells that it serves."""

    route: "Route"
    cells: Cells
    flops: float  # without the kernel matrices that `Matrices` gives, which steps may share
    bytes: float

    @property
    def n(self) -> int:
        return self.cells[-1].n


class Route(ABC):
    name: str  # for the `route` column
    one_size = False  # it is asked about one size at a time
    any_rank = False  # it serves singular and indefinite matrices too
    tests_rank = False  # what it declines needs a route for any rank
    holds_gram = True  # it takes K from `Matrices`
    direct = (
        True  # if not, `solver=auto` asks it only about sizes that no direct route has room for
    )

    @abstractmethod
    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        """Ways to serve some of the cells. The planner takes one; `[]` among them lets it pass."""

    @abstractmethod
    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        """Carry out one step. A cell that gets no fit is declined, and is planned again."""

    def refusal(self, system: System, cell: Cell, shape: Shape) -> str:
        """Why it offers nothing for a cell, and what would work. Shown if no route serves it."""
        return ""

    def summary(self, steps: list[Step]) -> str:
        """Its steps, for `dry_run`."""
        fits, n = sum(len(step.cells) for step in steps), max(step.n for step in steps)
        return f"{fits:,} fits from {len(steps):,} factors, up to n = {n:,}"


@dataclass(frozen=True)
class Predictor:
    """evaluate(·) @ weights + mean, in blocks of rows."""

    evaluate: Callable[[Tensor], Tensor]
    weights: Tensor
    mean: Tensor

    def __call__(self, new: Tensor) -> Tensor:
        parts = new.split(stream_rows(len(self.weights)))
        return torch.cat([self.evaluate(part) @ self.weights for part in parts]) + self.mean


def predictor(
    evaluate: Callable[[Tensor], Tensor], weights: Tensor, problem: Problem, n: int
) -> Predictor | None:
    """Of the fit to n rows, if the problem wants it."""
    if "predictor" not in problem.wants:
        return None
    return Predictor(evaluate, weights[:, : problem.shape.columns].clone(), problem.labels.mean(n))


def ridge_fit(
    system: System, problem: Problem, cell: Cell, weights: Tensor, predictions: Array, **known: Any
) -> Fit:
    """Of a system with full rank, whose training residuals are the weights times the shift."""
    own = weights[: cell.n]
    train_mse = problem.total((cell.shift * own).square_().sum(0).cpu().numpy()) / cell.n
    known = {"rank": cell.n, "train_mse": train_mse, "imprecise": False, **known}
    predict = predictor(
        partial(evaluate, system.kernel, x2=problem.x[: cell.n]), own, problem, cell.n
    )
    return Fit(cell, predictions, known, predictor=predict)


def matrix_flops(n: int, shape: Shape, features: Features | None = None) -> float:
    """To evaluate the lower half of K, and k(X, X_test)."""
    entry = 2.5 * shape.d + _ELEMENTWISE
    if features is not None:  # each panel maps its rows again
        entry = 2.5 * features.count + 2 * features.row_flops / min(n, panel_width(n))
    return (n * n / 2 + n * shape.n_test) * entry


def triangle_bytes(n: int) -> float:
    return 4 * n * (n + min(n, panel_width(n)))


def leave_out_bytes(n: int, sizes: int, shape: Shape) -> float:
    """For `left_out_mse`."""
    panel = min(n, panel_width(n))
    return 8 * (n * (2 * panel + 4 * min(n, shape.group_rows)) + 4 * panel * sizes * shape.columns)


def prediction_flops(n: int, fits: int, shape: Shape) -> float:
    return 2 * n * (n + shape.n_test) * (fits * shape.columns + 16)


def prediction_bytes(n: int, fits: int, shape: Shape) -> float:
    streamed = n * min(shape.n_test, stream_rows(n)) * (2 + shape.gain)
    return 8 * (streamed + fits * shape.columns * (2 * n + shape.n_test))
