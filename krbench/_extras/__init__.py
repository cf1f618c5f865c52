"""Scores, and what can be computed beside them."""

from krbench._extras.asked import asked
from krbench._extras.base import Extra
from krbench._extras.bound import VarianceBound
from krbench._extras.errors import ExcessRisk, MeanAbsolute, RootMeanSquare
from krbench._extras.forecast.extra import Forecast
from krbench._extras.seconds import Seconds
from krbench._extras.spectra import Spectra

# Ids hash the names in this order, so a new extra goes at the end.
_IN_ORDER: tuple[type[Extra], ...] = (
    asked("noise_gain"),
    VarianceBound,
    asked("loo_mse"),
    asked("gcv_mse", "gcv_mse leaves out single rows, so it cannot respect data.group."),
    asked("dof"),
    Forecast,
    RootMeanSquare,
    MeanAbsolute,
    ExcessRisk,
    Seconds,
)
EXTRAS: dict[str, type[Extra]] = {extra.name: extra for extra in _IN_ORDER}
# These are turned on by a value for the experiment's setting of that name, not through `extras`.
BY_SETTING: dict[str, type[Extra]] = {Spectra.name: Spectra}
