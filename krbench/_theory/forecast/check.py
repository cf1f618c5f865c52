"""Checks on the pilot, to catch data on which the theory fails."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from krbench._base.notes import Note
from krbench._solvers.problem import Cell, Problem, System
from krbench._solvers.rank import EPS
from krbench._solvers.solve import solve
from krbench._theory.forecast.pilot import PilotSpectrum
from krbench._theory.forecast.theory import Risk

QUARTERS = 4
MOST_SIZES, MOST_CURVES = 4, 12
_MOST_RATIO = 1.5
# Nearer the peak than this many rows, most fits lie far below their own mean.
_LEAST_SPARE = 10
_LEAST_DISTINCT = 0.9

_Item = TypeVar("_Item")


def check_repeats(x: Tensor) -> list[Note]:
    if len({row.tobytes() for row in x.cpu().numpy()}) >= _LEAST_DISTINCT * len(x):
        return []
    text = (
        "Over a tenth of the pilot's rows repeat another. The forecast takes rows to be distinct, "
        "and may show a peak that fits do not have."
    )
    return [Note(text, warning=True)]


def check_fits(
    system: System,
    spectrum: PilotSpectrum,
    x: Tensor,
    y: Tensor,
    noise: float,
    curves: Sequence[Sequence[Cell]],
) -> list[tuple[Note, Cell]]:
    """Warn where the fits on all four quarters miss the forecast on the same side.

    `noise` is what label noise adds to the test MSE.
    """
    quarter, expected = len(x) // QUARTERS, {}
    stand_ins = [
        pair for curve in _spread(curves, MOST_CURVES) for pair in _stand_ins(curve, quarter)
    ]
    small = sorted({cell for cell, _ in stand_ins})
    shifted = [Cell(n, max(0.0, shift + system.implicit_ridge)) for n, shift in small]
    for cell, risk in zip(small, spectrum.risks(shifted), strict=True):
        if isinstance(risk, Risk) and math.isfinite(risk.inflation):
            expected[cell] = risk

    centred = spectrum.centred
    power = (y - centred * y.mean(0)).square().sum(1).mean().item()
    rounding = math.sqrt(EPS) * power
    measured: dict[Cell, list[float]] = {cell: [] for cell in expected}
    for part in range(QUARTERS):
        inputs, targets = (torch.roll(each, -part * quarter, 0) for each in (x, y))
        problem = Problem(inputs[:quarter], targets[:quarter], inputs[quarter:], centred=centred)
        for fit in solve(system, problem, expected):
            errors = fit.predictions - targets[quarter:].cpu().numpy()
            measured[fit.cell].append(np.square(errors).sum(1).mean() + rounding)

    warnings = {}
    for cell, risk in expected.items():
        mse = risk.inflation * (risk.residual + noise + risk.of_mean(cell.n, power))
        spare = cell.n / risk.inflation
        if min(measured[cell]) > _MOST_RATIO * (mse + rounding):
            warnings[cell] = _missed("low")
        elif _MOST_RATIO * max(measured[cell]) < mse and spare >= _LEAST_SPARE:
            warnings[cell] = _missed("high")
    return [(warnings[cell], asked) for cell, asked in stand_ins if cell in warnings]


def _missed(side: str) -> Note:
    text = (
        f"The forecast is too {side} on this data: fits inside the pilot differ from it by over "
        f"{_MOST_RATIO} times. Measure the curve, or raise the ridge."
    )
    return Note(text, warning=True)


def _stand_ins(curve: Iterable[Cell], most: int) -> list[tuple[Cell, Cell]]:
    """A few of the curve's cells, each after the same λ at a size no larger than `most`."""
    by_size = {min(cell.n, most): cell for cell in sorted(curve)}
    pairs = [(Cell(size, cell.shift * size / cell.n), cell) for size, cell in by_size.items()]
    return _spread(pairs, MOST_SIZES)


def _spread(items: Sequence[_Item], most: int) -> list[_Item]:
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]
