"""A fit with its encoding: it takes rows as the user has them, and needs no data set."""

from dataclasses import dataclass
from typing import Any

from krbench._base.errors import KrbenchError
from krbench._base.rows import Array
from krbench.data._encoder import Encoder
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._guarded import deviations, predicted


@dataclass(frozen=True, eq=False)
class Predictor:
    estimator: Estimator
    fitted: Fitted
    encoder: Encoder
    shape: tuple[int, ...]  # of one row's label: () or (outputs,)

    @property
    def chosen(self) -> dict[str, Any]:
        return dict(getattr(self.fitted, "chosen", {}))

    @property
    def model(self) -> Any:
        """A wrapped regressor, or else what the estimator's `fit` returned."""
        return getattr(self.fitted, "model", self.fitted)

    def predict(self, x: Any, return_std: bool) -> Array | tuple[Array, Array]:
        rows = self.encoder.frame(x) if self.estimator._takes_frames else self.encoder(x)
        outputs = self.shape[0] if self.shape else 1
        mean = predicted(self.fitted, rows, outputs).reshape(-1, *self.shape)
        if not return_std:
            return mean
        if (deviation := deviations(self.fitted, rows, outputs)) is None:
            raise KrbenchError(
                f"return_std=True: estimator={self.estimator.name} gives no deviation. "
                "blend, tuned and ard do."
            )
        return mean, deviation.reshape(mean.shape)
