"""Every built-in extra, by its name."""

from krbench._extras.asked import asked
from krbench._extras.base import Extra
from krbench._extras.errors import (
    ExcessRisk,
    MeanAbsolute,
    NormalizedRootMeanSquare,
    RootMeanSquare,
)
from krbench._extras.intervals import Coverage, NegativeLogDensity, RankedProbability
from krbench._theory.bound import VarianceBound
from krbench._theory.forecast.extra import Forecast


class Seconds(Extra):
    """With it, each cell is fitted alone, so that its time is its own."""


_IN_ORDER: tuple[type[Extra], ...] = (
    asked("noise_gain"),
    VarianceBound,
    asked("loo_mse"),
    asked("gcv_mse", "gcv_mse leaves out single rows, so it cannot respect groups or copies."),
    asked("dof"),
    Forecast,
    RootMeanSquare,
    MeanAbsolute,
    ExcessRisk,
    Seconds,
    NormalizedRootMeanSquare,
    NegativeLogDensity,
    RankedProbability,
    Coverage,
)
EXTRAS: dict[str, type[Extra]] = {extra.name: extra for extra in _IN_ORDER}
