"""Fit the members in turn, and weigh them by their left-out errors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from krbench.estimators._blend.member import Member, Rows, fit_member
from krbench.estimators._blend.noise import Noise
from krbench.estimators._blend.recipes import Recipe
from krbench.estimators._blend.rotation import ROWS_A_FEATURE, rotated

_KEENNESS, _LEAST_WEIGHT = 0.35, 0.01
_TAILS = 4  # the degrees of freedom of the robust member's Student noise


@dataclass(frozen=True, eq=False)
class Mixture:
    """Of standardised labels."""

    members: Mapping[str, Member]
    weights: Mapping[str, float]
    noise: Noise
    widening: float  # of the variance, for what the searches and σ² leave uncertain

    @classmethod
    def of(cls, members: Mapping[str, Member], noise: Noise, rows: Rows) -> Self:
        """Left-out errors flatter a member whose search saw those rows, so each is penalised."""
        count = len(rows.y if rows.groups is None else rows.groups.unique())
        errors = torch.stack([each.left_out.residuals.square().mean() for each in members.values()])
        optimism = errors.new_tensor([each.optimism for each in members.values()])
        weights = (-_KEENNESS * math.sqrt(count) * (errors.log() + 4 * optimism)).softmax(0)
        weights *= weights >= _LEAST_WEIGHT
        weights /= weights.sum()
        widening = math.exp(2.5 * (weights @ optimism).item() + 2 / count)
        return cls(members, dict(zip(members, weights.tolist(), strict=True)), noise, widening)

    def predict(self, x: Tensor) -> Tensor:
        weights, members = self._used()
        return _mean(weights, [member.predict(x) for member in members])

    def variance(self, x: Tensor) -> Tensor:
        """The geometric mean of the members' variances, plus the scatter of their predictions."""
        weights, members = self._used()
        noise = self.noise(next(iter(self.members.values())).predict(x))
        means, variances = zip(*(member.moments(x, noise) for member in members), strict=True)
        scatter = _mean(weights, [(mean - _mean(weights, means)).square() for mean in means])
        return self.widening * (_mean(weights, [each.log() for each in variances]).exp() + scatter)

    def _used(self) -> tuple[list[float], list[Member]]:
        names = [name for name, weight in self.weights.items() if weight]
        return [self.weights[name] for name in names], [self.members[name] for name in names]


def fit_mixture(recipes: Mapping[str, Recipe], rows: Rows) -> Mixture:
    (name, first), *others = recipes.items()
    members = {name: fit_member(first, rows)}
    noise, levels = Noise.of(rows.y, members[name].left_out.residuals)
    if not len(members[name].columns):  # no input varies
        return Mixture.of(members, noise, rows)
    for name, recipe in others:
        own = replace(rows, noise=levels) if recipe.varied else rows
        if recipe.robust:
            own = replace(own, noise=own.noise * _surprises(Mixture.of(members, noise, rows)))
        if not recipe.rotates:
            members[name] = fit_member(recipe, own)
        elif len(rows.x) >= ROWS_A_FEATURE * len((base := members[recipe.rotates]).columns):
            # Its directions come from the labels too, and no count of parameters shows that.
            member = fit_member(recipe, rotated(own, base))
            members[name] = replace(member, optimism=2.5 * (member.optimism + base.optimism))
    return Mixture.of(members, noise, rows)


def _surprises(mixture: Mixture) -> Tensor:
    """By how much Student's t multiplies each row's noise, given its left-out residual."""
    weights, members = mixture._used()
    residuals = _mean(weights, [member.left_out.residuals for member in members])
    variances = _mean(weights, [member.left_out.variances.log() for member in members]).exp()
    squares = (residuals.square() / variances).mean(1)
    usual = 2 * squares.median().clamp(min=1e-3 * squares.mean())
    return (_TAILS + squares / usual) / (_TAILS + 1)


def _mean(weights: list[float], values: Sequence[Tensor]) -> Tensor:
    return torch.tensordot(values[0].new_tensor(weights), torch.stack(list(values)), 1)
