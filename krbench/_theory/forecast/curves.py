"""The forecast columns of one trial, for any estimator, from at most `pilot` training rows."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._extras.base import Context
from krbench._extras.errors import mean_square
from krbench._solvers.problem import Cell, System
from krbench._solvers.rank import EPS, cutoff
from krbench._theory.forecast.check import check_fits, check_repeats
from krbench._theory.forecast.interval import factors
from krbench._theory.forecast.modes import is_known, known_spectrum
from krbench._theory.forecast.pilot import PilotSpectrum
from krbench._theory.forecast.shift import check_shift
from krbench._theory.forecast.sphere import harmonics
from krbench._theory.forecast.theory import INDEFINITE, KnownSpectrum, NoForecast, Outcome, Risk
from krbench.data._base import Rows
from krbench.estimators._smoother import LinearSmoother

_LEAST_ROWS = 8
# The exact mean for Gaussian rows has n − Σ L² − 1 in its denominator, not n − Σ L².
_LEAST_SPARE = 3
# Features built on training rows have no peak, while the theory gives them one. Up to this E
# the difference is about a tenth of the test MSE.
_MOST_INFLATION_ON_OWN_ROWS = 1.5
# On a sphere of fewer dimensions the harmonics are far from Gaussian, which shows from this E on.
_LEAST_DIMENSIONS, _MOST_INFLATION_IN_FEW = 8, 1.2
_MOST_NAMED = 3

Curves = Mapping[str, Sequence[Cell]]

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
_FEW_DIMENSIONS = Note(
    f"The theory needs a sphere of about {_LEAST_DIMENSIONS} dimensions or more. At so small a "
    "ridge the error may lie far outside the forecast's interval.",
    warning=True,
)
_FIXED_CENTRES = Note(
    "The forecast holds the centres fixed. Measured fits each take their own, which moves some "
    "of the forecast's bias into their variance."
)


@dataclass(frozen=True)
class PilotContext(Context):
    """Hands an estimator no more than the pilot's rows."""

    rows: int = 0

    def inputs(self, n: int) -> Tensor:
        return super().inputs(min(n, self.rows))

    @cached_property
    def pilot(self) -> Rows:
        return self.source.train(self.seed, self.trial, self.rows)


@dataclass(frozen=True)
class _Reading:
    """What the theory says of one system's cells."""

    outcomes: list[Outcome]
    power: float = 0.0  # the target's mean square, once it is centred
    supported: float = math.inf  # the largest n that needs no extrapolation
    pilot: int | None = None  # the rows that the spectrum was estimated from
    columns: Mapping[str, Any] = field(default_factory=dict)  # the same in every cell
    notes: Sequence[Note] = ()
    flags: Sequence[tuple[Note, Cell]] = ()  # notes on the curves through these cells


def pilot_context(context: Context, pilot: int) -> PilotContext:
    rows = min(pilot, context.source.pool or pilot)
    return PilotContext(context.kernel, context.seed, context.trial, rows=rows)


def forecasts(
    estimator: LinearSmoother,
    context: Context,
    curves: Curves,
    pilot: int,
    decomposition: str,
    *,
    required: bool,
) -> tuple[dict[Cell, dict[str, Any]], list[Note]]:
    """Cells that the theory does not cover are left empty. If `required`, not all may be."""
    context, source = pilot_context(context, pilot), context.source
    noise = source.noise**2 * source.outputs
    cells = sorted({cell for curve in curves.values() for cell in curve})
    columns, notes, reasons = {}, list[Note](), []
    flagged: dict[Note, set[Cell]] = defaultdict(set)
    for system, served in estimator._assign(context, cells):
        reading = _on_sphere(system, context, served)
        reading = reading or _from_pilot(system, context, served, curves, noise)
        notes += reading.notes
        for note, cell in reading.flags:
            flagged[note].add(cell)
        for cell, outcome in zip(served, reading.outcomes, strict=True):
            if isinstance(outcome, NoForecast):
                reasons.append(outcome.reason)
                flagged[Note(f"The forecast is empty where {outcome.reason}.", True)].add(cell)
                outcome = Risk(math.nan, math.nan)
            columns[cell] = _columns(outcome, cell.n, reading, noise, decomposition)
            if columns[cell]["forecast_mse"] == math.inf:
                flagged[_INFINITE].add(cell)
            elif max(2, cell.n / _LEAST_SPARE) < outcome.inflation < math.inf:
                flagged[_HEAVY_TAILED].add(cell)
    if required and len(reasons) == len(columns):
        raise KrbenchError(f"Nothing can be forecast: {reasons[0]}.")
    if not source.sphere and len(reasons) < len(columns):
        notes += check_shift(context, context.pilot.x)
    notes += [each for note, where in flagged.items() for each in _named(note, where, curves)]
    if decomposition != "resample":
        notes = [note for note in notes if note != _FIXED_CENTRES]
    return columns, list(dict.fromkeys(notes))


def _on_sphere(system: System, context: Context, cells: list[Cell]) -> _Reading | None:
    if (found := harmonics(system, context)) is None:
        return None
    spectrum = found.spectrum
    size = float(np.sum(spectrum.counts * np.abs(spectrum.values)))
    outcomes = _outcomes(spectrum, cells, system.implicit_ridge + found.rest, size)
    peaks = {"forecast_peaks": json.dumps(found.peaks, separators=(",", ":"))}
    few = context.source.d < _LEAST_DIMENSIONS
    flags = [
        (_FEW_DIMENSIONS, cell)
        for cell, risk in zip(cells, outcomes, strict=True)
        if few and isinstance(risk, Risk) and risk.inflation > _MOST_INFLATION_IN_FEW
    ]
    return _Reading(outcomes, spectrum.energies.sum(), found.supported, columns=peaks, flags=flags)


def _from_pilot(
    system: System, context: PilotContext, cells: list[Cell], curves: Curves, noise: float
) -> _Reading:
    rows, centred, population = context.pilot, context.source.centred, context.source.population
    power = mean_square(rows.f - rows.f.mean(0) if centred else rows.f)
    if not math.isfinite(power):
        raise KrbenchError("The squared targets overflow. Rescale them.")
    x, y, f = (context.kernel.tensor(each) for each in (rows.x, rows.y, rows.f))
    taken = system.features.rows if system.features else 0
    # A copy is no new evidence. At the same λ, a fit is about that to its distinct rows.
    groups = np.arange(len(x)) if rows.groups is None else rows.groups
    distinct = np.unique(groups, return_index=True)[1]
    share, distinct = len(distinct) / len(x), distinct[distinct >= taken]
    if len(distinct) < _LEAST_ROWS:
        return _Reading([_SMALL_PILOT] * len(cells), supported=context.rows)
    x, y, f = x[distinct], y[distinct], f[distinct]

    size = system.kernel(x[:1], x[:1]).abs().item() if system.features else 0.0
    spectrum: KnownSpectrum | PilotSpectrum
    if system.features and population and is_known(system, population):
        spectrum = known_spectrum(system.features, population, x, f)
    else:
        spectrum = PilotSpectrum(system, x, f, centred)
    outcomes, notes = _outcomes(spectrum, cells, system.implicit_ridge, size, share), []
    if taken:
        notes.append(_FIXED_CENTRES)
        for index, outcome in enumerate(outcomes):
            if isinstance(outcome, Risk) and outcome.inflation > _MOST_INFLATION_ON_OWN_ROWS:
                outcomes[index] = _OWN_ROWS
    if isinstance(spectrum, KnownSpectrum):
        return _Reading(outcomes, power, notes=notes)
    served = set(cells)
    parts = [[cell for cell in curve if cell in served] for curve in curves.values()]
    flags = check_fits(system, spectrum, x, y, noise, parts)
    notes += check_repeats(x)
    return _Reading(outcomes, power, context.rows, context.rows - taken, notes=notes, flags=flags)


def _outcomes(
    spectrum: KnownSpectrum | PilotSpectrum,
    cells: Collection[Cell],
    implicit: float,
    size: float,
    share: float = 1.0,
) -> list[Outcome]:
    """`implicit` joins every shift, `size` is that of K's values, and `share` of rows differ."""
    distinct = [Cell(max(1, round(share * n)), share * max(0.0, s + implicit)) for n, s in cells]
    risks = spectrum.risks(distinct)
    return [
        INDEFINITE if shift + implicit < -cutoff(n, size) else risk
        for (n, shift), risk in zip(cells, risks, strict=True)
    ]


def _columns(
    risk: Risk, n: int, reading: _Reading, noise: float, decomposition: str
) -> dict[str, Any]:
    residual, inflation, rounding = risk.residual, risk.inflation, EPS * reading.power

    def times(factor: float, error: float) -> float:
        # Even at the peak, a fit recovers a noiseless target that lies in the kernel's span.
        return 0.0 if factor == math.inf and error <= rounding else factor * error

    # A centred fit's mean is off by the n labels' own f, and by their noise.
    floor, by_f, by_noise = residual + noise, risk.of_mean(n, reading.power), risk.of_mean(n, noise)
    bias, variance = {
        "noise": (
            times(inflation, residual + by_f),
            times(inflation - 1, noise) + times(inflation, by_noise),
        ),
        "resample": (floor, times(inflation - 1, floor) + times(inflation, by_f + by_noise)),
        "none": (math.nan, math.nan),
    }[decomposition]
    mse = times(inflation, floor + by_f + by_noise)
    low, high = factors(risk, noise, n, reading.pilot)
    return {
        "forecast_mse": mse,
        "forecast_low": low * mse,
        "forecast_high": high * mse,
        "forecast_bias": bias,
        "forecast_variance": variance,
        "forecast_extrapolated": n > reading.supported,
        **reading.columns,
    }


def _named(note: Note, cells: set[Cell], curves: Curves) -> list[Note]:
    """The note, headed by the curves that pass through these cells."""
    names = [name for name, curve in curves.items() if not cells.isdisjoint(curve)]
    if len(names) > _MOST_NAMED:
        names = [f"{len(names):,} curves, from {names[0]} to {names[-1]}"]
    return [Note(f"{name}: {note.text}", note.warning) for name in names]
