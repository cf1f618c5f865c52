"""Estimators: what is fitted to the training rows."""

from krbench._solvers.problem import Cost
from krbench.estimators._ard import ARD
from krbench.estimators._base import Estimator, Fitted
from krbench.estimators._baselines import Boosting, Forest, Mean, RidgeCV
from krbench.estimators._blend.estimator import Blend
from krbench.estimators._exact import KRR, Interpolant
from krbench.estimators._filters import GradientFlow, Truncated
from krbench.estimators._fourier import RandomFeatures
from krbench.estimators._linearized import Linearized
from krbench.estimators._nystrom import Nystrom
from krbench.estimators._rivals import XRFM, CatBoost, LightGBM, RealMLP
from krbench.estimators._sklearn import Sklearn
from krbench.estimators._training import Training
from krbench.estimators._tuned import Tuned

__all__ = [
    "ARD",
    "KRR",
    "XRFM",
    "Blend",
    "Boosting",
    "CatBoost",
    "Cost",
    "Estimator",
    "Fitted",
    "Forest",
    "GradientFlow",
    "Interpolant",
    "LightGBM",
    "Linearized",
    "Mean",
    "Nystrom",
    "RandomFeatures",
    "RealMLP",
    "RidgeCV",
    "Sklearn",
    "Training",
    "Truncated",
    "Tuned",
]

_LINEAR = KRR, Interpolant, Linearized, RandomFeatures, Nystrom, GradientFlow, Truncated
_OTHERS = Tuned, ARD, Blend, Mean, RidgeCV, Forest, Boosting, CatBoost, LightGBM, RealMLP, XRFM
_REGISTRY: dict[str, type[Estimator]] = {each.name: each for each in (*_LINEAR, *_OTHERS)}
_REGISTRY["sklearn"] = Sklearn  # its `name` is the user's to give
