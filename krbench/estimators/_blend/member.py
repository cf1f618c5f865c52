"""One Gaussian process of the blend: searched on a part of the rows, and solved on all."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from krbench._base.rows import Indices
from krbench.estimators._blend.family import family_of
from krbench.estimators._blend.features import Form, side_by_side
from krbench.estimators._blend.kernel import Kernel
from krbench.estimators._blend.link import Link
from krbench.estimators._blend.posterior import Posterior
from krbench.estimators._blend.recipes import Recipe
from krbench.estimators._blend.search import search
from krbench.estimators._gp.left_out import LeftOut
from krbench.estimators._gp.process import Process, solve

_MOST_ROWS = 2000  # that a search reads
_MOST_PRODUCTS = 2 * 10**9  # rows² · features, which leaves fewer rows to a search on wide data
_GRADIENT_ROWS, _GRADIENT_OUTPUTS = 400, 10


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

    def gradients(self) -> Tensor:
        """Of the process in its features, at some training rows: (rows, features, outputs)."""
        z, weights = self.process.x, self.process.weights[:, :_GRADIENT_OUTPUTS]
        return self.kernel.gradients(z[_spaced(len(z), _GRADIENT_ROWS)], z, weights)


def searched_rows(n: int, features: int) -> int:
    return min(n, _MOST_ROWS, math.isqrt(_MOST_PRODUCTS // max(features, 1)))


def fit_member(recipe: Recipe, rows: Rows) -> Member:
    """The rows of a group are not independent evidence.

    One search reads a single row of each, which suits near copies. Another gives each group a noise
    of its own, which suits a few large groups. Left-out groups decide between the two.
    """
    everything = np.arange(len(rows.x))
    if rows.groups is None:
        return _fitted(recipe, rows, everything)
    _, firsts, codes = np.unique(rows.groups.cpu().numpy(), return_index=True, return_inverse=True)
    members = [_fitted(recipe, rows, firsts)]
    if not all(torch.equal(part, part[firsts[codes]]) for part in (rows.x, rows.y)):
        members.append(_fitted(recipe, rows, everything, rows.groups))
    return min(members, key=lambda member: member.left_out.residuals.norm().item())


def _fitted(recipe: Recipe, rows: Rows, searched: Indices, sharing: Tensor | None = None) -> Member:
    forms = {name: rows.forms[name] for name in recipe.curved if name in rows.forms}
    inputs = partial(side_by_side, tuple(forms.values()))
    columns = torch.cat([form.columns for form in forms.values()])
    link = Link.of(rows.y, recipe.warped)
    y = link.warp(rows.y)

    part = searched[_spaced(len(searched), searched_rows(len(searched), len(columns)))]
    z = inputs(rows.x[part])
    family = family_of(recipe, forms, rows.words, z, y[part])
    together = None if sharing is None else sharing[part, None] == sharing[part]
    posterior = Posterior(family, z, y[part], rows.noise[part], together)
    (kernel, shared, shift), freedom = search(posterior, recipe.restarts)
    # m copies of a row, each with m times the noise, tell as much as the row alone.
    shift *= len(y) / len(searched)
    shared *= sharing is not None
    process = solve(kernel, rows.x, y, shift * rows.noise, rows.groups, inputs, shared)

    residuals, variances = process.left_out
    own = y - residuals
    link = link.unbiased(own, rows.y)
    left_out = LeftOut(rows.y - link.mean(own), link.variance(own, variances * process.scale))
    optimism = freedom / len(searched)
    return Member(process, kernel, inputs, columns, link, shift, recipe.varied, left_out, optimism)


def _spaced(n: int, most: int) -> Indices:
    """The head of a sorted table is not typical of it."""
    count = min(n, most)
    return np.arange(count) * n // count
