"""An experiment's grid: a point for each row of a trial's table."""

import math
from dataclasses import dataclass

from krbench._base import grid
from krbench._base.errors import bad_value
from krbench._run.experiment import Experiment
from krbench._solvers.problem import Cell
from krbench.data._base import Source

MOST_CELLS = 1_000_000

Axes = dict[str, tuple]  # the values of n, ridge and ridge_decay


@dataclass(frozen=True)
class Point:
    """The ridge and its decay are None for an estimator that takes none."""

    n: int
    ridge: float | None
    ridge_decay: float | None

    @property
    def lam(self) -> float | None:
        return None if self.ridge is None else self.ridge * self.n ** -(self.ridge_decay or 0.0)

    @property
    def cell(self) -> Cell:
        # Not n·λ: this way the shift is exactly the same at every n when ridge_decay is 1.
        return Cell(self.n, (self.ridge or 0.0) * self.n ** (1 - (self.ridge_decay or 0.0)))


def axes(experiment: Experiment, source: Source) -> Axes:
    estimator, sizes = experiment.estimator, grid.sizes(experiment.n, source.d, source.pool)
    if experiment.cut_to_pool and (pool := source.pool):
        sizes = tuple(n for n in sizes if n <= pool) or (pool,)
    ridges, decays = (
        grid.numbers(key, getattr(experiment, key), least=None)
        if key in estimator._axes
        else (estimator._off_axis,)
        for key in ("ridge", "ridge_decay")
    )
    if len(sizes) * len(ridges) * len(decays) > MOST_CELLS:
        remedy = f"with n and ridge_decay this makes over {MOST_CELLS:,} cells. Ask for fewer."
        raise bad_value("ridge", experiment.ridge, remedy)
    # In logarithms, since the shift itself may overflow, or round to a ridge of zero.
    if max(abs(1 - (decay or 0)) for decay in decays) * math.log10(sizes[-1]) > 100:
        raise bad_value("ridge_decay", experiment.ridge_decay, "give values nearer 0.")
    if (ridges[-1] or 0) > 1e50:
        raise bad_value("ridge", ridges[-1], "give at most 1e50.")
    return {"n": sizes, "ridge": ridges, "ridge_decay": decays}


def curves(grid_points: list[Point]) -> dict[str, list[Cell]]:
    """Each curve's cells in order of n, under the name that messages give it."""
    found: dict[str, list[Cell]] = {}
    for point in grid_points:
        name = "" if point.ridge is None else f"ridge={point.ridge:.12g}"
        name += f" ridge_decay={point.ridge_decay:.12g}" if point.ridge_decay else ""
        found.setdefault(name, []).append(point.cell)
    return found
