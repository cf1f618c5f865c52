"""Models with scikit-learn's interface, fitted to any number of outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter, signature
from typing import Any, Self

import numpy as np
import pandas as pd

from krbench._base.rows import Array
from krbench.estimators._base import Fitted


@dataclass
class Regressors(Fitted):
    """One model of all outputs, or one of each. They get copies, since they may write to them."""

    models: list[Any]
    inputs: Callable[[Any], Any] | None = None  # from new rows to those that the models take

    @classmethod
    def of(cls, make: Callable[[], Any], x: Any, targets: list[Array], **arguments: Any) -> Self:
        """A new model for each of the targets."""
        models = [make() for _ in targets]
        for model, y in zip(models, targets, strict=True):
            model.fit(_copy(x), y.copy(), **arguments)
        return cls(models)

    @property
    def model(self) -> Any:
        return self.models[0] if len(self.models) == 1 else self.models

    def predict(self, x: Any) -> Array:
        x = self.inputs(x) if self.inputs else x
        return np.column_stack([model.predict(_copy(x)) for model in self.models])

    def deviation(self, x: Any) -> Array | None:
        # A search's own predict takes no arguments, and a pipeline's passes them to its last step.
        models = [getattr(model, "best_estimator_", model) for model in self.models]
        if "return_std" not in parameters(_last_step(models[0]).predict):
            return None
        pairs = [model.predict(_copy(x), return_std=True) for model in models]
        return np.column_stack([_shaped_as(mean, spread) for mean, spread in pairs])


def together(y: Array) -> list[Array]:
    """The targets of one model. scikit-learn wants a single output as a vector."""
    return [y if y.shape[1] > 1 else y[:, 0]]


def parameters(function: Callable[..., Any]) -> set[str]:
    """Their names, with ** for any other keyword."""
    try:
        found = signature(function).parameters.values()
    except (TypeError, ValueError):  # it is compiled
        return set()
    return {"**" if each.kind is Parameter.VAR_KEYWORD else each.name for each in found}


def _last_step(model: Any) -> Any:
    return _last_step(model.steps[-1][1]) if isinstance(getattr(model, "steps", 0), list) else model


def _shaped_as(mean: Any, spread: Any) -> Array:
    """Some models give one deviation for all outputs."""
    mean, spread = (np.reshape(np.asarray(each), (len(each), -1)) for each in (mean, spread))
    return np.broadcast_to(spread, mean.shape)


def _copy(x: Any) -> Any:
    """A frame of one type, whose columns are only numbered, was given as an array."""
    unnamed = (
        isinstance(x, pd.DataFrame) and x.columns.dtype.kind == "i" and x.dtypes.nunique() == 1
    )
    return x.to_numpy().copy() if unnamed else x.copy()
