"""Whether K decays as βXXᵀ/d does, on YearPredictionMSD."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from krbench._analysis.spectra import decay_text, visible
from krbench._reproduce import charts
from krbench._reproduce.measures import medians, split, spread
from krbench._reproduce.study import TALK, Case, Study, Tables, claim

_LEADING = 60
_MATRICES = {"K": "K", "linear": "βXXᵀ/d"}


def _leading(spectra: pd.DataFrame, matrix: str) -> pd.DataFrame:
    rows = visible(spectra[spectra["matrix"] == matrix])
    return rows[rows["index"] <= _LEADING]


def _settings(spectra: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for scale, own in split(spectra, "data.scale"):
        for kernel, rows in split(own, "kernel"):
            yield f"{kernel}, scale={scale}", rows


def draw_eigenvalues(axes: Axes, spectra: pd.DataFrame) -> None:
    for look, (matrix, name) in zip((2, 4), _MATRICES.items(), strict=True):
        rows = _leading(spectra, matrix)
        charts.measured(axes, rows, "eigenvalue", look, f"{name}: {decay_text(rows)}", "index")
    # Wide and hollow, so that K shows where the two coincide.
    axes.lines[0].set(marker="o", markersize=5, markerfacecolor="none")
    axes.set(xlabel="index, without the mean's eigenvalue", ylabel="eigenvalue")


@claim(
    TALK,
    "K decays as βXXᵀ/d does.",
    "The ratio of their eigenvalues varies by at most a factor of 2 over the first 60, with the "
    "mean's left out.",
)
def decays_alike(tables: Tables) -> Iterator[Case]:
    for name, rows in _settings(tables.spectra):
        exact, linear = (medians(_leading(rows, m), "eigenvalue", "index") for m in _MATRICES)
        factor = spread(exact / linear)
        yield Case(name, factor <= 2, f"factor {factor:.2f}")


def _figure(tables: Tables) -> Figure:
    shape = (tables.spectra["data.scale"].nunique(), tables.spectra["kernel"].nunique())
    title = "Leading eigenvalues on YearPredictionMSD"
    with charts.panels(tables.spectra, title, shape, "Nothing is scaled.") as (figure, axes):
        for panel, (name, rows) in zip(axes, _settings(tables.spectra), strict=True):
            draw_eigenvalues(panel, rows)
            panel.set_title(name)
    return figure


EQUIVALENCE = Study(
    "yearmsd_spectra",
    "Eigenvalue decay equivalence",
    "The cubic and RBF kernels on 500 rows. The authors do not say how they scaled the features, "
    "so each is centred and then divided by its range or by its standard deviation.",
    _figure,
    [decays_alike],
    data="yearmsd",
)
