"""The Gaussian-process core of `tuned`, `ard` and `blend`, on plain tensors."""

from krbench.estimators._gp.likelihood import WithSlopes
from krbench.estimators._gp.process import NotDefinite, Process, solve

__all__ = ["NotDefinite", "Process", "WithSlopes", "solve"]
