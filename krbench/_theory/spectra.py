"""The eigenvalues of K and of the matrices that stand in for it, and the law they decay by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from krbench._base import grid
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._extras.base import Context, Extra, Findings
from krbench._solvers.eigh import check_size
from krbench._solvers.matrices import evaluate
from krbench._solvers.problem import Cost, System
from krbench._solvers.rank import cutoff
from krbench._theory.exponents import exponents
from krbench.data._base import Array
from krbench.estimators._linearized import LinearizedFeatures
from krbench.estimators._smoother import LinearSmoother
from krbench.kernels._bound import BoundKernel

_FEWEST_FITTED, _MOST_FITTED = 4, 60
_HARMONIC_RATES = (0.4, 0.6)
_SQUARES_HELD = 5  # K, another matrix, the next one, and the copies that LAPACK works on


@dataclass(frozen=True)
class Spectra(Extra):
    """A row for each eigenvalue of each matrix on the first `spectrum` rows, largest first."""

    name, needs = "spectrum", "system"
    columns = ()
    estimator: LinearSmoother
    spectrum: int

    def check(self, context: Context) -> list[Note]:
        grid.check_pool("spectrum", self.spectrum, context.source.pool)
        check_size("spectrum", self.spectrum, context.kernel.device)
        return []

    def cost(self, context: Context) -> Cost:
        n, features = self.spectrum, self.estimator._system_at(context, self.spectrum).features
        width = max(context.source.d, features.count if features else 0)
        remedy = "Give a smaller size; it need not be one of n."
        return Cost(0, 8.0 * n * (_SQUARES_HELD * n + 4 * width), remedy=remedy)

    def of_trial(self, context: Context) -> Findings:
        kernel, n, x = context.kernel, self.spectrum, context.inputs(self.spectrum)
        exact = evaluate(kernel, x, x)
        tables = [_described("K", exact).assign(spectral_distance=0.0, frobenius_distance=0.0)]
        target = context.source.train(context.seed, context.trial, n).f
        target = target - target.mean(0) if context.source.centred else target
        columns = _exponents(tables[0].iloc[0], exact, target)
        for name, matrix in _stand_ins(kernel, self.estimator._system_at(context, n), x):
            table = _described(name, matrix)
            difference = matrix.sub_(exact)
            table["spectral_distance"] = torch.linalg.eigvalsh(difference).abs().max().item()
            table["frobenius_distance"] = torch.linalg.matrix_norm(difference).item()
            tables.append(table)
        spectra = pd.concat(tables, ignore_index=True).assign(n=n)
        return Findings(dict.fromkeys(self.sets[0], columns), spectra=spectra)


def _exponents(described: pd.Series, matrix: Tensor, target: Array) -> dict[str, Any]:
    """Over the leading eigenvalues, to which the decay was fitted."""
    if pd.isna(described["decay"]):
        return {}
    leading = slice(described["decay_first"] - 1, described["decay_last"])
    values, vectors = (part.cpu().numpy()[..., ::-1] for part in torch.linalg.eigh(matrix))
    energies = ((vectors[:, leading].T @ target) ** 2).sum(axis=1)
    return exponents(values[leading], energies) | {"spectrum_decay": described["decay"]}


def _stand_ins(kernel: BoundKernel, system: System, x: Tensor) -> Iterator[tuple[str, Tensor]]:
    if system.kernel is not kernel:
        yield "stand_in", _plus_identity(system.kernel(x, x), system.implicit_ridge)
    try:
        terms = kernel.linearization
    except KrbenchError:
        return
    yield "K_lin", _plus_identity(LinearizedFeatures(kernel).kernel(x, x), terms.gamma)
    scale = terms.beta / x.shape[1]
    yield "X_tilde", (x @ x.T).mul_(scale).add_(terms.alpha)
    yield "linear", (x @ x.T).mul_(scale)


def _plus_identity(matrix: Tensor, amount: float) -> Tensor:
    matrix.diagonal().add_(amount)
    return matrix


def _described(name: str, matrix: Tensor) -> pd.DataFrame:
    n, values = len(matrix), torch.linalg.eigvalsh(matrix).flip(0).cpu().numpy()
    # The first eigenvalue is the mean's if the constant vector alone reaches half of it.
    skipped = int(matrix.sum().item() / n > values[0] / 2)
    # Further down, a sample's eigenvalues fall away from the population's.
    leading = values[skipped:][: min(max(n // 4, _FEWEST_FITTED), _MOST_FITTED)]
    least = cutoff(n, np.abs(values).max())
    leading = leading[leading > least]
    columns = {"matrix": name, "index": np.arange(1, n + 1), "eigenvalue": values, "cutoff": least}
    window = {"decay_first": skipped + 1, "decay_last": skipped + len(leading)}
    return pd.DataFrame(columns | window | fitted_decay(leading))


def fitted_decay(values: Array) -> dict[str, Any]:
    """The better of i^(−2a) and e^(−ai), by least squares on the logarithm of positive values."""
    if len(values) < _FEWEST_FITTED or values[0] - values[-1] <= 1e-9 * values[0]:
        return {"decay": None, "decay_rate": np.nan, "decay_r2": np.nan}
    index, logs = np.arange(1.0, len(values) + 1), np.log(values)
    laws = {"polynomial": -2 * np.log(index), "exponential": -index}
    quality = {name: np.corrcoef(law, logs)[0, 1] ** 2 for name, law in laws.items()}
    best = max(quality, key=quality.__getitem__)
    rate = np.polyfit(laws[best], logs, 1)[0]
    harmonic = best == "polynomial" and _HARMONIC_RATES[0] <= rate <= _HARMONIC_RATES[1]
    name = "harmonic" if harmonic else best
    return {"decay": name, "decay_rate": rate, "decay_r2": quality[best]}
