"""The contract that every route meets: offer priced steps, then fit their cells or decline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from krbench._solvers.matrices import Matrices, stream_rows
from krbench._solvers.panels import panel_width
from krbench._solvers.problem import Cells, Fit, Problem, Shape, System

# Prices are in operations at the speed of a matrix product; see `benchmarks/planner.py`.
CALL = 4e7  # the interpreter's share of any factorisation
CHOLESKY, BAND, EIGH, SVD, QR = 0.4, 1.9, 10, 22, 3  # for each cubed row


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

    @abstractmethod
    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        """Ways to serve some of the cells. The planner takes one; `[]` among them lets it pass."""

    @abstractmethod
    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        """Carry out one step. A cell that gets no fit is declined, and is planned again."""


def triangle_bytes(n: int) -> float:
    return 4 * n * (n + min(n, panel_width(n)))


def prediction_flops(n: int, fits: int, shape: Shape) -> float:
    return 2 * n * (n + shape.n_test) * (fits * shape.columns + 16)


def prediction_bytes(n: int, fits: int, shape: Shape) -> float:
    streamed = n * min(shape.n_test, stream_rows(n)) * (2 + shape.gain)
    return 8 * (streamed + fits * shape.columns * (2 * n + shape.n_test))
