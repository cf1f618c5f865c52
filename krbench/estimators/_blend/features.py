"""The forms in which members see the inputs. None depends on a column's units or origin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from krbench.estimators._blend.skew import Unskew

_CLIP = 5.0  # in standard deviations
_FLAG_STEP = 1.5  # between a flag's two values. Standardising would let a rare one outweigh others
_MOST_WAVES, _WAVES_IN_ALL = 8, 256  # for one column, and for all


@dataclass(frozen=True, eq=False)
class Form:
    """A map from rows of inputs to features."""

    features: Callable[[Tensor], Tensor]
    columns: Tensor  # the input that each feature comes from


def forms_of(x: Tensor) -> dict[str, Form]:
    """`flags` has the inputs with two values, and every other form those with more."""
    least, most = x.aminmax(dim=0)
    many = ((x != least) & (x != most)).any(0)
    numbers, flags = many.nonzero()[:, 0], (~many & (least < most)).nonzero()[:, 0]
    step = (most - least)[flags] / _FLAG_STEP
    forms = {"flags": Form(partial(_clipped, _Affine(flags, x[:, flags].mean(0), step)), flags)}
    if not len(numbers):
        return forms
    ordered = x[:, numbers].sort(0).values
    tamed = _without_outliers(ordered)
    standard = _Affine(numbers, *mean_and_deviation(tamed))
    standardised = (tamed - standard.centre) / standard.scale
    unskew = Unskew.of(standardised)
    unskewed = partial(_unskewed, standard, unskew, *mean_and_deviation(unskew(standardised)))
    count = max(1, min(_MOST_WAVES, _WAVES_IN_ALL // len(numbers)))
    return forms | {
        "clipped": Form(partial(_clipped, standard), numbers),
        "unskewed": Form(partial(_clipped, unskewed), numbers),
        "waves": Form(_Waves(numbers, ordered, count), numbers.repeat_interleave(count)),
    }


def most_features(d: int) -> int:
    """That a member can have."""
    return d + min(_MOST_WAVES * d, max(_WAVES_IN_ALL, d))


def side_by_side(forms: Sequence[Form], x: Tensor) -> Tensor:
    return torch.cat([form.features(x) for form in forms], 1)


def mean_and_deviation(values: Tensor) -> tuple[Tensor, Tensor]:
    """Of columns that vary. No square overflows or underflows."""
    mean = values.mean(0)
    size = (values - mean).abs().amax(0)
    return mean, size * ((values - mean) / size).square().mean(0).sqrt()


def _without_outliers(ordered: Tensor) -> Tensor:
    """One wild value would set the scale, and so squeeze all the others into a point."""
    tail = math.ceil(len(ordered) / 25)
    low, high = ordered[tail], ordered[-1 - tail]
    reach = torch.where(high > low, 5 * (high - low), math.inf)
    return ordered.clamp(low - reach, high + reach)


@dataclass(frozen=True, eq=False)
class _Affine:
    columns: Tensor
    centre: Tensor
    scale: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        return (x[:, self.columns] - self.centre) / self.scale


def _unskewed(standard: _Affine, unskew: Unskew, mean: Tensor, scale: Tensor, x: Tensor) -> Tensor:
    return (unskew(standard(x)) - mean) / scale


def _clipped(standardised: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """t/√(1 + t²/25), which never passes 5."""
    return _CLIP * (standardised(x) / _CLIP).atan().sin()


class _Waves:
    """cos(kπu)/k for k = 1, 2, …, where u is a value's mid-rank share.

    Summed over all k, their squared differences are a multiple of |Δu|. So a kernel on these is
    rough, as trees are, and still costs only a matrix product.
    """

    def __init__(self, columns: Tensor, ordered: Tensor, count: int) -> None:
        self._columns, self._values = columns, ordered.T.contiguous()
        ends = [torch.searchsorted(self._values, self._values, right=end) for end in (False, True)]
        self._shares = (ends[0] + ends[1]).to(ordered) / (2 * len(ordered))
        self._orders = torch.arange(1, count + 1).to(ordered)
        waves = self._waves(self._shares)
        self._mean, self._scale = waves.mean(0), waves.var(0, correction=0).sum(1, True).sqrt()

    def __call__(self, x: Tensor) -> Tensor:
        return ((self._waves(self.ranks(x)) - self._mean) / self._scale).flatten(1)

    def ranks(self, x: Tensor) -> Tensor:
        """A row for each column, interpolated between the training values."""
        new = x[:, self._columns].T.contiguous()
        above = torch.searchsorted(self._values, new)
        pair = (above - 1).clamp(min=0), above.clamp(max=self._values.shape[1] - 1)
        low, high = (self._values.gather(1, index) for index in pair)
        along = torch.where(high > low, (new - low) / (high - low), 0)
        return self._shares.gather(1, pair[0]).lerp(self._shares.gather(1, pair[1]), along)

    def _waves(self, ranks: Tensor) -> Tensor:
        return (math.pi * ranks.T[:, :, None] * self._orders).cos_().div_(self._orders)
