"""Scores of a normal prediction, for the models that give a deviation."""

import math
from abc import abstractmethod
from statistics import NormalDist

import numpy as np
from scipy.special import erf

from krbench._base.rows import Array
from krbench._extras.errors import Loss
from krbench._solvers.problem import Fit
from krbench.data._base import Rows

_CENTRAL_90 = NormalDist().inv_cdf(0.95)


class _OfDeviation(Loss):
    needs = "deviation"

    def by_row(self, fit: Fit, test: Rows) -> Array:
        if fit.deviations is None:
            return np.full(len(test.y), np.nan)
        errors = np.abs(fit.predictions - test.y)
        with np.errstate(all="ignore"):  # a deviation of 0 gives each score's limit
            z = np.where(errors > 0, errors / fit.deviations, 0)
            return self._scored(errors, fit.deviations, z)

    @abstractmethod
    def _scored(self, errors: Array, deviations: Array, z: Array) -> Array: ...


class NegativeLogDensity(_OfDeviation):
    """Summed over the outputs, as if they were independent."""

    name = "test_nlpd"

    def _scored(self, errors: Array, deviations: Array, z: Array) -> Array:
        if np.isinf(z).any():  # one label held impossible outweighs any that were held certain
            return np.full(len(z), np.inf)
        return (z**2 / 2 + np.log(deviations) + math.log(2 * math.pi) / 2).sum(1)


class RankedProbability(_OfDeviation):
    """The continuous ranked probability score, summed over the outputs."""

    name = "test_crps"

    def _scored(self, errors: Array, deviations: Array, z: Array) -> Array:
        width = (math.sqrt(2) * np.exp(-(z**2) / 2) - 1) / math.sqrt(math.pi)
        return (errors * erf(z / math.sqrt(2)) + deviations * width).sum(1)


class Coverage(_OfDeviation):
    """The share of labels inside the central 90%."""

    name = "coverage"

    def _scored(self, errors: Array, deviations: Array, z: Array) -> Array:
        return (z <= _CENTRAL_90).mean(1)
