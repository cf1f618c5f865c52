"""Noise whose variance follows the prediction, as that of prices, times and counts does."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

_PENALTIES = (0.0, 4.0, 8.0)  # on the constant, the slope and the bend
_STEPS, _PACE = 15, 0.7
_MOST = 5.0  # log variance, either way
_QUANTILES = 32
_BLUR = 0.05  # in residuals. Predictions that differ by less have about the same rank


@dataclass(frozen=True, eq=False)
class Noise:
    """The log of the variance is quadratic in the prediction's rank, and about 0 on average."""

    quantiles: Tensor  # of the left-out predictions
    blur: Tensor
    coefficients: Tensor

    @classmethod
    def of(cls, predictions: Tensor, residuals: Tensor, stiffness: float = 1) -> Self:
        """A penalised gamma regression of the squared residuals, by Fisher's scoring.

        With several outputs no one prediction ranks the rows, and the noise is constant.
        """
        shares = (torch.arange(_QUANTILES).to(residuals) + 0.5) / _QUANTILES
        squares, found = residuals[:, 0].square(), residuals.new_zeros(3)
        noise = cls(predictions[:, 0].quantile(shares), _BLUR * squares.mean().sqrt(), found)
        terms, penalties = noise._terms(predictions), stiffness * found.new_tensor(_PENALTIES)
        inverse = (terms.T @ terms + penalties.diag()).inverse()
        for _ in range(_STEPS * (residuals.shape[1] == 1)):
            excess = squares / squares.mean() * (-terms @ found).exp() - 1
            found += _PACE * inverse @ (excess @ terms - penalties * found)
        found[0] = 0
        return noise

    def __call__(self, predictions: Tensor) -> Tensor:
        return (self._terms(predictions) @ self.coefficients).clamp(-_MOST, _MOST).exp()

    def _terms(self, predictions: Tensor) -> Tensor:
        ranks = ((predictions[:, :1] - self.quantiles) / self.blur).tanh().mean(1)
        return torch.stack([torch.ones_like(ranks), ranks, ranks.square() - 1 / 3], 1)
