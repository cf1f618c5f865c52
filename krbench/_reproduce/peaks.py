"""How c̄, ϑ and γ move the peak of the variance, and whether n* finds it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from krbench._reproduce import charts
from krbench._reproduce.measures import medians, split, theta
from krbench._reproduce.study import CHECK, TALK, Case, Study, Tables, claim
from krbench._theory.bound import bound_peak

_SYMBOLS = {"ridge": "c̄", "ridge_decay": "ϑ", "gamma": "γ"}


def _along(risk: pd.DataFrame, key: str) -> list[tuple[float, pd.DataFrame]]:
    """The curves for each value of one setting, with the other two at their middle values."""
    for other in _SYMBOLS.keys() - {key}:
        values = np.unique(risk[other])
        risk = risk[risk[other] == values[len(values) // 2]]
    return list(split(risk, key))


def _top(rows: pd.DataFrame, metric: str) -> int:
    curve = medians(rows, metric)
    return int(curve.index[int(curve.argmax())])


def _moves(values: Sequence[float], direction: int) -> bool:
    steps = [direction * (after - before) for before, after in pairwise(values)]
    return all(step >= 0 for step in steps) and sum(steps) > 0


@claim(
    CHECK,
    "More ridge lowers the peak: a larger c̄, a smaller ϑ or a larger γ.",
    "With the other two at their middle values, the largest variance moves that way and never "
    "back.",
)
def ridge_lowers_the_peak(tables: Tables) -> Iterator[Case]:
    for key, direction in (("ridge", -1), ("ridge_decay", 1), ("gamma", -1)):
        heights = [medians(rows, "variance").max() for _, rows in _along(tables.risk, key)]
        text = ", ".join(f"{height:.3g}" for height in heights)
        yield Case(_SYMBOLS[key], _moves(heights, direction), text)


@claim(
    CHECK,
    "The peak moves as n* does: earlier with c̄, later with ϑ and with γ.",
    "With the other two at their middle values, the n of the largest variance moves that way and "
    "never back.",
)
def peak_moves_as_predicted(tables: Tables) -> Iterator[Case]:
    for key, direction in (("ridge", -1), ("ridge_decay", 1), ("gamma", 1)):
        tops = [_top(rows, "variance") for _, rows in _along(tables.risk, key)]
        yield Case(_SYMBOLS[key], _moves(tops, direction), f"n = {', '.join(map(str, tops))}")


def _positions(tables: Tables) -> pd.DataFrame:
    """The settings whose n* lies between the smallest n and d, where the harmonic rate applies."""
    found = []
    for _, rows in tables.risk.groupby(list(_SYMBOLS)):
        settings = rows.iloc[0][list(_SYMBOLS)].tolist()
        if rows["n"].min() <= (predicted := bound_peak(*settings)) < rows["d"].iloc[0]:
            tops = [_top(rows, metric) for metric in ("variance_bound", "variance")]
            found.append([*settings, predicted, *tops])
    return pd.DataFrame(found, columns=[*_SYMBOLS.values(), "n*", "V₁", "variance"])


@claim(
    TALK,
    "n* locates the peak.",
    "For most settings whose n* lies between the smallest n and d, the largest value is within a "
    "factor of 2 of n*.",
)
def n_star_locates_the_peak(tables: Tables) -> Iterator[Case]:
    positions = _positions(tables)
    for name in ("V₁", "variance") if len(positions) else ():
        near = (positions[name] / positions["n*"]).between(0.5, 2)
        yield Case(name, near.mean() > 0.5, f"{near.sum()} of {len(near)} settings")


def _table(tables: Tables) -> pd.DataFrame:
    names = {name: f"n of the largest {name}" for name in ("V₁", "variance")}
    return _positions(tables).rename(columns=names)


def _label(key: str, value: float) -> str:
    return theta(value) if key == "ridge_decay" else f"{_SYMBOLS[key]} = {value:g}"


def _figure(tables: Tables) -> Figure:
    title, caption = "How the ridge moves the peak", "The grey line is n = d."
    with charts.panels(tables.risk, title, (1, 3), caption) as (figure, axes):
        for panel, key in zip(axes, _SYMBOLS, strict=True):
            for look, (value, rows) in enumerate(_along(tables.risk, key)):
                first = rows.iloc[0]
                label = f"{_label(key, value)}: n* = {bound_peak(*first[list(_SYMBOLS)]):,.0f}"
                variance = charts.measured(panel, rows, "variance", look, label.replace("inf", "∞"))
                charts.theory(panel, medians(rows, "variance_bound"), variance, look, "V₁")
            held = [_label(other, first[other]) for other in _SYMBOLS if other != key]
            panel.set(title=", ".join(held), ylabel="variance")
            charts.thresholds(panel, [first["d"]])
    return figure


PEAKS = Study(
    "peak",
    "How c̄, ϑ and γ move the peak",
    "Standardised harmonic rows with d = 200, and the linearized cubic kernel with a chosen γ. "
    "n* = (γ/(c̄(1 − 2ϑ)))^(1/(1−ϑ)) maximises the harmonic rate n/b²; for ϑ ≥ ½ that rate only "
    "rises. Measured values are listed from the smallest setting to the largest.",
    _figure,
    [ridge_lowers_the_peak, peak_moves_as_predicted, n_star_locates_the_peak],
    table=_table,
)
