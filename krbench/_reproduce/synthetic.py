"""The synthetic risk curves: by the authors' demo, by the talk's text, and with the true kernel."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from krbench._reproduce import charts
from krbench._reproduce.measures import (
    fitted_scale,
    medians,
    peaks_within,
    slope,
    split,
    theta,
    worst_factor,
)
from krbench._reproduce.published import published
from krbench._reproduce.study import CHECK, TALK, Case, Claim, Study, Tables, claim

_FIGURE, _PUBLISHED_DECAY = "synthetic_decay_2/3", 2 / 3
_FIRST_COMPARED = 100
_ESTIMATORS = {"linearized": "linearized, γ = 0", "krr": "true kernel"}


def _at_published_decay(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[np.isclose(rows["ridge_decay"], _PUBLISHED_DECAY)]


def _over_published(tables: Tables, metric: str) -> pd.Series:
    """Means here, since the published points are means."""
    theirs = published(_FIGURE, metric)["mean"]
    ours = _at_published_decay(tables.risk).groupby("n")[metric].mean()
    return ours.reindex(theirs.index) / theirs


@claim(
    TALK,
    "The variance at ϑ = 2/3 is the published curve.",
    "Our mean is within 10% of theirs at every published n ≥ 100.",
)
def variance_matches(tables: Tables) -> Iterator[Case]:
    gaps = _over_published(tables, "variance").loc[_FIRST_COMPARED:] - 1
    worst = int(np.argmax(gaps.abs().to_numpy()))  # NumPy picks a missing value first
    gap, n = gaps.iloc[worst], gaps.index[worst]
    yield Case("", abs(gap) <= 0.1, f"worst gap {gap:+.1%}, at n = {n}")


@claim(
    TALK,
    "The bias at ϑ = 2/3 is the published curve.",
    "Our mean is within a factor of 2 of theirs at every published n.",
)
def bias_matches(tables: Tables) -> Iterator[Case]:
    ratios = _over_published(tables, "bias")
    yield Case("", worst_factor(ratios) <= 2, f"{ratios.min():.2f} to {ratios.max():.2f} of theirs")


@claim(TALK, "The variance at ϑ = 2/3 peaks near n = d.", "It has a peak within 20% of d.")
def variance_peaks(tables: Tables) -> Iterator[Case]:
    for estimator, rows in split(_at_published_decay(tables.risk), "estimator"):
        d = rows["d"].iloc[0]
        found = peaks_within(medians(rows, "variance"), 0.8 * d, 1.2 * d)
        yield Case(_ESTIMATORS[estimator], *found)


def _misfits(rows: pd.DataFrame) -> pd.Series:
    variance, bound = medians(rows, "variance"), medians(rows, "variance_bound")
    return variance / bound / fitted_scale(variance, bound)


def shape_case(name: str, rows: pd.DataFrame) -> Case:
    """Each ϑ gets a constant of its own."""
    ratios = pd.concat([_misfits(own) for _, own in split(rows, "ridge_decay")])
    factor, n = worst_factor(ratios), ratios.index[np.argmax(np.abs(np.log(ratios.to_numpy())))]
    return Case(name, factor <= 3, f"factor {factor:.1f} at n = {n}")


@claim(
    TALK,
    "V₁ has the shape of the variance.",
    "Times one fitted constant, V₁ is within a factor of 3 of the variance at every n.",
)
def bound_has_the_shape(tables: Tables) -> Iterator[Case]:
    for decay, rows in split(tables.risk, "ridge_decay"):
        yield shape_case(theta(decay), rows)


@claim(
    TALK,
    "The bias of this figure falls as n^(−2ϑ).",
    "The slope of log bias against log n, for n ≥ 100, is within 20% of −2ϑ.",
)
def bias_follows_the_line(tables: Tables) -> Iterator[Case]:
    for decay, rows in split(tables.risk, "ridge_decay"):
        found = slope(medians(rows, "bias").loc[_FIRST_COMPARED:])
        near = abs(found / (-2 * decay) - 1) <= 0.2
        yield Case(theta(decay), near, f"{found:.2f} against {-2 * decay:.2f}")


def _figure(title: str, tables: Tables) -> Figure:
    shape = (tables.risk["estimator"].nunique(), 2)
    caption = "Published: mean and deviation, unscaled. The grey line is n = d."
    with charts.panels(tables.risk, title, shape, caption) as (figure, axes):
        for place, (estimator, own) in enumerate(split(tables.risk, "estimator")):
            left, right = axes[2 * place : 2 * place + 2]
            for look, (decay, rows) in enumerate(split(own, "ridge_decay")):
                variance = charts.measured(left, rows, "variance", look, theta(decay))
                charts.theory(left, medians(rows, "variance_bound"), variance, look, "V₁")
                bias = charts.measured(right, rows, "bias", look, theta(decay))
                charts.theory(right, bias.index.to_series() ** (-2 * decay), bias, look, "n^(−2ϑ)")
            for panel, metric, name in ((left, "variance", ""), (right, "bias", "squared ")):
                charts.points(panel, published(_FIGURE, metric), 6, "published, ϑ = 2/3")
                charts.thresholds(panel, [own["d"].iloc[0]])
                panel.set(title=_ESTIMATORS[estimator], ylabel=name + metric)
    return figure


def _study(recipe: str, title: str, text: str, *claims: Claim) -> Study:
    return Study(recipe, title, text, partial(_figure, title), claims)


DEMO = _study(
    "synthetic_demo",
    "Synthetic curves, as the demo computes them",
    "The demo standardises each row, so its target sin‖x‖ is one constant, and it solves with the "
    "cubic kernel's linearization at γ = 0. A constant target says nothing about a bias rate; "
    "bias_rate tests that.",
    variance_matches,
    bias_matches,
    variance_peaks,
    bound_has_the_shape,
    bias_follows_the_line,
)
TEXT = _study(
    "synthetic_text",
    "Synthetic curves, as the talk's text describes them",
    "Gaussian rows with variances 1/i and the target sin‖x‖². No row is standardised.",
    replace(variance_peaks, text="The setting in the talk's text gives that peak."),
)
KERNEL = _study(
    "synthetic_kernel",
    "Synthetic curves, with the true kernel",
    "The demo's data, with the cubic kernel itself. It brings an implicit ridge of about 4.",
    replace(variance_peaks, origin=CHECK, text="The true cubic kernel has that peak too."),
)
