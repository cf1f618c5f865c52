"""What a forecast costs. It depends on the pilot, and not on the sizes that are forecast."""

from collections.abc import Collection
from dataclasses import dataclass

from krbench._base.errors import bad_value
from krbench._base.memory import gigabytes
from krbench._extras.forecast.check import FOLDS, MOST_SIZES
from krbench._extras.forecast.curves import pilot_context
from krbench._extras.forecast.modes import input_weight
from krbench._extras.forecast.pilot import COLUMNS_AT_ONCE
from krbench._solvers.plan import matrix_flops
from krbench._solvers.problem import Cell, Shape
from krbench.estimators._base import Context, Estimator

_EIGH = 10  # operations for each cubed row, at the speed of a matrix product
_SQUARE_BUFFERS = 5  # K, its eigenvectors, two of LAPACK's, and one for all else
_BLOCK_ROWS = 1536  # of both sides of one block of K


@dataclass(frozen=True)
class ForecastCost:
    """Of one trial."""

    pilot: int
    rows: int
    cells: int
    flops: float
    bytes: float

    def __str__(self) -> str:
        return f"forecast: {self.cells:,} cells from a pilot of {self.rows:,} rows"

    def check_memory(self, free: float) -> None:
        if self.bytes > free:
            need = f"its forecast needs {gigabytes(self.bytes)} of memory"
            raise bad_value(
                "pilot", self.pilot, f"{need}, but {gigabytes(free)} is free. Lower it."
            )


def forecast_cost(
    estimator: Estimator, context: Context, cells: Collection[Cell], pilot: int
) -> ForecastCost:
    context = pilot_context(context, pilot)
    rows, d, outputs = context.rows, context.kernel.source.d, context.kernel.source.outputs
    held, flops, work = 8 * 3 * rows * (d + 2 * outputs), 0.0, 0
    for system, served in estimator._assign(context, cells):
        if input_weight(system, context.kernel) is not None:
            flops += 1000 * d * (rows + len(served))
            continue
        count = 0 if system.features is None else system.features.count
        if 0 < count < rows:
            flops += 4 * rows**2 * count + _EIGH * count**3
        else:
            flops += _EIGH * rows**3 + 2 * matrix_flops(rows, Shape(d + count, 0, 0))
        flops += 2 * rows**2 * (outputs + 2) * len(served)
        quarter = rows // FOLDS
        checked = Shape(d + count, rows - quarter, outputs)
        flops += FOLDS * (matrix_flops(quarter, checked) + MOST_SIZES * quarter**3)
        squares = _SQUARE_BUFFERS * rows * (rows + max(COLUMNS_AT_ONCE, outputs))
        work = max(work, 8 * (squares + 2 * count * min(2 * rows, _BLOCK_ROWS)))
    return ForecastCost(pilot, rows, len(cells), flops, held + work)
