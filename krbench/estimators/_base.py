"""The contract that every estimator meets. One method, `fit`, is enough."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from krbench._base.component import Component
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench.estimators._guarded import guarded_fits
from krbench.estimators._training import Context, Training
from krbench.kernels._bound import BoundKernel


class Fitted(ABC):
    """What `Estimator.fit` returns. Any object with a `predict` will do in its place."""

    # What the fit knows besides its predictions. Each entry becomes a column of the table.
    chosen: Mapping[str, Any] = {}
    _notes: Sequence[Note] = ()  # what the user should know of it

    @abstractmethod
    def predict(self, x: Any) -> Array:
        """A row of outputs for each row of x. A vector will do for one output."""

    def deviation(self, x: Any) -> Array | None:
        """The predictive standard deviation of each new label, noise included, if it is known."""
        return None


@dataclass(frozen=True, eq=False)
class Estimator(Component, ABC):
    """The settings of a model, as a frozen dataclass. Its fields become columns of the table."""

    _prefix: ClassVar[str] = "estimator."
    # Whether `train.kernel` is the experiment's. If not, the `kernel` column is "none".
    uses_kernel: ClassVar[bool] = False
    # The axes of the grid that it uses besides n, and what its rows hold for the others.
    _axes: ClassVar[tuple[str, ...]] = ()
    _off_axis: ClassVar[float | None] = None
    # What extras may ask of it. An extra that needs anything else is left empty.
    _gives: ClassVar[frozenset[str]] = frozenset({"deviation"})
    # Whether it reads the inputs themselves, which a precomputed kernel does not have.
    _needs_features: ClassVar[bool] = True

    @abstractmethod
    def fit(self, train: Training) -> Fitted:
        """A model of these rows."""

    def curve(self, train: Training, cells: Sequence[Cell]) -> Iterator[Fitted]:
        """A fit to the first `cell.n` rows for each cell in turn. Override it to share work."""
        for cell in cells:
            yield self.fit(train.first(cell.n))

    def cost(self, n: int, shape: Shape) -> Cost:
        """Of one fit to n rows, for `dry_run` and the memory check."""
        plan = ("the model's own time and memory are not known, and not counted below",)
        return Cost(0, 8 * shape.d * (2 * n + shape.n_test), plan)

    @property
    def _takes_frames(self) -> bool:
        """Whether its fits predict from rows like `train.frame`, not like `train.x`."""
        return False

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        """Each cell's predictions of the test rows, in any order."""
        return guarded_fits(self, context, problem, cells)

    def _cost(
        self, context: Context, shape: Shape, sets: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        """Of one trial, which fits the cells of each set in turn, with `memory` bytes free."""
        each = [self.cost(cell.n, shape) for cells in sets for cell in cells]
        plan = f"{self.name}: {len(each):,} fits, up to n = {sets[0][-1].n:,}"
        largest = max(each, key=lambda cost: cost.bytes)
        flops = sum(cost.flops for cost in each)
        return Cost(flops, largest.bytes, (plan, *largest.plan), largest.remedy)

    def _resolve(self, kernel: BoundKernel) -> Self:
        """Replace `auto` with its value, and refuse a kernel that does not suit."""
        return self

    def _for_table(self, encoder: Any) -> Self:
        """Told how the table becomes `x`, for a model that would rather encode it another way."""
        return self

    def _kernel_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The kernel's settings, less those that the estimator chooses itself."""
        return settings

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        """Columns that hold for a whole trial, and what the user should know of them."""
        return {}, []
