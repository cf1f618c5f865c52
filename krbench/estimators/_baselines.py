"""Regressors that use no kernel, to set the kernel models against."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
import torch

from krbench._base.rows import Array, Indices
from krbench._solvers.problem import Cost, Shape
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._regressors import Regressors, together
from krbench.estimators._training import Training

# In multiples of the features' total variance, so that their units do not matter.
# Any lower, and nearly collinear features fit the rounding of the file that they came from.
_ALPHAS = np.logspace(-6, 6, 49)
_ORDINARY = 1e3


@dataclass
class _Constant(Fitted):
    value: Array
    spread: Array | None

    def predict(self, x: Array) -> Array:
        return np.tile(self.value, (len(x), 1))

    def deviation(self, x: Array) -> Array | None:
        return None if self.spread is None else np.tile(self.spread, (len(x), 1))


@dataclass
class _InOtherUnits(Fitted):
    """A fit to (y − origin)/unit."""

    inner: Fitted
    origin: Array
    unit: float

    def predict(self, x: Any) -> Array:
        return self.inner.predict(x) * self.unit + self.origin


@dataclass(frozen=True, eq=False)
class Baseline(Estimator):
    """One of scikit-learn's models, which have fixed tolerances, on labels of an ordinary size."""

    @abstractmethod
    def _fit(self, train: Training, y: Array) -> Fitted: ...

    def fit(self, train: Training) -> Fitted:
        # Ordinary labels stay as they are, since rounding decides between splits that tie.
        y = train.y
        ranges = np.ptp(y, axis=0)
        origin = np.where(abs(y[0]) > _ORDINARY * ranges, y[0], 0)
        unit = float(ranges.max()) or 1.0
        unit = 1.0 if 1 / _ORDINARY < unit < _ORDINARY**2 else unit
        return _InOtherUnits(self._fit(train, (y - origin) / unit), origin, unit)

    def _settings(self) -> dict[str, Any]:
        version = import_module("sklearn").__version__
        return super()._settings() | {"estimator.fingerprint": f"scikit-learn {version}"}


@dataclass(frozen=True)
class Mean(Estimator):
    """The mean of the n training labels. Its deviation is theirs, times √(1 + 1/n)."""

    _needs_features: ClassVar[bool] = False

    def fit(self, train: Training) -> Fitted:
        y, n = train.y, train.n
        return _Constant(y.mean(0), y.std(0, ddof=1) * math.sqrt(1 + 1 / n) if n > 1 else None)

    def cost(self, n: int, shape: Shape) -> Cost:
        return Cost(1e7, 0)


@dataclass(frozen=True)
class RidgeCV(Baseline):
    """Linear ridge regression with an intercept, its penalty chosen by exact leave-one-out.

    It is scikit-learn's `RidgeCV`, on 49 penalties from 1e-6 to 1e6 times the features' total
    variance. With `data.group`, whole groups are left out.
    """

    name = "ridge_cv"

    def _fit(self, train: Training, y: Array) -> Fitted:
        from sklearn import linear_model

        x, groups = train.x, train.groups
        variance = (x - x[0]).var(0).sum()
        if variance == 0 or (groups is not None and (groups == groups[0]).all()):
            return _Constant(y.mean(0), None)
        alphas = variance * _ALPHAS
        if groups is None:
            return Regressors.of(partial(linear_model.RidgeCV, alphas), x, together(y))
        alpha = alphas[left_out_errors(x, y, groups, alphas).argmin()]
        return Regressors.of(partial(linear_model.Ridge, alpha, solver="svd"), x, together(y))

    def cost(self, n: int, shape: Shape) -> Cost:
        rank = min(n, shape.d)
        flops = 5e8 + n * rank * (20 * shape.d + 50 * len(_ALPHAS) * shape.columns)
        return Cost(flops, 8 * (shape.d * (5 * n + shape.n_test) + 5 * rank**2))


def left_out_errors(x: Array, y: Array, groups: np.ndarray, alphas: Array) -> Array:
    """Linear ridge regression's mean squared error on each group when it is left out.

    With the hat matrix H = B diag(shrinkage) Bᵀ, those residuals are (I − H_gg)⁻¹(y − Hy)_g.
    """
    left, singular, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
    basis = np.column_stack([np.full(len(x), len(x) ** -0.5), left])
    shrinkage = np.ones((len(alphas), 1, basis.shape[1]))
    shrinkage[:, 0, 1:] = singular**2 / (singular**2 + alphas[:, None])
    y = y - y.mean(0)
    weights, errors = shrinkage.mT * (basis.T @ y), np.zeros(len(alphas))
    order = np.argsort(groups, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        rows = basis[members]
        residuals = y[members] - rows @ weights
        # H_gg is zero outside the span of Q, which keeps a large group's system small.
        q, r = np.linalg.qr(rows)
        inside = q.T @ residuals
        errors += np.square(residuals - q @ inside).sum((1, 2))
        slack = np.eye(len(r)) - (r * shrinkage) @ r.T
        errors += np.square(np.linalg.solve(slack, inside)).sum((1, 2))
    return errors / len(x)


@dataclass(frozen=True)
class Forest(Baseline):
    """scikit-learn's `RandomForestRegressor`: 100 fully grown trees."""

    def _fit(self, train: Training, y: Array) -> Fitted:
        from sklearn.ensemble import RandomForestRegressor

        x = train.x
        threads = torch.get_num_threads() if x.size > 2000 else 1
        forest = RandomForestRegressor(random_state=train.seed, n_jobs=threads)
        # The trees work in float32, and take values within 1e-7 of each other as equal. In these
        # units neither an offset nor a small unit hides a feature from them.
        origin, ranges = np.median(x, axis=0), np.ptp(x, axis=0)
        inputs = partial(_rescaled, origin, np.where(ranges > 0, 1e-12 * ranges, 1))
        trees = Regressors.of(lambda: forest, inputs(x), together(y))
        forest.n_jobs = 1  # threads would add up the trees in an order that varies
        return replace(trees, inputs=inputs)

    def cost(self, n: int, shape: Shape) -> Cost:
        flops = 4e9 + 4e4 * n * math.log2(n + 1) * shape.d * (1 + shape.columns)
        trees = 130 * n * (64 + 8 * shape.columns)
        return Cost(flops, trees + 24 * shape.d * (n + shape.n_test))


def _categorical(encoder: Any, columns: Indices, frame: Any) -> Any:
    """Under names of its own, since scikit-learn refuses some that a table may have."""
    return encoder.categorical(frame).iloc[:, columns].set_axis(columns.astype(str), axis=1)


def _rescaled(origin: Array, spread: Array, x: Array) -> Array:
    return (x - origin) / spread


@dataclass(frozen=True, eq=False)
class OnCategories(Baseline):
    """It takes a table's words as categories, and its gaps as they are."""

    _encoder: ClassVar[Any] = None  # where the table has either

    def _for_table(self, encoder: Any) -> Self:
        told = replace(self)
        if not encoder.plain and encoder.origins is not None:  # or else x holds components
            vars(told)["_encoder"] = encoder
        return told

    @property
    def _takes_frames(self) -> bool:
        return self._encoder is not None


@dataclass(frozen=True)
class Boosting(OnCategories):
    """scikit-learn's `HistGradientBoostingRegressor` with `min_samples_leaf=5`, for each output.

    It takes a table's words as categories, and its gaps as they are.
    """

    def _fit(self, train: Training, y: Array) -> Fitted:
        from sklearn.ensemble import HistGradientBoostingRegressor

        # Past 10,000 rows it stops early by a random tenth of them, which would cut the groups.
        stopping = "auto" if train.groups is None else False
        settings = {"min_samples_leaf": 5, "early_stopping": stopping, "random_state": train.seed}
        make = partial(HistGradientBoostingRegressor, **settings, categorical_features="from_dtype")
        if self._encoder is None:
            return Regressors.of(make, train.x, list(y.T))
        # It cannot bin a column that has no value in these rows.
        known = np.flatnonzero(self._encoder.categorical(train.frame).notna().any())
        if not len(known):
            return _Constant(y.mean(0), None)
        inputs = partial(_categorical, self._encoder, known)
        return replace(Regressors.of(make, inputs(train.frame), list(y.T)), inputs=inputs)

    def cost(self, n: int, shape: Shape) -> Cost:
        flops = shape.columns * (5e9 + shape.d * (4e5 * min(n, 1000) + 2e4 * n))
        return Cost(flops, shape.d * (4e5 + 24 * n + 8 * shape.n_test) + 4e5 * shape.columns)
