"""`estimator=blend`: a weighted mean of small Gaussian processes. docs/blend.md has the recipe."""

from krbench.estimators._blend.estimator import Blend

__all__ = ["Blend"]
