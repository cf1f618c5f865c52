"""Measures of a fit's error on the test rows. Each is summed over the outputs."""

from abc import abstractmethod

import numpy as np

from krbench._base.rows import Array
from krbench._extras.base import Context, Extra
from krbench._solvers.problem import Fit
from krbench.data._base import Rows


def squares(errors: Array) -> Array:
    """For each row, summed over the outputs."""
    return np.einsum("ij,ij->i", errors, errors)


def mean_square(errors: Array) -> float:
    """Summed over outputs, averaged over rows."""
    return float(np.einsum("ij,ij->", errors, errors)) / len(errors)


class Loss(Extra):
    """The mean of a loss over the test rows, to a power. So it can be given without some rows."""

    power = 1.0

    @abstractmethod
    def by_row(self, fit: Fit, test: Rows) -> Array: ...


class RootMeanSquare(Loss):
    name, power = "test_rmse", 0.5

    def by_row(self, fit: Fit, test: Rows) -> Array:
        return squares(fit.predictions - test.y)


class NormalizedRootMeanSquare(Loss):
    name, power = "test_nrmse", 0.5

    def by_row(self, fit: Fit, test: Rows) -> Array:
        return squares(fit.predictions - test.y) / (label_variance(test) or np.nan)


class MeanAbsolute(Loss):
    name = "test_mae"

    def by_row(self, fit: Fit, test: Rows) -> Array:
        return np.abs(fit.predictions - test.y).sum(1)


class ExcessRisk(Loss):
    name = "excess_risk"

    def obstacle(self, context: Context) -> str | None:
        source = context.source
        known = source.knows_f or source.noise > 0 or self.decomposition == "noise"
        return None if known else "the true function behind real data is unknown"

    def by_row(self, fit: Fit, test: Rows) -> Array:
        return squares(fit.predictions - test.f)


def label_variance(test: Rows) -> float:
    """The error of predicting the test labels' own mean. It is exactly 0 where they are equal."""
    return float((test.y - test.y[0]).var(0).sum())
