"""The Gaussian-process core of `tuned`, `ard` and `blend`, on plain tensors."""

from krbench.estimators._gp.families import CityBlock, Euclidean, Family, WeightedSum
from krbench.estimators._gp.process import NotDefinite, Process, solve
from krbench.estimators._gp.searching import Found, Spread, search

__all__ = [
    "CityBlock",
    "Euclidean",
    "Family",
    "Found",
    "NotDefinite",
    "Process",
    "Spread",
    "WeightedSum",
    "search",
    "solve",
]
