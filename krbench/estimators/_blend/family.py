"""A member's parameters, and their prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from krbench.estimators._blend.features import Form
from krbench.estimators._blend.kernel import Kernel
from krbench.estimators._blend.recipes import Recipe
from krbench.estimators._gp.likelihood import WithSlopes
from krbench.kernels import Matern

_FIRST_NOISE, _LEAST_SHIFT = 0.1, 1e-8
# The prior's deviations, of logarithms: for a noise, a part of the kernel, and a form within it.
_OF_NOISE, _OF_PART, _OF_FORM = 2.0, 1.5, 1.2
_OF_LEVEL = 0.5  # how far a word's levels stray from its relevance, in the member's spread
_MOST_RELEVANCES = 200


class Setting(NamedTuple):
    kernel: Kernel
    shared: float  # the noise that the rows of a group share, if there are groups
    shift: float


@dataclass(frozen=True, eq=False)
class Family:
    """The logs of the kernel's weights, then of the two noises, are `start + design @ parameters`.

    The parameters are a level for each form in each part of the kernel, a relevance for each
    input, which all its features share, and the noises'. Their prior is normal, about 0.
    """

    profile: WithSlopes
    parts: int  # 1 without the linear part
    start: Tensor
    design: Tensor
    precision: Tensor

    def at(self, parameters: Tensor) -> Setting:
        """The shift stays above the rounding of the kernel's values."""
        weights = (self.start + self.design @ parameters).exp()
        curved, *straight = weights[:-2].view(self.parts, -1)
        kernel = Kernel(self.profile, curved, straight[0] if straight else None)
        shared, shift = weights[-2:].tolist()
        return Setting(kernel, shared, shift + _LEAST_SHIFT * (1 + weights.sum().item()))


def family_of(
    recipe: Recipe, forms: Mapping[str, Form], words: Tensor, z: Tensor, y: Tensor
) -> Family:
    """For the features z of these forms. The levels of one word have the same number in `words`."""
    ones = z.new_ones
    of_form = torch.block_diag(*[ones(len(form.columns), 1) for form in forms.values()])
    # The flags and the numbers count once each, in however many forms the numbers come.
    variance = (z.square().mean(0) @ of_form)[:2].sum().clamp(min=1)
    parts = [part for part in (recipe.curved, recipe.straight) if part]
    starts = [of_form @ z.new_tensor([part[name] for name in forms]) / variance for part in parts]

    columns = torch.cat([form.columns for form in forms.values()])
    free = _with_relevance(columns, z, y) if recipe.spread else columns[:0]
    together = (words[free, None] == words[free]).to(z)
    relevances = recipe.spread**2 * (together + torch.diag(_OF_LEVEL**2 * (together.sum(0) > 1)))
    levels = _OF_PART**2 + torch.diag(_OF_FORM**2 * ones(len(forms)))
    prior = torch.block_diag(*[levels] * len(parts), relevances, torch.diag(_OF_NOISE**2 * ones(2)))
    of_input = (columns[:, None] == free).to(z).repeat(len(parts), 1)
    design = torch.cat([torch.block_diag(*[of_form] * len(parts)), of_input], 1)
    return Family(
        partial(Matern(nu=recipe.nu)._with_slopes, d=1),
        len(parts),
        torch.cat([*starts, _FIRST_NOISE * ones(2)]).log(),
        torch.block_diag(design, torch.diag(ones(2))),
        prior.inverse(),
    )


def _with_relevance(columns: Tensor, z: Tensor, y: Tensor) -> Tensor:
    """On wide data, only the inputs that covary most with the labels get one of their own."""
    inputs, of_feature = columns.unique(return_inverse=True)
    if len(inputs) <= _MOST_RELEVANCES:
        return inputs
    by_feature = ((z - z.mean(0)).T @ y).square().sum(1)
    strengths = z.new_zeros(len(inputs)).index_add_(0, of_feature, by_feature)
    # In float32, so that rounding does not decide between equal inputs.
    return inputs[strengths.float().argsort(descending=True, stable=True)[:_MOST_RELEVANCES]]
