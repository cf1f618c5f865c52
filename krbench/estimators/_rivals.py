"""Strong models of other libraries, from the extra `rivals`. Each has a published recipe."""

import io
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from krbench._base.errors import bad_value
from krbench._base.rows import Array, Indices
from krbench.estimators._base import Fitted
from krbench.estimators._baselines import OnCategories, _Constant
from krbench.estimators._training import Training
from krbench.kernels._bound import BoundKernel

_FOLDS = 5
_MOST_ROWS_FOR_FOLDS = 1000  # past it, xRFM's 250 fits would take many minutes


@contextmanager
def _quiet() -> Iterator[None]:
    sink = io.StringIO()
    with warnings.catch_warnings(action="ignore"), redirect_stdout(sink), redirect_stderr(sink):
        yield


class _Inputs:
    """Standardised numbers, since the libraries work in float32, and numbered categories."""

    def __init__(self, encoder: Any, rows: Any, fills: bool) -> None:
        self.encoder, frame = encoder, self._frame(encoder, rows)
        self.columns = frame.columns[frame.nunique(dropna=False) > 1]
        numbers = frame[self.columns].select_dtypes("number")
        self.mean, self.spread = numbers.mean(), numbers.std(ddof=0).replace(0, 1)
        self.fills, self.marked = fills, numbers.columns[numbers.isna().any()]

    @staticmethod
    def _frame(encoder: Any, rows: Any) -> pd.DataFrame:
        frame = pd.DataFrame(rows) if encoder is None else encoder.categorical(rows)
        return frame.set_axis([f"x{place}" for place in range(frame.shape[1])], axis=1)

    def __call__(self, rows: Any) -> pd.DataFrame:
        frame = self._frame(self.encoder, rows)[self.columns]
        numbers = (frame[self.mean.index] - self.mean) / self.spread
        if self.fills:
            marks = numbers[self.marked].isna().astype(float).add_suffix("gap")
            numbers = numbers.fillna(0).join(marks)
        words = {  # a gap is one more word
            name: pd.Categorical(column.cat.codes + 1, range(len(column.cat.categories) + 1))
            for name, column in frame.select_dtypes("category").items()
        }
        return pd.concat([numbers, pd.DataFrame(words, frame.index)], axis=1)


@dataclass
class _Means(Fitted):
    inputs: _Inputs
    models: list[list[Any]]  # for each output, those whose mean predicts it

    def predict(self, x: Any) -> Array:
        frame = self.inputs(x)
        with _quiet():
            each = [[np.ravel(model.predict(frame)) for model in own] for own in self.models]
        return np.column_stack([np.mean(own, axis=0, dtype=float) for own in each])


def _folds(train: Training) -> Indices:
    """The fold in which each row validates. Groups stay whole."""
    groups = np.arange(train.n) if train.groups is None else train.groups
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        raise ValueError("it validates on some of its rows, so it needs two groups or more")
    return train.generator("folds").permutation(len(names))[numbers] % _FOLDS


def _equal_folds(train: Training) -> Indices:
    """The rows of each fold, cut to one size as pytabkit needs. A cut may part one group."""
    folds = _folds(train)
    order = np.lexsort([folds] if train.groups is None else [train.groups, folds])
    count = folds.max() + 1
    return order[: train.n - train.n % count].reshape(count, -1)


@dataclass(frozen=True, eq=False)
class Rival(OnCategories):
    """Another library's model, which gets numbers and categories, and fits each output apart."""

    _libraries: ClassVar[tuple[str, ...]]
    _fills: ClassVar[bool] = False  # whether gaps must be filled and marked

    @abstractmethod
    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        """Fitted ones, whose mean predicts y."""

    def _fit(self, train: Training, y: Array) -> Fitted:
        self._load()
        rows = train.x if self._encoder is None else train.frame
        inputs = _Inputs(self._encoder, rows, self._fills)
        x = inputs(rows)
        with _quiet():
            models = [
                self._models(x, own, train)
                if x.size and np.ptp(own)
                else [_Constant(own.mean(keepdims=True), None)]
                for own in y.T
            ]
        return _Means(inputs, models)

    @classmethod
    def _lacking(cls) -> str:
        """What to install, if anything."""
        names = " ".join(name for name in cls._libraries if not find_spec(name))
        return names and f"it needs krbench's `rivals` extra, or pip install {names}."

    def _resolve(self, kernel: BoundKernel) -> Self:
        self._load()
        return self

    def _load(self) -> None:
        if remedy := self._lacking():
            raise bad_value("estimator", self.name, remedy)
        with _quiet():
            for name in self._libraries:  # it takes seconds, which are no part of a fit's time
                try:
                    import_module(name)
                except (ImportError, OSError) as error:
                    remedy = f"{name} does not load ({error}). Install krbench's `rivals` extra."
                    raise bad_value("estimator", self.name, remedy) from error

    def _settings(self) -> dict[str, Any]:
        return {"estimator.fingerprint": ", ".join(f"{n} {version(n)}" for n in self._libraries)}


@dataclass(frozen=True)
class CatBoost(Rival):
    """CatBoost at its own defaults, on all n rows: 1,000 trees, at a rate that it picks from n."""

    _libraries: ClassVar = ("catboost",)

    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        from catboost import CatBoostRegressor

        silent = {"verbose": False, "allow_writing_files": False}
        threads = torch.get_num_threads()
        model = CatBoostRegressor(random_seed=train.seed, thread_count=threads, **silent)
        return [model.fit(x, y, cat_features=list(x.select_dtypes("category")))]


@dataclass(frozen=True)
class LightGBM(Rival):
    """LightGBM at the meta-tuned defaults of Holzmüller et al. (2024): a mean over five folds."""

    _libraries: ClassVar = ("lightgbm",)

    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        import lightgbm

        recipe: dict[str, Any] = {"learning_rate": 0.05, "num_leaves": 100, "min_data_in_leaf": 3}
        recipe |= {"subsample": 0.7, "bagging_freq": 1, "min_sum_hessian_in_leaf": 1e-7}
        # At the defaults of 100 and 10, a hundred rows could not be split on a column of words.
        recipe |= {"min_data_per_group": 3, "cat_smooth": 3, "early_stopping_rounds": 300}
        recipe |= {"num_threads": torch.get_num_threads(), "verbose": -1}
        recipe |= {"deterministic": True, "force_col_wise": True}
        folds, models = _folds(train), []
        for fold in range(folds.max() + 1):
            rows, held_out = (
                lightgbm.Dataset(x[at], y[at]) for at in (folds != fold, folds == fold)
            )
            recipe["seed"] = train.seed // _FOLDS + fold
            models.append(lightgbm.train(recipe, rows, 1000, valid_sets=[held_out]))
        return models


def _of_pytabkit(name: str, train: Training, folds: Indices, **recipe: Any) -> Any:
    recipe |= {"device": "cpu", "n_threads": torch.get_num_threads()}
    return getattr(import_module("pytabkit"), name)(
        random_state=train.seed, n_cv=len(folds), **recipe
    )


@dataclass(frozen=True)
class RealMLP(Rival):
    """The neural network RealMLP-TD of Holzmüller et al. (2024): a mean over five folds."""

    _libraries: ClassVar = ("pytabkit",)
    _fills: ClassVar = True

    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        folds = _equal_folds(train)
        return [_of_pytabkit("RealMLP_TD_Regressor", train, folds).fit(x, y, val_idxs=folds)]


@dataclass(frozen=True)
class XRFM(Rival):
    """xRFM of Beaglehole et al. (2025): an ensemble picked from 50 random settings."""

    _libraries: ClassVar = ("pytabkit", "xrfm")
    _fills: ClassVar = True

    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        folds = _equal_folds(train)[: 1 if train.n > _MOST_ROWS_FOR_FOLDS else None]
        recipe = {"hpo_space_name": "only_l2", "use_caruana_ensembling": True}
        return [
            _of_pytabkit("XRFM_HPO_Regressor", train, folds, **recipe).fit(x, y, val_idxs=folds)
        ]
