"""The bound and its rates under harmonic, polynomial and exponential decay."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from krbench._analysis.spectra import decay_text
from krbench._reproduce import charts
from krbench._reproduce.equivalence import draw_eigenvalues
from krbench._reproduce.measures import medians, split, spread, theta
from krbench._reproduce.study import TALK, Case, Study, Tables, claim
from krbench._reproduce.synthetic import bound_has_the_shape, shape_case
from krbench._theory.bound import bound_rate, harmonic_logarithm


def _with_rates(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with n < d. There μ_i(X̃) is about βn/d times Σ_ii, and X̃ has rank n."""
    rows = rows[rows["n"] < rows["d"]]
    decay, a = rows["data.decay"].iloc[0], rows["data.rate"].iloc[0]
    n = rows["n"]
    scale, b = rows["beta"] * n / rows["d"], n * rows["lam"] + rows["gamma"]
    rate = bound_rate(decay, scale, b, n, a)
    return rows.assign(rate=rate, logarithm=harmonic_logarithm(scale, b, n))


@claim(
    TALK,
    "For n < d, N(b) follows the rate of its decay.",
    "V₁ over the rate varies by at most a factor of 3, across n < d and both ϑ. The harmonic rate "
    "is tried as stated, n/b², and with the logarithm that it leaves out.",
)
def rates_hold(tables: Tables) -> Iterator[Case]:
    for decay, own in split(tables.risk, "data.decay"):
        rows = _with_rates(own)
        rates = {decay: rows["rate"]}
        if decay == "harmonic":
            rates["harmonic with its logarithm"] = rows["rate"] * rows["logarithm"]
        for name, rate in rates.items():
            ratios = (rows["variance_bound"] / rate).groupby([rows["ridge_decay"], rows["n"]])
            factor = spread(ratios.median())
            yield Case(name, factor <= 3, f"factor {factor:.2f}")


def _shape_by_decay(tables: Tables) -> Iterator[Case]:
    return (shape_case(decay, rows) for decay, rows in split(tables.risk, "data.decay"))


shape_holds = replace(
    bound_has_the_shape,
    text="V₁ has the shape of the variance under each decay.",
    cases=_shape_by_decay,
)


@claim(
    TALK,
    "K inherits the data's decay.",
    "In most trials, the law fitted to K's leading eigenvalues is that of the features' variances.",
)
def decay_is_inherited(tables: Tables) -> Iterator[Case]:
    for decay, rows in split(tables.spectra[tables.spectra["matrix"] == "K"], "data.decay"):
        yield Case(decay, (rows["decay"] == decay).mean() > 0.5, f"fitted {decay_text(rows)}")


def _figure(tables: Tables) -> Figure:
    count = tables.risk["data.decay"].nunique()
    title = "Three decays of the features' variances"
    with charts.panels(tables.risk, title, (3, count), "The grey line is n = d.") as (figure, axes):
        for place, (decay, own) in enumerate(split(tables.risk, "data.decay")):
            top, middle, bottom = axes[place::count]
            for look, (ridge_decay, rows) in enumerate(split(own, "ridge_decay")):
                variance = charts.measured(top, rows, "variance", look, theta(ridge_decay))
                charts.theory(top, medians(rows, "variance_bound"), variance, look, "V₁")
                bound = charts.measured(middle, rows, "variance_bound", look, theta(ridge_decay))
                charts.theory(middle, medians(_with_rates(rows), "rate"), bound, look, "rate")
            top.set(title=decay, ylabel="variance")
            middle.set(ylabel="V₁")
            for panel in (top, middle):
                charts.thresholds(panel, [own["d"].iloc[0]])
            draw_eigenvalues(bottom, tables.spectra[tables.spectra["data.decay"] == decay])
    return figure


DECAYS = Study(
    "decays",
    "Harmonic, polynomial and exponential decay",
    "Gaussian rows with variances 1/i, 1/i² and e^(−i), and the linearized cubic kernel with its "
    "own γ. The rates take βn/d for the scale of the eigenvalues, where the talk writes n.",
    _figure,
    [rates_hold, shape_holds, decay_is_inherited],
)
