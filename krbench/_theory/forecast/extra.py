"""The forecast as an extra. Its cost depends on the pilot, not on the sizes that it forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from krbench._base.device import free_bytes
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._extras.base import Context, Extra, Findings
from krbench._solvers.eigh import check_size
from krbench._solvers.problem import Cell, Cost, Shape, System
from krbench._solvers.route import EIGH, matrix_flops
from krbench._theory.forecast.curves import forecasts, pilot_context
from krbench._theory.forecast.modes import is_known
from krbench._theory.forecast.pilot import COLUMNS_AT_ONCE
from krbench._theory.forecast.shift import COMPARED_ROWS
from krbench._theory.forecast.sphere import harmonics
from krbench.estimators._smoother import LinearSmoother

_SQUARE_BUFFERS = 5  # K, its eigenvectors, two of LAPACK's, and one for all else
_BLOCK_ROWS = 1536  # of both sides of one block of K
_GROUPED = (
    "data.group is set. The theory takes rows to be independent, so it cannot respect groups, and "
    "would promise too low an error. Measure the curve instead"
)
_FLIPPED = (
    "data.flip is set. The pilot holds flipped labels, so it cannot tell the error on the clean "
    "test labels. Measure the curve instead"
)


@dataclass(frozen=True)
class Forecast(Extra):
    name = needs = "forecast"
    columns = tuple(f"forecast_{each}" for each in ("mse", "low", "high", "bias", "variance"))
    required: ClassVar[bool] = False  # whether it is an error if no cell can be forecast
    estimator: LinearSmoother
    pilot: int

    def obstacle(self, context: Context) -> str | None:
        source = context.source
        found = _GROUPED if source.grouped and not source.copied else _FLIPPED * bool(source.flip)
        if found and self.required:
            raise KrbenchError(f"Nothing can be forecast: {found}.")
        return super().obstacle(context) or found

    def check(self, context: Context) -> list[Note]:
        context, kernel = pilot_context(context, self.pilot), context.kernel
        population = context.source.population
        decomposed = not all(is_known(each, population) for each, _ in self._piloted(context))
        # A pilot that does not fit in memory is refused for that, with the amount.
        if decomposed and self.cost(context).bytes <= free_bytes(kernel.device):
            check_size("pilot", context.rows, kernel.device)
        return []

    def of_trial(self, context: Context) -> Findings:
        settings = self.curves, self.pilot, self.decomposition
        return Findings(*forecasts(self.estimator, context, *settings, required=self.required))

    def _piloted(self, context: Context) -> Iterator[tuple[System, list[Cell]]]:
        """The systems whose forecasts read the pilot, each with its cells."""
        for system, served in self.estimator._assign(context, self.sets[0]):
            if harmonics(system, context) is None:
                yield system, served

    def cost(self, context: Context) -> Cost:
        source, cells = context.source, f"forecast: {len(self.sets[0]):,} cells"
        context = pilot_context(context, self.pilot)
        if not (piloted := list(self._piloted(context))):
            return Cost(0, 0, (f"{cells} from the kernel's exact spectrum",))
        rows, d, outputs = context.rows, source.d, source.outputs
        flops, work = 0.0, 8 * 4 * COMPARED_ROWS * d
        for system, served in piloted:
            if is_known(system, source.population):
                continue
            count = 0 if system.features is None else system.features.count
            if 0 < count < rows:
                flops += 4 * rows**2 * count + EIGH * count**3
            else:
                flops += EIGH * rows**3 + 2 * matrix_flops(rows, Shape(d + count, 0, 0))
            flops += 2 * rows**2 * (outputs + 2) * len(served)
            squares = _SQUARE_BUFFERS * rows * (rows + max(COLUMNS_AT_ONCE, outputs))
            work = max(work, 8 * (squares + 2 * count * min(2 * rows, _BLOCK_ROWS)))
        held = max(8 * 3 * rows * (d + 2 * outputs), source.work_bytes(rows))
        return Cost(flops, held + work, (f"{cells} from a pilot of {rows:,} rows",), "Lower it.")
