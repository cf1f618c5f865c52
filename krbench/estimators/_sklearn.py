"""A user's own regressor, with scikit-learn's interface."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench.estimators._base import Fitted
from krbench.estimators._baselines import Baseline, Regressors
from krbench.estimators._guarded import predicted
from krbench.estimators._training import Context, Training
from krbench.kernels._bound import BoundKernel

_KEY = "estimator.model"


@dataclass(frozen=True, eq=False, init=False)
class Sklearn(Baseline):
    """Any regressor with scikit-learn's `fit` and `predict`, pipelines and searches included.

    `model` is the regressor, or a mapping such as `{"_target_": "sklearn.svm.SVR", "C": 10}`. Each
    fit takes an unfitted copy, and seeds from the trial every `random_state` that is None.
    `name` fills the `estimator` column, and defaults to the model's class in lower case.
    """

    model: Any = None
    name: str = None  # type: ignore[assignment, misc]

    def __init__(self, model: Any = None, name: str | None = None) -> None:
        """By hand, since `dataclass` would put `name` first, where the base class has it."""
        if not (name is None or (isinstance(name, str) and name.strip())):
            raise bad_value("estimator.name", repr(name), "give some text.")
        object.__setattr__(self, "model", model)
        default = type(self._copy()).__name__.lower()
        object.__setattr__(self, "name", name or default)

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
            return clone(model, safe=False)
        except Exception as error:
            remedy = f"each fit needs its own copy, and it cannot be copied: {error}"
            raise bad_value(_KEY, _outline(model), remedy) from error

    def _resolve(self, kernel: BoundKernel) -> Self:
        return replace(self, model=self._copy())

    def _settings(self) -> dict[str, Any]:
        return {_KEY: _outline(self._copy())}

    @property
    def _typeable(self) -> bool:
        return False

    def _describe(self, context: Context) -> tuple[dict[str, float], list[Note]]:
        text = (
            f"estimator={self.name} is not told data.group. If it splits its training rows to tune "
            "itself or to stop early, those splits cut groups. It is still tested on unseen ones."
        )
        return {}, [Note(text)] if context.source.grouped else []

    def fit(self, train: Training) -> Fitted:
        make, x, y = partial(self._seeded, train.seed), train.x, train.y
        try:
            fitted = Regressors(make, x, y)
            predicted(fitted, x[:1], y.shape[1])
        except Exception:
            if y.shape[1] == 1:
                raise
            # Many take one output only. Any other fault will show again.
            return Regressors(make, x, y, jointly=False)
        return fitted

    def _seeded(self, seed: int) -> Any:
        model, rng = self._copy(), np.random.default_rng(seed)
        for part in _parts(model):
            if getattr(part, "random_state", 0) is None:
                part.random_state = int(rng.integers(2**31))
        return model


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
        return instantiate(dict(spec), _convert_="all")
    except Exception as error:
        cause = str(error).partition("set env var")[0].strip()
        remedy = f"cannot build it. {' '.join(cause.split())}"
        raise bad_value(f"{_KEY}._target_", spec.get("_target_"), remedy) from None


def _outline(model: Any) -> str:
    """Such as SVR(C=10), on one line, and the same in every process."""
    from sklearn import config_context

    with config_context(print_changed_only=True):
        return re.sub(r" at 0x[0-9A-Fa-f]+", "", " ".join(repr(model).split()))
