"""The RBF interpolant beside its linearization, on YearPredictionMSD and on MNIST."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from krbench._reproduce import charts
from krbench._reproduce.measures import fitted_scale, medians, peak, peaks_within, split
from krbench._reproduce.published import published
from krbench._reproduce.study import TALK, Case, Study, Tables, claim

# Each estimator, and the name of its published curve.
_PUBLISHED = {"interpolant": "gaussian", "linearized": "linearized"}
_WINDOW = (80, 110)


def _pair(rows: pd.DataFrame, metric: str) -> list[pd.Series]:
    return [medians(rows[rows["estimator"] == name], metric) for name in _PUBLISHED]


@claim(
    TALK,
    "On YearPredictionMSD the interpolant and its linearization peak near n = d.",
    "The test MSE has a peak between n = 80 and 110.",
)
def both_peak(tables: Tables) -> Iterator[Case]:
    for scale, rows in split(tables.risk, "data.scale"):
        for name, curve in zip(_PUBLISHED, _pair(rows, "test_mse"), strict=True):
            yield Case(f"{name}, scale={scale}", *peaks_within(curve, *_WINDOW))


@claim(
    TALK,
    "There the linearization lies below the interpolant.",
    "Its test MSE is the lower at every n ≥ 80.",
)
def linearization_lies_lower(tables: Tables) -> Iterator[Case]:
    for scale, rows in split(tables.risk, "data.scale"):
        exact, linearized = _pair(rows, "test_mse")
        ratios = (linearized / exact).loc[_WINDOW[0] :]
        text = f"{ratios.min():.2f} to {ratios.max():.2f} of the interpolant's"
        yield Case(f"scale={scale}", ratios.max(skipna=False) < 1, text)


@claim(TALK, "There V₁ peaks near n = d too.", "V₁ has a peak between n = 80 and 110.")
def bound_peaks(tables: Tables) -> Iterator[Case]:
    for scale, rows in split(tables.risk, "data.scale"):
        yield Case(f"scale={scale}", *peaks_within(_pair(rows, "variance_bound")[0], *_WINDOW))


def _yearmsd_figure(tables: Tables) -> Figure:
    shape = (tables.risk["data.scale"].nunique(), 2)
    caption = (
        "The published errors have no known unit, so one constant is fitted to both curves of a "
        "panel. V₁ is per unit of noise variance. The grey line is n = d."
    )
    theirs = [published("yearmsd", curve) for curve in _PUBLISHED.values()]
    title = "YearPredictionMSD, RBF kernel, no ridge"
    with charts.panels(tables.risk, title, shape, caption) as (figure, axes):
        for place, (scale, own) in enumerate(split(tables.risk, "data.scale")):
            left, right = axes[2 * place : 2 * place + 2]
            ours = pd.concat(_pair(own, "test_mse"), keys=list(_PUBLISHED))
            unit = fitted_scale(ours, pd.concat(theirs, keys=list(_PUBLISHED))["mean"])
            for look, (name, rows) in enumerate(split(own, "estimator")):
                charts.measured(left, rows, "test_mse", look, name)
                label = f"published {name} × {unit:.3g} (fitted)"
                charts.points(left, unit * theirs[look], look, label)
                variance = charts.measured(right, rows, "variance", look, name)
                charts.theory(right, medians(rows, "variance_bound"), variance, look, "V₁")
            error = own["linearization_error"].median()
            left.set(title=f"scale={scale}", ylabel="test MSE (years²)")
            right.set(title=f"‖K − K_lin‖₂/‖K‖₂ = {error:.2g}", ylabel="variance (years²)")
            for panel in (left, right):
                charts.thresholds(panel, [own["d"].iloc[0]])
    return figure


@claim(
    TALK,
    "On MNIST neither curve peaks.",
    "Neither the share misclassified nor the test MSE has a peak.",
)
def neither_peaks(tables: Tables) -> Iterator[Case]:
    for name, rows in split(tables.risk, "estimator"):
        tops = {metric: peak(medians(rows, metric)) for metric in ("test_error", "test_mse")}
        found = [f"{metric} peaks at n = {top}" for metric, top in tops.items() if top]
        yield Case(name, not found, ", ".join(found) or "no peak")


@claim(
    TALK,
    "There the true kernel ends below its linearization.",
    "At the largest n it misclassifies fewer test images.",
)
def true_kernel_ends_lower(tables: Tables) -> Iterator[Case]:
    exact, linearized = (curve.iloc[-1] for curve in _pair(tables.risk, "test_error"))
    yield Case("", exact < linearized, f"{exact:.2%} against {linearized:.2%}")


def _mnist_figure(tables: Tables) -> Figure:
    risk = tables.risk.assign(percent=100 * tables.risk["test_error"])
    title = "MNIST 3 against 7, RBF kernel, no ridge"
    caption = "Published: mean and deviation, unscaled. The grey line is n = d."
    with charts.panels(risk, title, (1, 2), caption) as (figure, [left, right]):
        for look, (name, rows) in enumerate(split(risk, "estimator")):
            charts.measured(left, rows, "percent", look, name)
            theirs = published("mnist_3v7", f"{_PUBLISHED[name]}_error_percent")
            charts.points(left, theirs, look, f"published {name}")
            charts.measured(right, rows, "test_mse", look, name)
        for panel, name in ((left, "misclassified (%)"), (right, "test MSE")):
            panel.set_ylabel(name)
            charts.thresholds(panel, [risk["d"].iloc[0]])
    return figure


YEARMSD = Study(
    "yearmsd_interpolant",
    "The interpolant and its linearization on YearPredictionMSD",
    "The authors' preprocessing is not published, so only shapes can be compared. Each feature is "
    "centred, then divided by its range or by its standard deviation. The variance is taken over "
    "four disjoint training sets a trial.",
    _yearmsd_figure,
    [both_peak, linearization_lies_lower, bound_peaks],
    data="yearmsd",
)
MNIST = Study(
    "mnist_interpolant",
    "The interpolant and its linearization on MNIST",
    "Pixels lie in [0, 1] and are centred, and the labels are ±1. The authors' preprocessing is "
    "not published.",
    _mnist_figure,
    [neither_peaks, true_kernel_ends_lower],
    data="mnist",
)
