"""One Gaussian process of the blend: searched on a part of the rows, and solved on all."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from krbench._base.rows import Indices
from krbench.estimators._blend.family import Family
from krbench.estimators._blend.features import Form, side_by_side
from krbench.estimators._blend.kernel import Kernel
from krbench.estimators._blend.link import Link
from krbench.estimators._blend.recipes import Recipe
from krbench.estimators._blend.search import search
from krbench.estimators._gp import Process, solve
from krbench.estimators._gp.left_out import LeftOut
from krbench.kernels import Matern

_MOST_ROWS = 2000  # that a search reads
_MOST_PRODUCTS = 2 * 10**9  # rows² · features, which leaves fewer rows to a search on wide data
_MOST_RELEVANCES = 200
_GRADIENT_ROWS, _GRADIENT_OUTPUTS = 400, 10
_OF_LEVEL = 0.5  # how far a word's levels stray from its relevance, in the member's spread
# Where one row of each group keeps this share of the rows, a search on all could add little.
_MOST_OF_THE_ROWS = 0.75


@dataclass(frozen=True, eq=False)
class Rows:
    x: Tensor
    y: Tensor  # standardised, and every output varies
    groups: Tensor | None
    forms: Mapping[str, Form]
    words: Tensor  # for each input, a number that the levels of one word share
    noise: Tensor  # each row's variance, up to a factor


@dataclass(frozen=True, eq=False)
class Member:
    process: Process
    kernel: Kernel
    inputs: Callable[[Tensor], Tensor]
    columns: Tensor  # the input behind each feature
    link: Link
    shift: float  # where the noise is 1
    varied: bool
    left_out: LeftOut  # of the labels themselves
    optimism: float  # the parameters that its search has in effect chosen, for each row

    def predict(self, x: Tensor) -> Tensor:
        return self.link.mean(self.process.predict(x))

    def moments(self, x: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance of new labels."""
        own = self.process.predict(x)
        variance = self.process.variance(x, self.shift * noise if self.varied else self.shift)
        return self.link.mean(own), self.link.variance(own, variance)

    @cached_property
    def gradients(self) -> Tensor:
        """Of the process in its features, at some training rows: (rows, features, outputs)."""
        z, weights = self.process.x, self.process.weights[:, :_GRADIENT_OUTPUTS]
        return self.kernel.gradients(z[_spaced(len(z), _GRADIENT_ROWS)], z, weights)


def searched_rows(n: int, features: int) -> int:
    return min(n, _MOST_ROWS, math.isqrt(_MOST_PRODUCTS // max(features, 1)))


def fit_member(recipe: Recipe, rows: Rows) -> Member:
    """The likelihood takes rows to be independent, and those of one group are not.

    So with groups the search reads one row of each, and all rows too if that leaves few. Left-out
    groups then decide.
    """
    everything = np.arange(len(rows.x))
    if rows.groups is None:
        return _fitted(recipe, rows, everything)
    firsts = np.sort(np.unique(rows.groups.cpu().numpy(), return_index=True)[1])
    members = [_fitted(recipe, rows, firsts)]
    if len(firsts) < _MOST_OF_THE_ROWS * len(everything):
        members.append(_fitted(recipe, rows, everything))
    return min(members, key=lambda member: member.left_out.residuals.norm().item())


def _fitted(recipe: Recipe, rows: Rows, searched: Indices) -> Member:
    forms = {name: rows.forms[name] for name in recipe.curved if name in rows.forms}
    inputs = partial(side_by_side, tuple(forms.values()))
    columns = torch.cat([form.columns for form in forms.values()])
    link = Link.of(rows.y, recipe.warped)
    y = link.warp(rows.y)

    part = searched[_spaced(len(searched), searched_rows(len(searched), len(columns)))]
    z = inputs(rows.x[part])
    family = _family(recipe, forms, z, *_relevances(recipe.spread, rows, columns, z, y[part]))
    found = search(family, z, y[part], rows.noise[part])
    # m copies of a row, each with m times the noise, tell as much as the row alone.
    shift = found.shift * len(y) / len(searched)
    process = solve(found.kernel, rows.x, y, shift * rows.noise, rows.groups, inputs)

    residuals, variances = process.left_out
    own = y - residuals
    link = link.unbiased(own, rows.y)
    left_out = LeftOut(rows.y - link.mean(own), link.variance(own, variances * process.scale))
    optimism = found.freedom / len(searched)
    return Member(
        process, found.kernel, inputs, columns, link, shift, recipe.varied, left_out, optimism
    )


def _spaced(n: int, most: int) -> Indices:
    """The head of a sorted table is not typical of it."""
    count = min(n, most)
    return np.arange(count) * n // count


def _family(
    recipe: Recipe, forms: Mapping[str, Form], z: Tensor, marks: Tensor, covariance: Tensor
) -> Family:
    sizes = [len(form.columns) for form in forms.values()]
    of_form = torch.block_diag(*[z.new_ones(size, 1) for size in sizes])
    variances = z.square().mean(0) @ of_form
    # The numbers count once, in however many forms they come.
    total = variances[0] + (variances[1] if len(variances) > 1 else 0)
    parts = [part for part in (recipe.curved, recipe.straight) if part]
    starts = [of_form @ z.new_tensor([part[name] for name in forms]) for part in parts]
    starts = [start / total.clamp(min=1) for start in starts]
    return Family.of(
        partial(Matern(nu=recipe.nu)._with_slopes, d=1), starts, of_form, marks, covariance
    )


def _relevances(
    spread: float, rows: Rows, columns: Tensor, z: Tensor, y: Tensor
) -> tuple[Tensor, Tensor]:
    """Which relevance each feature takes, and their prior covariance.

    On wide data only the inputs that correlate most with the labels get one.
    """
    free = columns.unique() if spread else columns[:0]
    if len(free) > _MOST_RELEVANCES:
        strengths = ((z - z.mean(0)).T @ y).square().sum(1)
        by_input = z.new_zeros(len(rows.words)).index_add_(0, columns, strengths)
        free = free[by_input[free].float().argsort(descending=True, stable=True)[:_MOST_RELEVANCES]]
    together = (rows.words[free, None] == rows.words[free]).to(z)
    covariance = together + torch.diag(_OF_LEVEL**2 * (together.sum(0) > 1))
    return (columns[:, None] == free).to(z), spread**2 * covariance
