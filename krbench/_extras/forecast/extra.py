"""The forecast as an extra. Its cost depends on the pilot, not on the sizes that it forecasts."""

from dataclasses import dataclass
from typing import ClassVar

from krbench._extras.base import Extra, Findings
from krbench._extras.forecast.check import FOLDS, MOST_SIZES
from krbench._extras.forecast.curves import forecasts, pilot_context
from krbench._extras.forecast.modes import input_weight
from krbench._extras.forecast.pilot import COLUMNS_AT_ONCE
from krbench._solvers.plan import matrix_flops
from krbench._solvers.problem import Cost, Shape
from krbench._solvers.route import EIGH
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother

_SQUARE_BUFFERS = 5  # K, its eigenvectors, two of LAPACK's, and one for all else
_BLOCK_ROWS = 1536  # of both sides of one block of K


@dataclass(frozen=True)
class Forecast(Extra):
    name = needs = "forecast"
    columns = ("forecast_mse", "forecast_bias", "forecast_variance")
    required: ClassVar[bool] = False  # whether it is an error if no cell can be forecast
    estimator: LinearSmoother
    pilot: int

    def of_trial(self, context: Context) -> Findings:
        settings = self.folds[0], self.pilot, self.decomposition
        return Findings(*forecasts(self.estimator, context, *settings, required=self.required))

    def cost(self, context: Context) -> Cost:
        context = pilot_context(context, self.pilot)
        rows, d, outputs = context.rows, context.kernel.source.d, context.kernel.source.outputs
        held, flops, work = 8 * 3 * rows * (d + 2 * outputs), 0.0, 0
        for system, served in self.estimator._assign(context, self.folds[0]):
            if input_weight(system, context.kernel) is not None:
                flops += 1000 * d * (rows + len(served))
                continue
            count = 0 if system.features is None else system.features.count
            if 0 < count < rows:
                flops += 4 * rows**2 * count + EIGH * count**3
            else:
                flops += EIGH * rows**3 + 2 * matrix_flops(rows, Shape(d + count, 0, 0))
            flops += 2 * rows**2 * (outputs + 2) * len(served)
            quarter = rows // FOLDS
            checked = Shape(d + count, rows - quarter, outputs)
            flops += FOLDS * (matrix_flops(quarter, checked) + MOST_SIZES * quarter**3)
            squares = _SQUARE_BUFFERS * rows * (rows + max(COLUMNS_AT_ONCE, outputs))
            work = max(work, 8 * (squares + 2 * count * min(2 * rows, _BLOCK_ROWS)))
        plan = f"forecast: {len(self.folds[0]):,} cells from a pilot of {rows:,} rows"
        return Cost(flops, held + work, (plan,), "Lower it.")
