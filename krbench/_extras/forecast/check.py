"""Checks on the pilot, to catch data on which the theory fails."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from krbench._base.notes import Note
from krbench._extras.forecast.pilot import PilotSpectrum
from krbench._extras.forecast.theory import Risk
from krbench._solvers.problem import Cell, Problem, System
from krbench._solvers.rank import EPS
from krbench._solvers.solve import solve

FOLDS = 4
MOST_SIZES = 4
_MOST_RATIO = 1.5
# Nearer the peak than this many rows, most fits lie far below their own mean.
_LEAST_SPARE = 10
_LEAST_DISTINCT = 0.9


def check_repeats(x: Tensor) -> list[Note]:
    if len({row.tobytes() for row in x.cpu().numpy()}) >= _LEAST_DISTINCT * len(x):
        return []
    text = (
        "Over a tenth of the pilot's rows repeat another. The forecast takes rows to be distinct, "
        "and may show a peak that fits do not have."
    )
    return [Note(text, warning=True)]


def check_fits(
    system: System, spectrum: PilotSpectrum, x: Tensor, y: Tensor, noise: float, cells: list[Cell]
) -> list[Note]:
    """Warn if, at some size, the fits on all four quarters miss the forecast on the same side.

    `noise` is what label noise adds to the test MSE.
    """
    quarter, expected = len(x) // FOLDS, {}
    small = _small_cells(cells, quarter)
    shifted = [Cell(n, max(0.0, shift + system.implicit_ridge)) for n, shift in small]
    for cell, risk in zip(small, spectrum.risks(shifted), strict=True):
        if isinstance(risk, Risk) and math.isfinite(risk.inflation):
            expected[cell] = risk

    rounding = math.sqrt(EPS) * y.square().sum(1).mean().item()
    measured: dict[Cell, list[float]] = {cell: [] for cell in expected}
    for fold in range(FOLDS):
        inputs, targets = (torch.roll(each, -fold * quarter, 0) for each in (x, y))
        problem = Problem(inputs[:quarter], targets[:quarter], inputs[quarter:])
        for fit in solve(system, problem, expected):
            errors = fit.predictions - targets[quarter:].cpu().numpy()
            measured[fit.cell].append(np.square(errors).sum(1).mean() + rounding)

    sides = set()
    for cell, risk in expected.items():
        mse, spare = risk.inflation * (risk.residual + noise), cell.n / risk.inflation
        if min(measured[cell]) > _MOST_RATIO * (mse + rounding):
            sides.add("low")
        elif _MOST_RATIO * max(measured[cell]) < mse and spare >= _LEAST_SPARE:
            sides.add("high")
    return [
        Note(
            f"The forecast is too {side} on this data: at the least ridge, fits inside the pilot "
            f"differ from it by over {_MOST_RATIO} times. Measure the curve, or raise the ridge.",
            warning=True,
        )
        for side in sorted(sides)
    ]


def _small_cells(cells: Iterable[Cell], most: int) -> list[Cell]:
    """The least ridge at a few sizes. A size above `most` is brought down to it at the same λ."""
    least: dict[int, float] = {}
    for n, shift in cells:
        size = min(n, most)
        least[size] = min(shift * size / n, least.get(size, math.inf))
    sizes = sorted(least)
    chosen = {sizes[round(place)] for place in np.linspace(0, len(sizes) - 1, MOST_SIZES)}
    return [Cell(size, least[size]) for size in sorted(chosen)]
