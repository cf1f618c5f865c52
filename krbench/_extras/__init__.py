"""Scores, and what can be computed beside them."""

from krbench._extras.asked import asked
from krbench._extras.base import Extra
from krbench._extras.bound import VarianceBound
from krbench._extras.forecast.extra import Forecast
from krbench._extras.spectra import Spectra

# Ids hash the names in this order, so a new extra goes at the end.
_IN_ORDER: tuple[type[Extra], ...] = (
    asked("noise_gain"),
    VarianceBound,
    *map(asked, ("loo_mse", "gcv_mse", "dof")),
    Forecast,
)
EXTRAS: dict[str, type[Extra]] = {extra.name: extra for extra in _IN_ORDER}
# These are turned on by a value for the experiment's setting of that name, not through `extras`.
BY_SETTING: dict[str, type[Extra]] = {Spectra.name: Spectra}
