"""Fit the members in turn, and weigh them by their left-out errors."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from krbench.estimators._blend.member import Member, Rows, fit_member
from krbench.estimators._blend.noise import Noise
from krbench.estimators._blend.recipes import Recipe
from krbench.estimators._blend.rotation import ROWS_A_FEATURE, rotated
from krbench.estimators._gp.left_out import LeftOut

_KEENNESS, _LEAST_WEIGHT = 0.35, 0.01
_TAILS = 4  # the degrees of freedom of the robust member's Student noise


@dataclass(frozen=True, eq=False)
class Mixture:
    """Of standardised labels."""

    members: Mapping[str, Member]
    weights: Mapping[str, float]
    left_out: LeftOut
    noise: Noise  # of the members, in the first one's prediction
    correction: Noise  # of the variance, in the mixture's own prediction
    widening: float  # of the variance, for what the searches and σ² leave uncertain

    @classmethod
    def of(cls, members: Mapping[str, Member], rows: Rows) -> Self:
        """Left-out errors flatter a member whose search saw those rows, so each is penalised."""
        count = len(rows.y if rows.groups is None else rows.groups.unique())
        residuals, variances = map(
            torch.stack, zip(*(m.left_out for m in members.values()), strict=True)
        )
        errors = residuals.square().mean((1, 2))
        optimism = errors.new_tensor([each.optimism for each in members.values()])
        weights = (-_KEENNESS * math.sqrt(count) * (errors.log() + 4 * optimism)).softmax(0)
        weights *= weights >= _LEAST_WEIGHT
        weights /= weights.sum()
        left_out = LeftOut(_mean(weights, residuals), _mean(weights, variances.log()).exp())
        scores = left_out.residuals * (left_out.variances.mean() / left_out.variances).sqrt()
        return cls(
            members,
            dict(zip(members, weights.tolist(), strict=True)),
            left_out,
            Noise.of(_predictions(rows.y, residuals[0]), residuals[0]),
            Noise.of(_predictions(rows.y, left_out.residuals), scores, stiffness=4),
            math.exp(2.5 * (weights @ optimism).item() + 2 / count),
        )

    def predict(self, x: Tensor) -> Tensor:
        weights, members = self._used()
        return _mean(weights, torch.stack([member.predict(x) for member in members]))

    def variance(self, x: Tensor) -> Tensor:
        """The geometric mean of the members' variances, plus the scatter of their predictions."""
        weights, members = self._used()
        noise = self.noise(next(iter(self.members.values())).predict(x))
        means, variances = map(
            torch.stack, zip(*(m.moments(x, noise) for m in members), strict=True)
        )
        mean = _mean(weights, means)
        variance = _mean(weights, variances.log()).exp() + _mean(weights, (means - mean).square())
        return variance * self.correction(mean)[:, None] * self.widening

    def _used(self) -> tuple[Tensor, list[Member]]:
        names = [name for name, weight in self.weights.items() if weight]
        weights = self.left_out.residuals.new_tensor([self.weights[name] for name in names])
        return weights, [self.members[name] for name in names]


def fit_mixture(recipes: Mapping[str, Recipe], rows: Rows) -> Mixture:
    (name, first), *others = recipes.items()
    members = {name: fit_member(first, rows)}
    pilot = Mixture.of(members.copy(), rows)
    if not len(members[name].columns):  # no input varies
        return pilot
    levels = pilot.noise(_predictions(rows.y, pilot.left_out.residuals))
    for name, recipe in others:
        own = replace(rows, noise=levels) if recipe.varied else rows
        if recipe.robust:
            own = replace(own, noise=own.noise * _surprises(Mixture.of(members, rows).left_out))
        if not recipe.rotates:
            members[name] = fit_member(recipe, own)
        elif len(rows.x) >= ROWS_A_FEATURE * len((base := members[recipe.rotates]).columns):
            # Its directions come from the labels too, and no count of parameters shows that.
            member = fit_member(recipe, rotated(own, base))
            members[name] = replace(member, optimism=2.5 * (member.optimism + base.optimism))
    return Mixture.of(members, rows)


def _predictions(y: Tensor, residuals: Tensor) -> Tensor:
    """Leaving a label out moves the mean against it, and a noise must not read it from that."""
    return y - residuals * (1 - 1 / len(y))


def _surprises(left_out: LeftOut) -> Tensor:
    """By how much Student's t multiplies each row's noise, given its left-out residual."""
    squares = (left_out.residuals.square() / left_out.variances).mean(1)
    usual = 2 * squares.median().clamp(min=1e-3 * squares.mean())
    return (_TAILS + squares / usual) / (_TAILS + 1)


def _mean(weights: Tensor, values: Tensor) -> Tensor:
    return torch.tensordot(weights, values, 1)
