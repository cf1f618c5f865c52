"""Strong models of other libraries, from the extra `rivals`. Each has a published recipe."""

import io
import math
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
from krbench._base.rows import Array
from krbench.estimators._base import Fitted
from krbench.estimators._baselines import OnCategories, _Constant
from krbench.estimators._training import Training
from krbench.kernels._bound import BoundKernel

_FOLDS = 5
_Rows = tuple[pd.DataFrame, Array]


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


@dataclass(frozen=True, eq=False)
class Rival(OnCategories):
    """The mean of models that each validate on one of five folds, which keep groups whole."""

    _libraries: ClassVar[tuple[str, ...]]
    _fills: ClassVar[bool] = False  # whether gaps must be filled and marked
    _one_fold_from: ClassVar[float] = math.inf  # so many rows on, only the first fold is fitted

    @abstractmethod
    def _model(self, rows: _Rows, held_out: _Rows, seed: int) -> Any:
        """Fitted to `rows`."""

    def _models(self, x: pd.DataFrame, y: Array, train: Training) -> list[Any]:
        groups = np.arange(train.n) if train.groups is None else train.groups
        names, numbers = np.unique(groups, return_inverse=True)
        if len(names) < 2:
            raise ValueError("it validates on some of its rows, so it needs two groups or more")
        folds = train.generator("folds").permutation(len(names))[numbers] % _FOLDS
        held = [folds == fold for fold in np.unique(folds)]
        return [
            self._model((x[~out], y[~out]), (x[out], y[out]), train.seed // _FOLDS + fold)
            for fold, out in enumerate(held[:1] if train.n >= self._one_fold_from else held)
        ]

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
        return [self._model((x, y), (x[:0], y[:0]), train.seed)]

    def _model(self, rows: _Rows, held_out: _Rows, seed: int) -> Any:
        from catboost import CatBoostRegressor

        silent = {"verbose": False, "allow_writing_files": False}
        model = CatBoostRegressor(random_seed=seed, thread_count=torch.get_num_threads(), **silent)
        return model.fit(*rows, cat_features=list(rows[0].select_dtypes("category")))


@dataclass(frozen=True)
class LightGBM(Rival):
    """LightGBM at the meta-tuned defaults of Holzmüller et al. (2024), stopped early."""

    _libraries: ClassVar = ("lightgbm",)

    def _model(self, rows: _Rows, held_out: _Rows, seed: int) -> Any:
        from lightgbm import Dataset, train

        recipe: dict[str, Any] = {"learning_rate": 0.05, "num_leaves": 100, "min_data_in_leaf": 3}
        recipe |= {"subsample": 0.7, "bagging_freq": 1, "min_sum_hessian_in_leaf": 1e-7}
        # At the defaults of 100 and 10, a hundred rows could not be split on a column of words.
        recipe |= {"min_data_per_group": 3, "cat_smooth": 3, "early_stopping_rounds": 300}
        recipe |= {"seed": seed, "num_threads": torch.get_num_threads(), "verbose": -1}
        recipe |= {"deterministic": True, "force_col_wise": True}
        return train(recipe, Dataset(*rows), 1000, valid_sets=[Dataset(*held_out)])


def _of_pytabkit(name: str, rows: _Rows, held_out: _Rows, seed: int, **recipe: Any) -> Any:
    kind = getattr(import_module("pytabkit"), name)
    model = kind(device="cpu", random_state=seed, n_threads=torch.get_num_threads(), **recipe)
    return model.fit(*rows, *held_out)


@dataclass(frozen=True)
class RealMLP(Rival):
    """The neural network RealMLP-TD of Holzmüller et al. (2024), at its best of 256 epochs."""

    _libraries: ClassVar = ("pytabkit",)
    _fills: ClassVar = True
    _one_fold_from: ClassVar = 1000

    def _model(self, rows: _Rows, held_out: _Rows, seed: int) -> Any:
        return _of_pytabkit("RealMLP_TD_Regressor", rows, held_out, seed)


@dataclass(frozen=True)
class XRFM(Rival):
    """xRFM of Beaglehole et al. (2025): the best of 50 random settings of its Euclidean kernel."""

    _libraries: ClassVar = ("pytabkit", "xrfm")
    _fills: ClassVar = True
    _one_fold_from: ClassVar = 1000

    def _model(self, rows: _Rows, held_out: _Rows, seed: int) -> Any:
        return _of_pytabkit("XRFM_HPO_Regressor", rows, held_out, seed, hpo_space_name="only_l2")
