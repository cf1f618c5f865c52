"""The forecast as an extra. Its cost depends on the pilot, not on the sizes that it forecasts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from krbench._base.device import free_bytes
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._extras.base import Extra, Findings
from krbench._solvers.eigh import check_size
from krbench._solvers.problem import Cell, Cost, Shape, System
from krbench._solvers.route import EIGH, matrix_flops
from krbench._theory.forecast.check import MOST_CURVES, MOST_SIZES, QUARTERS
from krbench._theory.forecast.curves import forecasts, obstacle, pilot_context
from krbench._theory.forecast.modes import input_weight
from krbench._theory.forecast.pilot import COLUMNS_AT_ONCE
from krbench._theory.forecast.shift import COMPARED_ROWS
from krbench._theory.forecast.sphere import harmonics
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother

_SQUARE_BUFFERS = 5  # K, its eigenvectors, two of LAPACK's, and one for all else
_BLOCK_ROWS = 1536  # of both sides of one block of K


@dataclass(frozen=True)
class Forecast(Extra):
    name = needs = "forecast"
    columns = tuple(f"forecast_{each}" for each in ("mse", "low", "high", "bias", "variance"))
    required: ClassVar[bool] = False  # whether it is an error if no cell can be forecast
    estimator: LinearSmoother
    pilot: int

    def check(self, context: Context) -> list[Note]:
        if found := obstacle(context.source):
            if self.required:
                raise KrbenchError(f"Nothing can be forecast: {found.reason}.")
            return [Note(f"The forecast is empty, because {found.reason}.", warning=True)]
        context, kernel = pilot_context(context, self.pilot), context.kernel
        decomposed = any(input_weight(each, kernel) is None for each, _ in self._piloted(context))
        # A pilot that does not fit in memory is refused for that, with the amount.
        if decomposed and self.cost(context).bytes <= free_bytes(kernel.device):
            check_size("pilot", context.rows, kernel.device)
        return []

    def of_trial(self, context: Context) -> Findings:
        if obstacle(context.source):
            empty = dict.fromkeys(self.columns or (), math.nan)
            return Findings(dict.fromkeys(self.sets[0], empty))
        settings = self.curves, self.pilot, self.decomposition
        return Findings(*forecasts(self.estimator, context, *settings, required=self.required))

    def _piloted(self, context: Context) -> Iterator[tuple[System, list[Cell]]]:
        """The systems whose forecasts read the pilot, each with its cells."""
        for system, served in self.estimator._assign(context, self.sets[0]):
            if harmonics(system, context.kernel) is None:
                yield system, served

    def cost(self, context: Context) -> Cost:
        source, cells = context.source, f"forecast: {len(self.sets[0]):,} cells"
        if obstacle(source):
            return Cost(0, 0)
        context = pilot_context(context, self.pilot)
        if not (piloted := list(self._piloted(context))):
            return Cost(0, 0, (f"{cells} from the kernel's exact spectrum",))
        rows, d, outputs = context.rows, source.d, source.outputs
        flops, work = 0.0, 8 * 4 * COMPARED_ROWS * d
        for system, served in piloted:
            if input_weight(system, context.kernel) is not None:
                flops += 1000 * d * (rows + len(served))
                continue
            count = 0 if system.features is None else system.features.count
            if 0 < count < rows:
                flops += 4 * rows**2 * count + EIGH * count**3
            else:
                flops += EIGH * rows**3 + 2 * matrix_flops(rows, Shape(d + count, 0, 0))
            flops += 2 * rows**2 * (outputs + 2) * len(served)
            quarter, fits = rows // QUARTERS, MOST_SIZES * min(len(self.curves), MOST_CURVES)
            checked = Shape(d + count, rows - quarter, outputs)
            flops += QUARTERS * (matrix_flops(quarter, checked) + fits * quarter**3 / 3)
            squares = _SQUARE_BUFFERS * rows * (rows + max(COLUMNS_AT_ONCE, outputs))
            work = max(work, 8 * (squares + 2 * count * min(2 * rows, _BLOCK_ROWS)))
        held = max(8 * 3 * rows * (d + 2 * outputs), source.work_bytes(rows))
        return Cost(flops, held + work, (f"{cells} from a pilot of {rows:,} rows",), "Lower it.")
