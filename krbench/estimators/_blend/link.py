"""From a process's own scale back to that of the labels."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from krbench.estimators._blend.skew import Unskew


@dataclass(frozen=True, eq=False)
class Link:
    warp: Unskew
    ceiling: Tensor  # of the process's predictions, which an exponential would blow up
    lift: Tensor  # a logarithm, or a robust fit, predicts less than the mean of skewed labels

    @classmethod
    def of(cls, y: Tensor, warped: bool) -> Self:
        warp = Unskew.of(y, bent=warped)
        room = warp(y).std(0) / 2 if warped else math.inf
        return cls(warp, warp(y).amax(0) + room, torch.zeros_like(y[0]))

    def unbiased(self, left_out: Tensor, y: Tensor) -> Self:
        """With the lift at which these left-out predictions have the labels' mean."""
        own = left_out.minimum(self.ceiling)
        lift = (y - self.warp.inverse(own)).sum(0) / self.warp.stretch(own).sum(0)
        return replace(self, lift=lift)

    def mean(self, own: Tensor) -> Tensor:
        own = own.minimum(self.ceiling)
        return self.warp.inverse(own) + self.lift * self.warp.stretch(own)

    def variance(self, own: Tensor, variance: Tensor) -> Tensor:
        """Through the slope of `mean`."""
        lifted = 1 + self.warp.bend * self.warp.sign * self.lift
        return variance * (lifted * self.warp.stretch(own.minimum(self.ceiling))).square()
