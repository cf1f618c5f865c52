"""What the solvers are given, and what they give back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from krbench._base.notes import Note
from krbench._solvers.filters import Filter
from krbench._solvers.labels import CentredLabels, Labels

KernelFunction = Callable[[Tensor, Tensor], Tensor]


class Cell(NamedTuple):
    """The system (K + shift·I) a = y on the first n rows."""

    n: int
    shift: float


Cells = tuple[Cell, ...]  # sorted


def grouped(cells: Iterable[Cell], by: str) -> list[Cells]:
    """The cells that share each `n`, or each `shift`."""
    return [tuple(group) for _, group in groupby(sorted(cells, key=attrgetter(by)), attrgetter(by))]


class Features(ABC):
    """An explicit map Φ with K = Z diag(signs) Zᵀ, where Z = mix(Φ(X))."""

    count: int  # columns of Φ
    row_flops: float  # rough cost of Φ on one row
    held: int = 0  # numbers that the map itself takes
    rows: int = 0  # the first training rows that it is built on
    # c, where the first d columns of Z give c·⟨x, x′⟩, and any others are even functions of x.
    input_weight: float | None = None
    signs: Tensor | None = None  # None where all are +1
    truncated: bool = False  # whether the rank rule dropped anything in making the map
    whitened = False  # whether `mix` magnifies rounding, so that Z has no more digits than K

    @abstractmethod
    def __call__(self, x: Tensor) -> Tensor:
        """Φ(x), a row for each row."""

    def mix(self, phi: Tensor) -> Tensor:
        """A linear map on the columns. Solvers apply it to a small factor, not to every row."""
        return phi

    def mixed(self, x: Tensor) -> Tensor:
        """Z for these rows."""
        return self.mix(self(x))

    def signed(self, z: Tensor) -> Tensor:
        return z if self.signs is None else z * self.signs

    def kernel(self, x1: Tensor, x2: Tensor) -> Tensor:
        return self.mixed(x1) @ self.signed(self.mixed(x2)).T


@dataclass(frozen=True)
class System:
    """The matrix that an estimator solves with."""

    kernel: KernelFunction
    semidefinite: bool
    features: Features | None = None
    # Joins the shift in the fit, and is left out of every prediction.
    implicit_ridge: float = 0.0
    filter: Filter | None = None  # in place of (K + shift·I)⁻¹, at positive shifts
    indefinite: bool = False  # seen to be, where `not semidefinite` only means unknown


@dataclass(frozen=True)
class Shape:
    """All that pricing needs to know, besides the cells."""

    d: int
    n_test: int
    columns: int  # of the targets
    wants: frozenset[str] = frozenset()  # the optional columns that each fit should give
    solver: str = "auto"  # or "direct", or "iterative"
    device: torch.device = field(default=torch.device("cpu"))
    group_rows: int = 1  # in the largest group
    memory: float = np.inf  # the bytes that a step may take; the planner sets it

    @property
    def loo(self) -> bool:
        return "loo_mse" in self.wants

    @property
    def gain(self) -> bool:
        return "noise_gain" in self.wants

    @property
    def leverage(self) -> bool:
        """Whether the diagonal of (K + shift·I)⁻¹, or more of it, is needed."""
        return not self.wants.isdisjoint(("loo_mse", "gcv_mse", "dof"))


@dataclass(frozen=True)
class Problem:
    x: Tensor
    targets: Tensor  # (rows, columns): y, and for a bias f beside it
    x_test: Tensor
    wants: frozenset[str] = frozenset()
    outputs: int | None = None  # the columns that are y, where not all are
    groups: Tensor | None = None  # a code for each row; `loo_mse` leaves out whole groups
    solver: str = "auto"
    progress: Callable[[str], object] = field(default=lambda text: None)  # for long fits
    centred: bool = False  # whether a linear smoother takes its n labels' mean off them
    # The training and test inputs in the data's own form. No solver reads them.
    frame: Any = None
    frame_test: Any = None

    @cached_property
    def shape(self) -> Shape:
        sizes = self.x.shape[1], len(self.x_test), self.targets.shape[1]
        group = 1 if self.groups is None else int(self.groups.unique(return_counts=True)[1].max())
        return Shape(*sizes, self.wants, self.solver, self.x.device, group)

    @cached_property
    def labels(self) -> Labels:
        """The targets as a linear smoother solves for them."""
        if not self.centred:
            return Labels(self.targets)
        return CentredLabels(self.targets, self.groups, self.shape.gain or self.shape.leverage)

    def total(self, by_column: Tensor | NDArray[np.float64]) -> float:
        """Squared errors, summed over the outputs."""
        return float(by_column[: self.outputs or self.targets.shape[1]].sum())


@dataclass(frozen=True)
class Fit:
    """One cell's result."""

    cell: Cell
    predictions: NDArray[np.float64]  # (n_test, columns)
    columns: Mapping[str, Any] = field(default_factory=dict)  # whatever else this fit knows
    status: str = "ok"
    predictor: Callable[[Tensor], Tensor] | None = None  # if the problem wants "predictor"
    notes: tuple[Note, ...] = ()  # what the user should know of it
    deviations: NDArray[np.float64] | None = None  # if the problem wants "deviation"


@dataclass(frozen=True)
class Cost:
    """Of one trial's fits, or of an extra."""

    flops: float  # operations at the speed of a matrix product
    bytes: float  # at the peak
    plan: tuple[str, ...] = ()  # lines for `dry_run`
    remedy: str = ""  # what would need less memory
