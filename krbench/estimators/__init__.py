"""Estimators: what is fitted to the training rows."""

from krbench.estimators._base import Estimator as _Estimator
from krbench.estimators._exact import KRR, Interpolant
from krbench.estimators._fourier import RandomFeatures
from krbench.estimators._linearized import Linearized
from krbench.estimators._nystrom import Nystrom

__all__ = ["KRR", "Interpolant", "Linearized", "Nystrom", "RandomFeatures"]

_REGISTRY: dict[str, type[_Estimator]] = {
    "krr": KRR,
    "interpolant": Interpolant,
    "linearized": Linearized,
    "rff": RandomFeatures,
    "nystrom": Nystrom,
}
