"""The variance bound of Liu, Liao and Suykens, its rates, and its peak.

With X̃ = α11ᵀ + βXXᵀ/d and b = nλ + γ, the bound is V₁ = (σ²β/d) N(b), where
N(b) = Σ μ_i(X̃)/(b + μ_i(X̃))².
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._extras.base import Context, Extra, Findings
from krbench._solvers.eigh import svd_driver
from krbench._solvers.matrices import blocks
from krbench._solvers.problem import Cell, Cost
from krbench._solvers.rank import cutoff
from krbench._solvers.route import QR, SVD
from krbench._solvers.routes.features import qr_rows
from krbench.data._base import Array, Source


class VarianceBound(Extra):
    name = needs = "variance_bound"

    def check(self, context: Context) -> list[Note]:
        """Refuse a kernel with no bound, and say when the bound is not in the labels' units."""
        kernel, terms = context.kernel, context.kernel.linearization
        if terms.alpha < 0 or terms.beta <= 0:
            found = f"kernel={kernel.spec.name} has α = {terms.alpha:.3g} and β = {terms.beta:.3g}"
            remedy = f"the bound needs α ≥ 0 and β > 0, but here {found}. Leave it out."
            raise bad_value("extras", "[variance_bound]", remedy)
        if self._noise_variance(context.source) is None:
            return [Note("variance_bound is per unit of noise variance, because σ is unknown.")]
        return []

    def cost(self, context: Context) -> Cost:
        n, columns = self.sets[0][-1].n, context.source.d + 1
        ranks = [min(size, columns) for cells in self.sets for size in {cell.n for cell in cells}]
        flops = QR * n * columns * min(n, columns) + sum(SVD / 4 * r**2 * columns for r in ranks)
        held = n + 4 * min(n, qr_rows(columns) + columns)
        return Cost(flops, 8 * columns * held, remedy="Leave it out, or lower n or d.")

    def of_trial(self, context: Context) -> Findings:
        """V₁ in each cell, averaged over the training sets."""
        source, terms = context.source, context.kernel.linearization
        gamma = getattr(self.estimator, "gamma", terms.gamma)  # an estimator may set its own
        sums = defaultdict(list)
        for resample, cells in enumerate(self.sets):
            for cell, values in _eigenvalues(replace(context, resample=resample), cells):
                sums[cell].append(_resolvent_sum(values, cell.n, cell.shift + gamma))
        noise = self._noise_variance(source)
        scale = (1.0 if noise is None else noise) * terms.beta / source.d
        return Findings({cell: {self.name: scale * fmean(each)} for cell, each in sums.items()})

    def _noise_variance(self, source: Source) -> float | None:
        """Summed over the outputs, as the variance is. None where it is unknown."""
        known = source.knows_f or self.decomposition == "noise"
        return source.noise**2 * source.outputs if known else None


def _eigenvalues(context: Context, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Tensor]]:
    """Those of X̃ that can be nonzero, from a QR factor of its root that grows with n."""
    terms, x = context.kernel.linearization, context.inputs(cells[-1].n)
    d = x.shape[1]
    factor, done = x.new_empty(0, d + 1), 0
    for n, group in groupby(cells, key=lambda cell: cell.n):
        for rows in blocks(n - done, qr_rows(d + 1)):
            scaled = x[done:n][rows] * math.sqrt(terms.beta / d)
            fresh = torch.nn.functional.pad(scaled, (0, 1), value=math.sqrt(terms.alpha))
            factor = torch.cat([factor, fresh])
            if len(factor) > d + 1:
                factor = torch.linalg.qr(factor, mode="r").R
        done, values = n, torch.linalg.svdvals(factor, driver=svd_driver(factor)).square()
        yield from ((cell, values) for cell in group)


def _resolvent_sum(values: Tensor, n: int, b: float) -> float:
    """N(b), without the directions that the rank rule drops from X̃ + bI."""
    shifted = (values + b).abs()
    kept = shifted > cutoff(n, shifted.max().item())
    return (values[kept] / shifted[kept] / shifted[kept]).sum().item()


def bound_rate(decay: str, scale: ArrayLike, b: ArrayLike, rank: ArrayLike, a: float) -> Array:
    """The order of N(b) for n < d, where μ_i(X̃) is `scale` times 1/i, i^(−2a) or e^(−ai).

    The paper's `scale` is n. Its harmonic rate leaves out the factor `harmonic_logarithm`.
    """
    scale, b, rank = (np.asarray(each, dtype=float) for each in (scale, b, rank))
    if decay == "harmonic":
        return scale / b**2
    if decay == "polynomial" and a > 0.5:
        return (scale / b) ** (1 / (2 * a)) / b
    if decay == "exponential":
        return 1 / (b + scale * np.exp(-a * (rank + 1))) - 1 / (b + scale * np.exp(-a))
    remedy = "N(b) has a rate for harmonic, exponential, and polynomial with data.rate above 0.5."
    raise bad_value("data.decay", decay, remedy)


def harmonic_logarithm(scale: ArrayLike, b: ArrayLike, rank: ArrayLike) -> Array:
    return np.log1p(np.multiply(b, rank) / np.asarray(scale))


def bound_peak(ridge: float, ridge_decay: float, gamma: float) -> float:
    """n*, where the harmonic rate n/(c̄n^(1−ϑ) + γ)² is largest. Infinite if it only rises."""
    if ridge_decay >= 0.5 or ridge == 0:
        return math.inf
    return (gamma / (ridge * (1 - 2 * ridge_decay))) ** (1 / (1 - ridge_decay))
