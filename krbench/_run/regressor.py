"""Any estimator as a scikit-learn regressor."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.isolation import interruptible, seeded
from krbench._base.notes import say
from krbench._base.random import generator
from krbench._base.rows import Array, Indices
from krbench._run.experiment import Experiment
from krbench._run.predictor import Predictor
from krbench.data._copies import copy_groups
from krbench.data._encoder import Encoder
from krbench.estimators import Blend, Estimator, Training
from krbench.kernels import RBF
from krbench.kernels._base import Kernel


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A krbench estimator for pipelines, cross-validation and searches.

    It takes arrays of numbers, and frames with gaps, words and dates too. It encodes and
    standardises them from the rows that it is fitted to.

    estimator: `kb.estimators.Blend()` by default.
    kernel: for the estimators that take one; `kb.kernels.RBF()` by default.
    ridge: λ, for the estimators that take one.

    After `fit`, `chosen_` holds what the estimator chose, and `model_` its own fitted model.
    """

    def __init__(
        self, estimator: Estimator | None = None, kernel: Kernel | None = None, ridge: float = 1e-3
    ) -> None:
        self.estimator, self.kernel, self.ridge = estimator, kernel, ridge

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names a group for each row, where rows are not independent.

        Without it, the copies of a row form a group, as they do in a run.
        """
        checked = Experiment(**self._parts())
        ridge = checks.number("ridge", self.ridge, least=0)
        X, y = validate_data(self, self._rows(X), y, skip_check_array=True)
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        check_consistent_length(X, y, groups)

        encoder = Encoder.fit(X)
        x, estimator = encoder(X), checked.estimator._for_table(encoder)
        codes = copy_groups(x, y.reshape(len(y), -1)) if groups is None else _numbered(groups)
        order = _shuffled(len(y), codes)
        codes = None if codes is None else _numbered(codes[order])
        frame, columns = encoder.frame(X).iloc[order], encoder.feature_columns
        train = Training(x[order], y[order], codes, frame, checked.kernel, ridge, columns=columns)
        with interruptible(), seeded(train.seed):
            fitted = estimator.fit(train)
        say(*encoder.notes, *getattr(fitted, "_notes", ()))
        self._predictor = Predictor(estimator, fitted, encoder, y.shape[1:])
        self.chosen_, self.model_ = self._predictor.chosen, self._predictor.model
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """With `return_std`, also the standard deviation of each new label, noise included.

        A frame's columns are found by name.
        """
        check_is_fitted(self, "model_")
        if not hasattr(self, "feature_names_in_") and not _is_frame(X):
            X = validate_data(self, self._rows(X), skip_check_array=True, reset=False)
        return self._predictor.predict(X, return_std)

    def set_params(self, **params: Any) -> Self:
        """Also the fields of the estimator and the kernel, as in `kernel__lengthscale`."""
        super().set_params(**{key: params[key] for key in params if "__" not in key})
        for part, _, name in (key.partition("__") for key in params if "__" in key):
            if part not in (parts := self._parts()):
                raise bad_value(f"{part}__{name}", "", "only estimator and kernel have fields.")
            setattr(self, part, replace(parts[part], **{name: params[f"{part}__{name}"]}))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _parts(self) -> dict[str, Any]:
        estimator = Blend() if self.estimator is None else self.estimator
        return {"estimator": estimator, "kernel": RBF() if self.kernel is None else self.kernel}

    def _rows(self, X: Any) -> Any:
        if _is_frame(X):
            return X
        return check_array(X, "csr", ensure_all_finite="allow-nan", input_name="X", estimator=self)


def _is_frame(x: Any) -> bool:
    return hasattr(x, "columns")


def _numbered(groups: Any) -> Indices:
    codes = pd.factorize(np.asarray(groups).ravel())[0]
    if (codes < 0).any():
        raise bad_value("groups", "a missing value", "give every row its group.")
    return codes


def _shuffled(n: int, groups: Indices | None) -> Indices:
    """Estimators search on their first rows, which in a sorted table are not typical of it."""
    places = generator(0, 0, "regressor").permutation(n)
    return np.argsort(places if groups is None else places[groups], kind="stable")
