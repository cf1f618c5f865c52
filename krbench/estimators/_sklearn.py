"""A user's own regressor, with scikit-learn's interface."""

import re
import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.isolation import seeded
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._guarded import predicted
from krbench.estimators._prefitted import remembers
from krbench.estimators._regressors import Regressors, parameters, together
from krbench.estimators._training import Context, Training
from krbench.kernels._bound import BoundKernel

_KEY = "estimator.model"
_BROADCASTING = "Using a target size"  # how torch's losses warn of a vector beside a column
_NOT_RAW = (
    "(The model got encoded float64 arrays. With raw=True, or estimator.raw=true, it gets your own "
    "columns, names, gaps and dtypes, and the groups.)"
)


@dataclass(frozen=True, eq=False, init=False)
class Sklearn(Estimator):
    """Any regressor with scikit-learn's `fit` and `predict`, pipelines and searches included.

    `model` is the regressor, or a mapping such as `{"_target_": "sklearn.svm.SVR", "C": 10}`. Each
    fit takes an unfitted copy. It seeds from the trial every `random_state` that is None, and the
    global generators. A model whose `predict` takes `return_std` gives a deviation.
    `name` fills the `estimator` column, and defaults to the model's class in lower case.
    With `raw`, the model gets the data's own columns, names, gaps and dtypes in place of encoded
    and scaled numbers, and the groups if its `fit` takes them.
    """

    model: Any = None
    name: str = None  # type: ignore[assignment, misc]
    raw: bool = False
    _typeable = False

    def __init__(self, model: Any = None, name: str | None = None, raw: bool = False) -> None:
        """By hand, since `dataclass` would put `name` first, where the base class has it."""
        if not (name is None or (isinstance(name, str) and name.strip())):
            raise bad_value("estimator.name", repr(name), "give some text.")
        vars(self).update(model=model, raw=checks.flag("estimator.raw", raw))
        default = type(self._copy()).__name__.lower()
        vars(self).update(name=name or default)

    def fit(self, train: Training) -> Fitted:
        x, y = self._inputs(train), train.y
        if self.raw and _is_float32(x) and (y.astype(np.float32) == y).all():
            y = y.astype(np.float32)
        try:
            return self._fitted(train, together(y))
        except Exception:
            if y.shape[1] == 1:
                raise
            # Many take one output only. Any other fault will show again.
            return self._fitted(train, list(y.T))

    def _fitted(self, train: Training, targets: list[Array]) -> Regressors:
        x, make = self._inputs(train), partial(self._seeded, train.seed)
        keys = _group_keys(make()) if self.raw and train.groups is not None else []
        try:
            with seeded(train.seed), warnings.catch_warnings():
                warnings.filterwarnings("error", _BROADCASTING)
                fitted = Regressors.of(make, x, targets, **dict.fromkeys(keys, train.groups))
                predicted(fitted, x[:1], train.y.shape[1])
        except Exception as error:
            if str(error).startswith(_BROADCASTING) and targets[0].ndim == 1:
                return self._fitted(train, [y[:, None] for y in targets])
            if not self.raw:
                error.add_note(_NOT_RAW)
            raise
        return fitted

    def _inputs(self, train: Training) -> Any:
        return train.frame if self.raw and train.frame is not None else train.x

    def _seeded(self, seed: int) -> Any:
        model, rng = self._copy(), np.random.default_rng(seed)
        for part in _parts(model):
            if getattr(part, "random_state", 0) is None:
                part.random_state = int(rng.integers(2**31))
        return model

    def _copy(self) -> Any:
        from sklearn.base import BaseEstimator, clone, is_classifier

        model = _instantiated(self.model) if isinstance(self.model, Mapping) else self.model
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            remedy = (
                "give a regressor with fit and predict, such as SVR(C=10). In YAML or on the "
                "command line, give its class as _target_: {_target_: sklearn.svm.SVR, C: 10}."
            )
            raise bad_value(_KEY, model, remedy)
        if isinstance(model, BaseEstimator) and is_classifier(model):
            remedy = "give a regressor, not a classifier. Class labels are fitted as numbers."
            raise bad_value(_KEY, _outline(model), remedy)
        try:
            # CatBoost changes its arguments, which clone refuses.
            unfitted = type(model).__module__.startswith("catboost.") and not model.is_fitted()
            return deepcopy(model) if unfitted else clone(model, safe=False)
        except Exception as error:
            remedy = f"each fit needs its own copy, and it cannot be copied: {error}"
            raise bad_value(_KEY, _outline(model), remedy) from error

    def _resolve(self, kernel: BoundKernel) -> Self:
        return replace(self, model=self._copy())

    def _settings(self) -> dict[str, Any]:
        return {_KEY: _outline(self._copy()), "estimator.raw": self.raw}

    @property
    def _takes_frames(self) -> bool:
        return self.raw

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        takes_groups = bool(_group_keys(self._copy()))
        if not context.source.grouped or (self.raw and takes_groups):
            return {}, []
        text = (
            f"estimator={self.name} is not told the rows' groups. If it splits its training rows "
            "to tune itself or to stop early, those splits cut groups. It is tested on unseen ones."
        )
        return {}, [Note(text + " With raw=True it is told." * takes_groups)]

    def _check_unfitted(self, train: Training) -> None:
        """scikit-learn can make an unfitted copy only of a part that has `get_params`."""
        parts = [part for part in _parts(self._copy()) if hasattr(part, "fit")]
        if all(hasattr(part, "get_params") for part in parts):
            return
        if remembers(partial(self._seeded, 0), self._inputs(train), train.y):
            remedy = (
                "it is already fitted to this data, and its fit goes on from what it has learned, "
                "so every size would know rows beyond its own. Give one that was never fitted."
            )
            raise bad_value(_KEY, _outline(self._copy()), remedy)


def _is_float32(x: Any) -> bool:
    return set(x.dtypes if hasattr(x, "columns") else [x.dtype]) == {np.dtype(np.float32)}


def _group_keys(model: Any) -> list[str]:
    """The arguments of `fit` that take groups. A search passes them on to its splitter."""
    if isinstance(steps := getattr(model, "steps", None), list):
        return [f"{name}__{key}" for name, step in steps for key in _group_keys(step)]
    names = parameters(model.fit) if hasattr(model, "fit") else set()
    splits = "**" in names and hasattr(getattr(model, "cv", None), "split")
    return ["groups"] if "groups" in names or splits else []


def _parts(thing: Any) -> Iterator[Any]:
    """A model and all within it: a pipeline's steps, a search's splitter and its candidates."""
    yield thing
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        thing = thing.get_params(deep=False)
    if isinstance(thing, Mapping | list | tuple):
        for inner in thing.values() if isinstance(thing, Mapping) else thing:
            yield from _parts(inner)


def _instantiated(spec: Mapping[str, Any]) -> Any:
    from hydra.utils import instantiate

    try:
        with seeded(0):  # or a network's initial weights would give each run another id
            return instantiate(dict(spec), _convert_="all")
    except Exception as error:
        cause = str(error).partition("set env var")[0].strip()
        remedy = f"cannot build it. {' '.join(cause.split())}"
        raise bad_value(f"{_KEY}._target_", spec.get("_target_"), remedy) from None


def _outline(model: Any) -> str:
    """Such as SVR(C=10), on one line, and the same in every process."""
    from sklearn import config_context

    with config_context(print_changed_only=True):
        text = re.sub(r" at 0x[0-9A-Fa-f]+", "", " ".join(repr(model).split()))
    return re.sub(r"<class '[^']*?(\w+)'>", r"\1", text)
