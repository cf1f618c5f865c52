"""Other measures of a fit's error on the test rows. Each is summed over the outputs."""

from collections.abc import Mapping

import numpy as np

from krbench._extras.base import Extra
from krbench._solvers.problem import Fit
from krbench.data._base import Array, Rows
from krbench.estimators._base import Context


def mean_square(errors: Array) -> float:
    """Summed over outputs, averaged over rows."""
    return float(np.einsum("ij,ij->", errors, errors)) / len(errors)


class RootMeanSquare(Extra):
    name = "test_rmse"

    def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, float]:
        return {self.name: mean_square(fit.predictions - test.y) ** 0.5}


class MeanAbsolute(Extra):
    name = "test_mae"

    def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, float]:
        return {self.name: np.abs(fit.predictions - test.y).sum(1).mean()}


class ExcessRisk(Extra):
    name = "excess_risk"

    def obstacle(self, context: Context) -> str | None:
        source = context.source
        known = source.knows_f or source.noise > 0 or self.decomposition == "noise"
        return None if known else "the true function behind real data is unknown"

    def of_fit(self, fit: Fit, test: Rows) -> Mapping[str, float]:
        return {self.name: mean_square(fit.predictions - test.f)}
