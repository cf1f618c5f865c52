"""Regressors that use no kernel, to set the kernel models against."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from krbench._solvers.problem import Cell, Cost, Fit, Problem, Shape
from krbench.data._base import Array
from krbench.estimators._base import Context, Estimator, failed
from krbench.kernels._bound import BoundKernel

Predict = Callable[[Array], Array]  # a row of outputs for each row of inputs

# In multiples of the features' total variance, so that their units do not matter.
# Any lower, and nearly collinear features fit the rounding of the file that they came from.
_ALPHAS = np.logspace(-6, 6, 49)


@dataclass(frozen=True, eq=False)
class Baseline(Estimator):
    """It is fitted afresh at each size, and a fit that raises fails its own cell alone."""

    _uses_kernel: ClassVar[bool] = False
    _needs_features: ClassVar[bool] = True

    @abstractmethod
    def _trained(self, x: Array, y: Array, groups: np.ndarray | None, seed: int) -> Predict: ...

    @abstractmethod
    def _work(self, n: int, shape: Shape) -> Cost:
        """Of one fit."""

    def _resolve(self, kernel: BoundKernel) -> Self:
        import_module("sklearn.ensemble")  # it takes a second, which is no part of a fit's time
        return self

    def _fits(self, context: Context, problem: Problem, cells: Sequence[Cell]) -> Iterator[Fit]:
        x, y = problem.x.cpu().numpy(), problem.targets.cpu().numpy()
        seed = int(context.generator(f"model {context.fold}").integers(2**31))
        for cell in cells:
            rows = slice(cell.n)
            groups = None if problem.groups is None else np.asarray(problem.groups[rows].tolist())
            try:
                predict = self._trained(x[rows], y[rows], groups, seed)
                predictions, trained = predict(problem.x_test.cpu().numpy()), predict(x[rows])
                if not np.isfinite(predictions).all():
                    raise ValueError("some predictions are not finite")
            except Exception as error:
                cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
                yield failed(self, problem, cell, cause)
                continue
            columns = {"train_mse": float(np.square(trained - y[rows]).sum() / cell.n)}
            predictor = partial(_on_tensors, predict) if "predictor" in problem.wants else None
            yield Fit(cell, predictions, columns, predictor=predictor)

    def _cost(
        self, context: Context, shape: Shape, folds: Sequence[Sequence[Cell]], memory: float
    ) -> Cost:
        works = [self._work(cell.n, shape) for cells in folds for cell in cells]
        plan = f"{self.name}: {len(works):,} fits, up to n = {folds[0][-1].n:,}"
        need = max(work.bytes for work in works)
        return Cost(sum(work.flops for work in works), need, (plan, *works[0].plan))


def _on_tensors(predict: Predict, x: Tensor) -> Tensor:
    return torch.tensor(predict(x.cpu().numpy()), device=x.device)


def fitted(make: Callable[[], Any], x: Array, y: Array, *, jointly: bool = True) -> Predict:
    """Fit a scikit-learn regressor to all outputs, or one to each. They may write to their rows."""
    models = []
    for part in [y] if jointly else np.hsplit(y, y.shape[1]):
        models.append(make())
        models[-1].fit(x.copy(), (part if part.shape[1] > 1 else part[:, 0]).copy())

    def predict(new: Array) -> Array:
        parts = [np.asarray(model.predict(new.copy()), np.float64) for model in models]
        predictions = np.column_stack(parts)
        if predictions.shape != (wanted := (len(new), y.shape[1])):
            raise ValueError(f"its predictions have shape {predictions.shape}, not {wanted}")
        return predictions

    return predict


@dataclass(frozen=True)
class Mean(Baseline):
    """The mean of the n training labels."""

    _needs_features: ClassVar[bool] = False

    def _trained(self, x: Array, y: Array, groups: np.ndarray | None, seed: int) -> Predict:
        mean = y.mean(0)
        return lambda new: np.tile(mean, (len(new), 1))

    def _work(self, n: int, shape: Shape) -> Cost:
        return Cost(1e7, 0)


@dataclass(frozen=True)
class RidgeCV(Baseline):
    """Linear ridge regression with an intercept, its penalty chosen by exact leave-one-out.

    It is scikit-learn's `RidgeCV`, on 49 penalties from 1e-6 to 1e6 times the features' total
    variance. With `data.group`, whole groups are left out.
    """

    name = "ridge_cv"

    def _trained(self, x: Array, y: Array, groups: np.ndarray | None, seed: int) -> Predict:
        from sklearn import linear_model

        variance = (x - x[0]).var(0).sum()
        if variance == 0 or (groups is not None and groups[0] == groups[-1]):
            return Mean()._trained(x, y, groups, seed)
        alphas = variance * _ALPHAS
        if groups is None:
            return fitted(partial(linear_model.RidgeCV, alphas), x, y)
        alpha = alphas[left_out_errors(x, y, groups, alphas).argmin()]
        return fitted(partial(linear_model.Ridge, alpha, solver="svd"), x, y)

    def _work(self, n: int, shape: Shape) -> Cost:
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
    edges = np.flatnonzero(np.diff(groups)) + 1
    for rows, labels in zip(np.split(basis, edges), np.split(y, edges), strict=True):
        residuals = labels - rows @ weights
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

    def _trained(self, x: Array, y: Array, groups: np.ndarray | None, seed: int) -> Predict:
        from sklearn.ensemble import RandomForestRegressor

        threads = torch.get_num_threads() if x.size > 2000 else 1
        forest = RandomForestRegressor(random_state=seed, n_jobs=threads)
        # The trees work in float32, and take values within 1e-7 of each other as equal. In these
        # units neither an offset nor a small unit hides a feature from them.
        origin, ranges = np.median(x, axis=0), np.ptp(x, axis=0)
        spread = np.where(ranges > 0, 1e-12 * ranges, 1)
        predict = fitted(lambda: forest, (x - origin) / spread, y)
        forest.n_jobs = 1  # threads would add up the trees in an order that varies
        return lambda new: predict((new - origin) / spread)

    def _work(self, n: int, shape: Shape) -> Cost:
        flops = 4e9 + 4e4 * n * math.log2(n + 1) * shape.d * (1 + shape.columns)
        trees = 130 * n * (64 + 8 * shape.columns)
        return Cost(flops, trees + 24 * shape.d * (n + shape.n_test))


@dataclass(frozen=True)
class Boosting(Baseline):
    """scikit-learn's `HistGradientBoostingRegressor` with `min_samples_leaf=5`, for each output."""

    def _trained(self, x: Array, y: Array, groups: np.ndarray | None, seed: int) -> Predict:
        from sklearn.ensemble import HistGradientBoostingRegressor

        # Past 10,000 rows it stops early by a random tenth of them, which would cut the groups.
        stopping = "auto" if groups is None else False
        settings = {"min_samples_leaf": 5, "early_stopping": stopping, "random_state": seed}
        return fitted(partial(HistGradientBoostingRegressor, **settings), x, y, jointly=False)

    def _work(self, n: int, shape: Shape) -> Cost:
        flops = shape.columns * (5e9 + shape.d * (4e5 * min(n, 1000) + 2e4 * n))
        return Cost(flops, shape.d * (4e5 + 24 * n + 8 * shape.n_test) + 4e5 * shape.columns)
