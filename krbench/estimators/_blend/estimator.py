"""`Blend`, its fit in the labels' own units, and what that fit says it learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from krbench._base.rows import Array
from krbench._solvers.blas import one_scipy_thread
from krbench._solvers.problem import Cost, Shape
from krbench._solvers.route import CALL, CHOLESKY, matrix_flops, prediction_bytes, triangle_bytes
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._blend.features import forms_of, mean_and_deviation, most_features
from krbench.estimators._blend.member import Rows, searched_rows
from krbench.estimators._blend.mixture import Mixture, fit_mixture
from krbench.estimators._blend.recipes import RECIPES, Recipe
from krbench.estimators._gp.relevance import by_column
from krbench.estimators._training import Training

_USUAL_STEPS = 8
_DESIGN_BYTES = 10_000  # for each feature, at most


@dataclass(frozen=True)
class Blend(Estimator):
    """A weighted mean of five small Gaussian processes, with predictive deviations.

    It brings its own kernels and has no settings. Each member chooses its kernel by marginal
    likelihood, on at most 2,000 rows, and then solves on all n.
    """

    _recipes: ClassVar[Mapping[str, Recipe]] = RECIPES

    def fit(self, train: Training) -> "Blended":
        device = train._context.kernel.device
        x, y = (torch.tensor(values, device=device) for values in (train.x, train.y))
        varies = (y != y[0]).any(0)
        if not varies.any():
            return Blended(None, y[0], torch.zeros_like(y[0]))
        centre, scale = y[0].clone(), torch.zeros_like(y[0])
        centre[varies], scale[varies] = mean_and_deviation(y[:, varies])
        words = torch.tensor(np.unique(train.columns, return_inverse=True)[1], device=device)
        groups = None
        if train.groups is not None and 1 < len(np.unique(train.groups)) < train.n:
            groups = torch.tensor(train.groups, device=device)
        standardised = ((y - centre) / scale)[:, varies]
        rows = Rows(x, standardised, groups, forms_of(x), words, x.new_ones(len(x)))
        with one_scipy_thread():
            mixture = fit_mixture(self._recipes, rows)
        weights = {name: mixture.weights.get(name, 0.0) for name in self._recipes}
        chosen = {"weights": weights, "relevance": self._relevance(mixture, train.columns)}
        return Blended(mixture, centre, scale, chosen)

    def _relevance(self, mixture: Mixture, names: Sequence[str]) -> dict[str, float]:
        """Each column's share of the members' mean squared slopes, in deviations of a feature."""
        shares: list[tuple[str, float]] = []
        for name, weight in mixture.weights.items():
            member = mixture.members[self._recipes[name].rotates or name]
            squares = member.gradients().square().mean((0, 2))
            squares *= member.process.x.square().mean(0)
            parts = (weight * squares / squares.sum()).nan_to_num(0)
            shares += zip([names[j] for j in member.columns.tolist()], parts.tolist(), strict=True)
        return by_column(shares)

    def cost(self, n: int, shape: Shape) -> Cost:
        features, count = most_features(shape.d), len(self._recipes)
        rows = searched_rows(n, features)
        step = 2 * CALL + 3 * CHOLESKY * rows**3 + (500 + 6 * features) * rows**2
        solve = (2 * CHOLESKY * n + shape.n_test) * n**2 + 3 * matrix_flops(n, shape)
        kept = count * (triangle_bytes(n) + 8 * n * features) + 64 * n * features
        working = max(64 * rows**2 + _DESIGN_BYTES * features, 3 * prediction_bytes(n, 1, shape))
        plan = f"each fit has {count} members, which search on up to {rows:,} rows"
        return Cost(count * (_USUAL_STEPS * step + solve), kept + working, (plan,))


@dataclass(frozen=True, eq=False)
class Blended(Fitted):
    """An output that never varied is predicted as that constant, with a deviation of 0."""

    mixture: Mixture | None
    centre: Tensor
    scale: Tensor
    chosen: Mapping[str, Any] = field(default_factory=dict)

    def predict(self, x: Array) -> Array:
        values = self.centre.repeat(len(x), 1)
        if self.mixture:
            varies = self.scale > 0
            values[:, varies] += self.scale[varies] * self.mixture.predict(self._tensor(x))
        return values.cpu().numpy()

    def deviation(self, x: Array) -> Array:
        values = self.scale.repeat(len(x), 1)
        if self.mixture:
            values[:, self.scale > 0] *= self.mixture.variance(self._tensor(x)).sqrt()
        return values.cpu().numpy()

    def _tensor(self, x: Array) -> Tensor:
        return self.centre.new_tensor(np.ascontiguousarray(x))
