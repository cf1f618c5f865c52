"""The forecast columns of one trial, for any estimator, from at most `pilot` training rows."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._extras.forecast.check import check_fits, check_repeats
from krbench._extras.forecast.modes import known_spectrum
from krbench._extras.forecast.pilot import PilotSpectrum
from krbench._extras.forecast.theory import INDEFINITE, NoForecast, Outcome, Risk
from krbench._solvers.problem import Cell, System
from krbench._solvers.rank import EPS, cutoff
from krbench.data._base import Rows
from krbench.estimators._base import Context
from krbench.estimators._smoother import LinearSmoother

_LEAST_ROWS = 8
# The exact mean for Gaussian rows has n − Σ L² − 1 in its denominator, not n − Σ L².
_LEAST_SPARE = 3
# Features built on training rows have no peak, while the theory gives them one. Up to this E
# the difference is about a tenth of the test MSE.
_MOST_INFLATION_ON_OWN_ROWS = 1.5

_SMALL_PILOT = NoForecast(
    f"the pilot needs {_LEAST_ROWS} rows besides any that the estimator takes as centres. Raise "
    "pilot, or use more data or fewer centres"
)
_OWN_ROWS = NoForecast(
    "the centres are training rows, which the theory ignores, and they are too large a share. "
    "Use a larger n or ridge"
)
_INFINITE = Note("The forecast is inf where n equals the rank, since the mean risk is infinite.")
_HEAVY_TAILED = Note(
    "Some fits all but interpolate, with under 3 rows to spare. Their risk is heavy-tailed, and "
    "its mean may be many times the forecast.",
    warning=True,
)
_FIXED_CENTRES = Note(
    "The forecast holds the centres fixed. Measured fits each take their own, which moves some "
    "of the forecast's bias into their variance."
)


@dataclass(frozen=True)
class PilotContext(Context):
    """Hands an estimator no more than the pilot's rows, and records how many it asks for."""

    rows: int = 0
    asked: list[int] = field(default_factory=list)

    def inputs(self, n: int) -> Tensor:
        self.asked.append(n)
        return super().inputs(min(n, self.rows))


def pilot_context(context: Context, pilot: int) -> PilotContext:
    rows = min(pilot, context.kernel.source.pool or pilot)
    return PilotContext(context.kernel, context.seed, context.trial, rows=rows)


def forecasts(
    estimator: LinearSmoother,
    context: Context,
    cells: Collection[Cell],
    pilot: int,
    decomposition: str,
    *,
    required: bool,
) -> tuple[dict[Cell, dict[str, Any]], list[Note]]:
    """Cells that the theory does not cover are left empty. If `required`, not all may be."""
    context, source = pilot_context(context, pilot), context.kernel.source
    rows = source.train(context.seed, context.trial, context.rows)
    power, noise = float(np.vdot(rows.f, rows.f)) / len(rows.f), source.noise**2 * source.outputs
    if not math.isfinite(power):
        raise KrbenchError("The squared targets overflow. Rescale them.")

    columns, notes, reasons = {}, [], []
    for system, served in estimator._assign(context, cells):
        outcomes, supported, system_notes = _outcomes(system, context, rows, served, noise)
        notes += system_notes
        for cell, outcome in zip(served, outcomes, strict=True):
            if isinstance(outcome, NoForecast):
                reasons.append(outcome.reason)
                outcome = Risk(math.nan, math.nan)
            columns[cell] = _columns(outcome, noise, EPS * power, decomposition)
            columns[cell]["forecast_extrapolated"] = cell.n > supported
            if columns[cell]["forecast_mse"] == math.inf:
                notes.append(_INFINITE)
            elif max(2, cell.n / _LEAST_SPARE) < outcome.inflation < math.inf:
                notes.append(_HEAVY_TAILED)
    if required and len(reasons) == len(columns):
        raise KrbenchError(f"Nothing can be forecast: {reasons[0]}.")
    notes += [Note(f"The forecast is empty where {why}.", True) for why in reasons]
    if decomposition != "resample":
        notes = [note for note in notes if note != _FIXED_CENTRES]
    return columns, list(dict.fromkeys(notes))


def _outcomes(
    system: System, context: PilotContext, rows: Rows, cells: list[Cell], noise: float
) -> tuple[list[Outcome], float, list[Note]]:
    """Each cell's risk, the largest n that needs no extrapolation, and notes for the user."""
    x, y, f = (context.kernel.tensor(each) for each in (rows.x, rows.y, rows.f))
    # The first use of a map builds it, which shows how many training rows it takes.
    context.asked.clear()
    size = system.kernel(x[:1], x[:1]).abs().item() if system.features is not None else 0.0
    taken = max(context.asked, default=0)
    if len(x) - taken < _LEAST_ROWS:
        return [_SMALL_PILOT] * len(cells), context.rows, []
    x, y, f = x[taken:], y[taken:], f[taken:]

    shifts = [shift + system.implicit_ridge for _, shift in cells]
    shifted = [Cell(cell.n, max(0.0, shift)) for cell, shift in zip(cells, shifts, strict=True)]
    supported, notes = math.inf, []
    if (known := known_spectrum(system, context.kernel, x, f)) is not None:
        outcomes = known.risks(shifted)
    else:
        spectrum = PilotSpectrum(system, x, f)
        outcomes, supported = spectrum.risks(shifted), context.rows
        notes = check_repeats(x) + check_fits(system, spectrum, x, y, noise, cells)

    most_inflation = _MOST_INFLATION_ON_OWN_ROWS if taken else math.inf
    for index, (cell, shift, outcome) in enumerate(zip(cells, shifts, outcomes, strict=True)):
        if shift < -cutoff(cell.n, size):
            outcomes[index] = INDEFINITE
        elif isinstance(outcome, Risk) and outcome.inflation > most_inflation:
            outcomes[index] = _OWN_ROWS
    return outcomes, supported, [*notes, _FIXED_CENTRES] if taken else notes


def _columns(risk: Risk, noise: float, rounding: float, decomposition: str) -> dict[str, Any]:
    residual, inflation = risk.residual, risk.inflation

    def times(factor: float, error: float) -> float:
        # Even at the peak, a fit recovers a noiseless target that lies in the kernel's span.
        return 0.0 if factor == math.inf and error <= rounding else factor * error

    floor = residual + noise
    bias, variance = {
        "noise": (times(inflation, residual), times(inflation - 1, noise)),
        "resample": (floor, times(inflation - 1, floor)),
        "none": (math.nan, math.nan),
    }[decomposition]
    mse = times(inflation, floor)
    return {"forecast_mse": mse, "forecast_bias": bias, "forecast_variance": variance}
