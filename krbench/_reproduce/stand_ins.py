"""Two stand-ins for K: its linearization, which converges to it, and random features."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from krbench._reproduce import charts
from krbench._reproduce.measures import medians, peaks_within, split
from krbench._reproduce.study import TALK, Case, Study, Tables, claim

_FEATURES = "estimator.features"


def _distances(tables: Tables, matrix: str) -> pd.DataFrame:
    rows = tables.spectra[(tables.spectra["matrix"] == matrix) & (tables.spectra["index"] == 1)]
    return rows.assign(entry_error=rows["frobenius_distance"] / rows["n"])


def _vanishes(curve: pd.Series) -> bool:
    return bool((curve.diff().iloc[1:] < 0).all() and curve.iloc[-1] <= curve.iloc[0] / 2)


def _ends(curve: pd.Series) -> str:
    return " to ".join(f"{curve[d]:.3g} at d = {d}" for d in curve.index[[0, -1]])


@claim(
    TALK,
    "‖K − K_lin‖₂ vanishes as n and d grow together.",
    "It falls at every step in d, and to half or less in all.",
)
def linearization_converges(tables: Tables) -> Iterator[Case]:
    for kernel, rows in split(_distances(tables, "K_lin"), "kernel"):
        curve = medians(rows, "spectral_distance", "d")
        yield Case(kernel, _vanishes(curve), _ends(curve))


def _linearization_figure(tables: Tables) -> Figure:
    title = "The distance from K to its linearization, at n = d"
    with charts.panels(tables.spectra, title, (1, 1)) as (figure, [axes]):
        for look, (kernel, rows) in enumerate(split(_distances(tables, "K_lin"), "kernel")):
            charts.measured(axes, rows, "spectral_distance", look, kernel, "d")
        axes.set_ylabel("‖K − K_lin‖₂")
    return figure


@claim(
    TALK,
    "The entries of ZZᵀ approach those of K.",
    "Their root-mean-square difference falls at every step in d, and to half or less in all.",
)
def entries_converge(tables: Tables) -> Iterator[Case]:
    curve = medians(_distances(tables, "stand_in"), "entry_error", "d")
    yield Case("", _vanishes(curve), _ends(curve))


@claim(
    TALK,
    "‖K − ZZᵀ‖₂ does not vanish as n, d and s grow together.",
    "At the largest d it is more than half of what it is at the smallest.",
)
def spectral_gap_remains(tables: Tables) -> Iterator[Case]:
    curve = medians(_distances(tables, "stand_in"), "spectral_distance", "d")
    yield Case("", curve.iloc[-1] > curve.iloc[0] / 2, _ends(curve))


def _gap_figure(tables: Tables) -> Figure:
    title = "The distance from the RBF kernel's K to its stand-ins, at n = d = s"
    names = {"entry_error": "root-mean-square entry", "spectral_distance": "spectral norm"}
    with charts.panels(tables.spectra, title, (1, 2)) as (figure, axes):
        for panel, (metric, name) in zip(axes, names.items(), strict=True):
            for look, (matrix, label) in enumerate((("stand_in", "ZZᵀ"), ("K_lin", "K_lin"))):
                charts.measured(
                    panel, _distances(tables, matrix), metric, look, f"K − {label}", "d"
                )
            panel.set_ylabel(name)
    return figure


@claim(
    TALK,
    "With s random features the risk peaks at s = n.",
    "The test MSE has a peak in s, and it is at s = n exactly.",
)
def features_peak_at_n(tables: Tables) -> Iterator[Case]:
    for n, rows in split(tables.risk, "n"):
        yield Case(f"n = {n}", *peaks_within(medians(rows, "test_mse", _FEATURES), n, n, "s"))


def _descent_figure(tables: Tables) -> Figure:
    risk = tables.risk.assign(percent=100 * tables.risk["test_error"])
    title, caption = "Random Fourier features on MNIST, no ridge", "The grey lines are s = n."
    names = {"test_mse": "test MSE", "percent": "misclassified (%)"}
    with charts.panels(risk, title, (1, 2), caption) as (figure, axes):
        for panel, (metric, name) in zip(axes, names.items(), strict=True):
            for look, (n, rows) in enumerate(split(risk, "n")):
                charts.measured(panel, rows, metric, look, f"n = {n}", _FEATURES)
                charts.thresholds(panel, [n])
            panel.set(xlabel="random features s", ylabel=name)
    return figure


LINEARIZATION_GAP = Study(
    "linearization_gap",
    "The linearization as d grows",
    "The RBF and cubic kernels on isotropic Gaussian rows.",
    _linearization_figure,
    [linearization_converges],
)
FEATURE_GAP = Study(
    "rff_gap",
    "The spectral gap of random features",
    "Isotropic Gaussian rows, with as many Fourier features s as rows and dimensions.",
    _gap_figure,
    [entries_converge, spectral_gap_remains],
)
DOUBLE_DESCENT = Study(
    "mnist_rff",
    "Double descent with random features",
    "The talk's contrast with kernels, after Belkin et al. (2019): ten classes, "
    "one-hot labels and lengthscale 5, here at smaller n.",
    _descent_figure,
    [features_peak_at_n],
    data="mnist",
)
