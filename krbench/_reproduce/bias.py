"""The rate of the bias, for targets of known smoothness."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from krbench._reproduce import charts
from krbench._reproduce.measures import medians, slope, split, theta
from krbench._reproduce.study import TALK, Case, Study, Tables, claim

_TOLERANCE = 0.2


def _slopes(tables: Tables) -> pd.DataFrame:
    """A row for each r and ϑ, and a column for each d."""
    curves = tables.risk.groupby(["data.smoothness", "ridge_decay", "d"])
    slopes = pd.Series({key: slope(medians(rows, "bias")) for key, rows in curves})
    return slopes.rename_axis(["r", "ϑ", "d"]).unstack("d")


def _predicted(slopes: pd.DataFrame) -> pd.Series:
    return pd.Series([-2 * decay * r for r, decay in slopes.index], slopes.index)


@claim(
    TALK,
    "The bias falls as n^(−2ϑr).",
    "At every ϑ and d, the slope of log bias against log n is within 20% of −2ϑr.",
)
def rate_holds(tables: Tables) -> Iterator[Case]:
    slopes = _slopes(tables)
    for r, own in split(slopes.div(_predicted(slopes), axis=0), "r"):
        shares = own.to_numpy()
        near = bool((abs(shares - 1) <= _TOLERANCE).all())
        yield Case(f"r = {r:g}", near, f"{shares.min():.2f} to {shares.max():.2f} of −2ϑr")


@claim(
    TALK,
    "That rate does not depend on d.",
    "At every ϑ and r, the slopes for the different d are within 20% of 2ϑr of each other.",
)
def rate_ignores_d(tables: Tables) -> Iterator[Case]:
    slopes = _slopes(tables)
    gaps = (slopes.max(axis=1, skipna=False) - slopes.min(axis=1)) / -_predicted(slopes)
    worst = gaps.max(skipna=False)
    yield Case("", worst <= _TOLERANCE, f"up to {worst:.1%} apart")


def _table(tables: Tables) -> pd.DataFrame:
    slopes = _slopes(tables)
    fitted = slopes.rename(columns=lambda d: f"slope at d = {d}")
    return pd.concat([_predicted(slopes).rename("−2ϑr"), fitted], axis=1).reset_index().round(2)


def _figure(tables: Tables) -> Figure:
    shape = (tables.risk["d"].nunique(), tables.risk["data.smoothness"].nunique())
    with charts.panels(tables.risk, "The bias rate", shape) as (figure, axes):
        groups = tables.risk.groupby(["d", "data.smoothness"])
        for panel, ((d, r), own) in zip(axes, groups, strict=True):
            for look, (decay, rows) in enumerate(split(own, "ridge_decay")):
                label = f"{theta(decay)}: slope {slope(medians(rows, 'bias')):.2f}"
                bias = charts.measured(panel, rows, "bias", look, label)
                power = -2 * decay * r
                charts.theory(panel, bias.index.to_series() ** power, bias, look, f"n^{power:.2f}")
            panel.set(title=f"r = {r:g}, d = {d}", ylabel="squared bias")
    return figure


BIAS = Study(
    "bias_rate",
    "The bias rate against ϑ, r and d",
    "The linear kernel on features with variances 1/i², and targets of smoothness r. The rate can "
    "show only while λ lies inside the kernel's spectrum, and the ridge is set so that it does.",
    _figure,
    [rate_holds, rate_ignores_d],
    table=_table,
)
