"""The shifted logarithm that takes the skew out of a column, whatever its units and origin."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

# From a straight line to nearly log(t − min t), for t in standard deviations.
_BENDS = (1e-9, 1 / 3, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True, eq=False)
class Unskew:
    """log(1 + bu)/b for each column. u is the distance from the end of its short tail."""

    sign: Tensor
    end: Tensor
    bend: Tensor

    @classmethod
    def of(cls, t: Tensor, bent: bool = True) -> Self:
        """For standardised columns. Each takes the bend that leaves the least skew, or none."""
        sign = torch.where(_skew(t) < 0, -1.0, 1.0).to(t)
        end, bends = (sign * t).amin(0), t.new_tensor(_BENDS if bent else _BENDS[:1])
        skews = torch.stack([_skew(cls(sign, end, bend)(t)).abs() for bend in bends])
        # A column with two values keeps its skew under every bend, and so stays straight.
        return cls(sign, end, bends[(skews + 1e-3 * bends[:, None]).argmin(0)])

    def __call__(self, t: Tensor) -> Tensor:
        """Beyond the end it goes on as a straight line."""
        u = self.sign * t - self.end
        return (self.bend * u.clamp(min=0)).log1p() / self.bend + u.clamp(max=0)

    def inverse(self, bent: Tensor) -> Tensor:
        return self.sign * (self.end + (self.bend * bent).expm1() / self.bend)

    def stretch(self, bent: Tensor) -> Tensor:
        """The size of the inverse's slope."""
        return (self.bend * bent).exp()


def _skew(t: Tensor) -> Tensor:
    centred = t - t.mean(0)
    return centred.pow(3).mean(0) / centred.square().mean(0).pow(1.5)
