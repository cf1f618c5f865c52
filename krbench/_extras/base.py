"""The contract that every extra meets: it owns its check, its cost and its computation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

import pandas as pd

from krbench._base.notes import Note
from krbench._solvers.problem import Cell, Cost, Fit
from krbench.data._base import Rows, Source
from krbench.estimators._base import Estimator
from krbench.estimators._training import Context as _Context


class Context(_Context):
    """An extra, unlike an estimator, may read all of the data."""

    @property
    def source(self) -> Source:
        return cast(Source, self.kernel.source)


@dataclass(frozen=True)
class Findings:
    """What one trial adds to its record."""

    cells: Mapping[Cell, Mapping[str, Any]] = field(default_factory=dict)  # each one's columns
    notes: Sequence[Note] = ()
    spectra: pd.DataFrame | None = None


@dataclass(frozen=True)
class Extra:
    """More columns, on request. A field that a subclass adds is the experiment's of that name."""

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...] | None] = None  # where it is not the one of that name
    needs: ClassVar[str | None] = None  # one of the estimator's `_gives`; its fits are told

    estimator: Estimator
    decomposition: str
    sets: Sequence[Sequence[Cell]]  # the cells of each of a trial's training sets
    curves: Mapping[str, Sequence[Cell]]  # each curve's cells, under a name such as "ridge=0.001"

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()

    def obstacle(self, context: Context) -> str | None:
        """Why its columns stay empty in this experiment, if they do."""
        if self.needs in (None, *self.estimator._gives):
            return None
        return f"estimator={self.estimator.name} cannot give it"

    def check(self, context: Context) -> list[Note]:
        """Before the run: refuse what cannot be done, and say what the user should know."""
        return []

    def cost(self, context: Context) -> Cost:
        """Of one trial, beyond its fits."""
        return Cost(0, 0)

    def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, Any]:
        """Columns from one fit. Its predictions have a column for each output."""
        return {}

    def of_trial(self, context: Context) -> Findings:
        """Columns that need no fit."""
        return Findings()
