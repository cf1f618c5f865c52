"""Noise whose variance follows the prediction, as that of prices, times and counts does."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from krbench.estimators._blend.features import mid_ranks

_PENALTIES = (0.0, 4.0, 8.0)  # on the constant, the slope and the bend
_STEPS, _PACE = 15, 0.7
_MOST = 5.0  # log variance, either way


@dataclass(frozen=True, eq=False)
class Noise:
    """The log of the variance is quadratic in the prediction's rank, and about 0 on average."""

    ordered: Tensor  # the left-out predictions
    coefficients: Tensor

    @classmethod
    def of(cls, y: Tensor, residuals: Tensor) -> tuple[Self, Tensor]:
        """From left-out residuals, and with its value at each of their rows.

        It is a penalised gamma regression of their squares, by Fisher's scoring. With several
        outputs no one prediction ranks the rows, and the noise is constant.
        """
        # Leaving a label out moves the mean against it, and the noise must not read it from that.
        predictions = y - residuals * (1 - 1 / len(y))
        ordered = predictions[:, 0].sort().values
        squares = residuals[:, 0].square() / residuals[:, 0].square().mean()
        terms, penalties = _terms(ordered, predictions), ordered.new_tensor(_PENALTIES)
        inverse = (terms.T @ terms + penalties.diag()).inverse()
        found = ordered.new_zeros(3)
        for _ in range(_STEPS * (y.shape[1] == 1)):
            excess = squares * (-terms @ found).exp() - 1
            found += _PACE * inverse @ (excess @ terms - penalties * found)
        found[0] = 0
        noise = cls(ordered, found)
        return noise, noise(predictions)

    def __call__(self, predictions: Tensor) -> Tensor:
        return (_terms(self.ordered, predictions) @ self.coefficients).clamp(-_MOST, _MOST).exp()


def _terms(ordered: Tensor, predictions: Tensor) -> Tensor:
    ranks = mid_ranks(ordered[None], predictions[:, :1].T)[0] * 2 - 1
    return torch.stack([torch.ones_like(ranks), ranks, ranks.square() - 1 / 3], 1)
