"""The deterministic equivalent, with its terms estimated from a pilot of P rows.

R and Σ L² depend on n and the shift through κ alone. So each cell is matched with the shift s
at which the pilot has the same κ, and both are read off the pilot's leave-one-out fit there.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from krbench._solvers.matrices import blocks
from krbench._solvers.problem import Cell, System
from krbench._solvers.rank import EPS, cutoff
from krbench._theory.forecast.modes import pilot_modes
from krbench._theory.forecast.tail import Tail, fit_tail, window
from krbench._theory.forecast.theory import (
    INDEFINITE,
    NoForecast,
    Outcome,
    Risk,
    falling_root,
    signs_matter,
)

COLUMNS_AT_ONCE = 256
# Times the least eigenvalue, a shift that gives the limit at 0 to every digit.
_VANISHING = 1e-30
# Dropped eigenvalues are true zeros if every kept one is this far above the cutoff.
_CLEAR_GAP = 100
# A row with less than this of the null space lies in the range of K.
_IN_RANGE = EPS**0.5
_MOST_NEGATIVE_SHARE = 0.01

_ROUNDING = NoForecast(
    "the fit depends on eigenvalues that the pilot's matrix loses to rounding. Use a larger ridge"
)


class _Reading(NamedTuple):
    """The pilot at one shift, with G = (K + s·I)⁻¹. Both spares estimate P − Σ L²."""

    loo_mse: float
    error: float  # its standard error, as a share of it
    spare_by_row: float  # Σ G_ii²/(G²)_ii
    spare_by_trace: float  # (tr G)²/tr G²
    constant: float  # the leave-one-out MSE for the target 1


class PilotSpectrum:
    def __init__(self, system: System, x: Tensor, f: Tensor, centred: bool) -> None:
        self.centred = centred
        values, self._basis = pilot_modes(system, x)
        self.rows = rows = len(x)
        # In units of the largest eigenvalue, so that no scale of the kernel underflows.
        self._unit = values.abs().max().item() or 1.0
        null = values.abs() <= cutoff(rows, self._unit)
        values = torch.where(null, 0, values / self._unit)
        # The last column is the constant that a centred fit takes off its labels.
        self._coordinates = self._basis.T @ pad(f - centred * f.mean(0), (0, 1), value=centred)
        self._energies = self._coordinates[:, :-1].square().sum(1).cpu().numpy()
        self._values = values.cpu().numpy()
        self._sizes = np.abs(self._values[self._values != 0])
        self._nullity = rows - len(self._sizes)

        in_range = self._basis[:, null].square().sum(1) < _IN_RANGE
        self._basis.masked_fill_(in_range[:, None] & null, 0)
        self._squares = self._basis.square()
        self._most_rank = math.inf if system.features is None else system.features.count
        # A finite rank leaves most rows outside the range of K. Duplicates leave only themselves.
        self._whole = self._most_rank <= rows or int(in_range.sum()) < rows / 2
        least, blurred = self._sizes.min(initial=1.0), _CLEAR_GAP * cutoff(rows, 1.0)
        self._vanishing = _VANISHING * least
        self._least_shift = blurred if self._nullity and least < blurred else 0.0

    def risks(self, cells: Sequence[Cell]) -> list[Outcome]:
        shifts = [self._matching_shift(n, shift / self._unit) for n, shift in cells]
        readings = self._read(shifts)
        return [self._risk(*each) for each in zip(cells, shifts, readings, strict=True)]

    def _matching_shift(self, n: int, shift: float) -> float:
        """s such that dof + shift/κ = n, where the pilot's dof is tr KG and its 1/κ is tr G."""
        # Past the pilot, a duplicate stands for a new row and not for the end of the spectrum.
        duplicates = self._nullity if n > self.rows and not self._whole else 0

        def excess(s: float) -> float:
            learned = float(((self._sizes + shift) / (self._sizes + s)).sum())
            return learned + duplicates + (self._nullity - duplicates) * shift / s - n

        if excess(self._vanishing) <= 0:
            return self._vanishing
        high = 2 * (self._sizes.sum() + shift * self.rows) / (n - duplicates)
        return falling_root(excess, self._vanishing, high)

    def _read(self, shifts: Sequence[float]) -> list[_Reading]:
        distinct, found = sorted(set(shifts)), {}
        sizes, outputs = self._basis.new_tensor(np.abs(self._values)), self._coordinates.shape[1]
        for block in blocks(len(distinct), max(1, COLUMNS_AT_ONCE // outputs)):
            shifted = sizes[:, None] + sizes.new_tensor(distinct[block])
            inverse = shifted.amin(0) / shifted  # G's scale cancels in every ratio
            diagonal, squared_diagonal = self._squares @ inverse, self._squares @ inverse.square()
            weighted = (inverse[:, :, None] * self._coordinates[:, None]).flatten(1)
            residuals = (self._basis @ weighted).view(self.rows, -1, outputs) / diagonal[:, :, None]
            errors = residuals[:, :, :-1].square().sum(2)
            columns = [
                errors.mean(0),
                (errors / errors.mean(0)).nan_to_num().std(0) / math.sqrt(self.rows),
                (diagonal.square() / squared_diagonal).sum(0),
                inverse.sum(0).square() / inverse.square().sum(0),
                residuals[:, :, -1].square().mean(0),
            ]
            for s, reading in zip(distinct[block], torch.stack(columns, 1).tolist(), strict=True):
                found[s] = _Reading(*reading)
        return [found[s] for s in shifts]

    def _risk(self, cell: Cell, s: float, reading: _Reading) -> Outcome:
        risk = self._rescaled(cell.n, reading)
        if s < self._least_shift:
            return _ROUNDING
        if self._signs_matter(s, cell.n / risk.inflation):
            return INDEFINITE
        if cell.n > self.rows and s == self._vanishing and not self._whole:
            return replace(self._tail.risk(*cell), constant=risk.constant)
        return risk

    def _rescaled(self, n: int, reading: _Reading) -> Risk:
        """The pilot's leave-one-out MSE is R·P/(P − Σ L²), and the cell's MSE R·n/(n − Σ L²)."""
        by_row = spare = reading.spare_by_row
        if n < self.rows:
            # The two agree where rows are alike. Elsewhere one reads the variance low and the
            # other high. Past the pilot, a few close pairs of rows would rule the trace.
            spare = (by_row + reading.spare_by_trace) / 2
        own_spare = n - self.rows + spare
        at_peak = own_spare <= cutoff(self.rows, self.rows)
        inflation = math.inf if at_peak else spare / by_row * n / own_spare
        share = by_row / self.rows
        return Risk(reading.loo_mse * share, inflation, reading.error, 0, reading.constant * share)

    def _signs_matter(self, s: float, spare: float) -> bool:
        # Many negative eigenvalues in sight mean more below them, where the shift is.
        endless = not self._whole and (self._values < -s).mean() > _MOST_NEGATIVE_SHARE
        return bool(endless) or signs_matter(self._values, self._energies, s, spare)

    @cached_property
    def _tail(self) -> Tail:
        sizes = window(self.rows)
        readings = self._read([self._matching_shift(n, 0.0) for n in sizes])
        risks = [self._rescaled(*each) for each in zip(sizes, readings, strict=True)]
        kappa = self._unit / (1 / self._sizes).sum()
        return fit_tail(sizes, risks, kappa, self._most_rank, repeats=self._nullity > 0)
