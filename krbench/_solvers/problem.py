"""What the solvers are given, and what they give back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

KernelFunction = Callable[[Tensor, Tensor], Tensor]


class Cell(NamedTuple):
    """The system (K + shift·I) a = y on the first n rows."""

    n: int
    shift: float


class Features(ABC):
    """An explicit map Φ with K = Z diag(signs) Zᵀ, where Z = mix(Φ(X))."""

    count: int  # columns of Φ
    row_flops: float  # rough cost of Φ on one row
    held: int = 0  # numbers that the map itself takes

    @abstractmethod
    def __call__(self, x: Tensor) -> Tensor:
        """Φ(x), a row for each row."""

    def mix(self, phi: Tensor) -> Tensor:
        """A linear map on the columns. Solvers apply it to a small factor, not to every row."""
        return phi

    @property
    def signs(self) -> Tensor | None:
        """None where all are +1."""
        return None

    @property
    def truncated(self) -> bool:
        """Whether the rank rule dropped anything in making the map."""
        return False

    def signed(self, z: Tensor) -> Tensor:
        return z if self.signs is None else z * self.signs

    def kernel(self, x1: Tensor, x2: Tensor) -> Tensor:
        return self.mix(self(x1)) @ self.signed(self.mix(self(x2))).T


@dataclass(frozen=True)
class System:
    """The matrix that an estimator solves with."""

    kernel: KernelFunction
    semidefinite: bool
    features: Features | None = None
    # Joins the shift in the fit, and is left out of every prediction.
    implicit_ridge: float = 0.0


@dataclass(frozen=True)
class Shape:
    """All that the planner needs to know, besides the cells."""

    d: int
    n_test: int
    columns: int  # of the targets
    gain: bool  # whether to compute the noise gain
    leverage: bool  # whether to compute leave-one-out, GCV and dof


@dataclass(frozen=True)
class Problem:
    x: Tensor
    targets: Tensor  # (rows, columns)
    x_test: Tensor
    gain: bool = False
    leverage: bool = False

    @property
    def shape(self) -> Shape:
        columns = self.targets.shape[1]
        return Shape(self.x.shape[1], len(self.x_test), columns, self.gain, self.leverage)


@dataclass(frozen=True)
class Fit:
    """One cell's result. Each mean squared error has an entry for each column of the targets."""

    cell: Cell
    route: str
    predictions: NDArray[np.float64]  # (n_test, columns)
    train_mse: NDArray[np.float64]
    rank: int
    status: str = "ok"
    noise_gain: float | None = None
    loo_mse: NDArray[np.float64] | None = None
    gcv_mse: NDArray[np.float64] | None = None
    dof: float | None = None
