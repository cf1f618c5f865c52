"""What a data set's curves say, as small tables of text for the summary and the report."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from krbench._analysis import choices
from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, grouped, joined, metric_name, shown, span
from krbench._analysis.models import shared_sizes
from krbench._analysis.peaks import peak
from krbench._analysis.text import NO_VALUE, duration, frame, number
from krbench._analysis.tuned import mean_shares, median_lengthscales
from krbench._results.record import Record

_RISKS = ("test_mse", "forecast_mse")
_GAP = "linearization_error"
_SINGLE = {"lam": ("chosen λ", 2), "chosen_lengthscale": ("chosen lengthscale", 3)}
_SHARES = {"relevance": "most relevant", "weights": "largest weights"}
_MOST_SIZES, _MOST_FEATURES = 4, 3
# What a reader must know about a column of the models' table.
_FOOTNOTES = {
    "best ridge": "The best ridge has the lowest mean on the test rows, so its MSE is optimistic.",
    "leave-one-out picks": (
        "Leave-one-out picks within each trial. That is optimistic where a trial has several "
        "fits, as it then sees more than n labels; estimator=tuned picks within each fit."
    ),
    "shortest lengthscales": "Features are numbered from 1. A short lengthscale marks one in use.",
}


def _name(text: str, risk: str, extrapolated: bool) -> str:
    if risk == "test_mse":
        return text or "measured"
    kind = "forecast, extrapolated" if extrapolated else "forecast"
    return f"{text} ({kind})" if text else kind


def _standing(means: pd.Series, sizes: Sequence[int]) -> float:
    """At the last of the sizes, or else where the curve ends."""
    return means.get(sizes[-1] if sizes else None, means.iloc[-1])


def curve_table(data: DataSet) -> pd.DataFrame:
    """For each curve: its peak, and its risk at the largest shared n and where curves end.

    The index is the mean risk, by which `compare` ranks.
    """
    shared, rows = common([curve.label for curve in data.curves]), []
    lines = [(c, risk, c.pooled(risk)) for c in data.curves for risk in _RISKS if c.has(risk)]
    measured = [points.index for _, risk, points in lines if risk == "test_mse"]
    sizes = shared_sizes(measured or [points.index for *_, points in lines])[-1:]
    standings = [_standing(curve.means(risk), sizes) for curve, risk, _ in lines]
    ends = sorted({points.index[-1] for *_, points in lines}, reverse=True)
    sizes = sorted(list(dict.fromkeys([*sizes, *ends]))[:_MOST_SIZES])
    for curve, risk, points in lines:
        top = peak(points)
        row = {
            "curve": _name(joined(curve.label, shared), risk, curve.extrapolated(points.index)[-1]),
            "trials": span(points["trials"]),
            "peak at n": NO_VALUE if top is None else str(top),
            "peak height": NO_VALUE if top is None else number(points["median"][top]),
        }
        classifies = risk == "test_mse" and curve.has("test_error")
        errors = curve.pooled("test_error")["median"] if classifies else pd.Series()
        for n in sizes:
            name = f"{metric_name('test_mse', data.units)} at n = {n}"
            doubt = " (imprecise)" * (risk == "test_mse" and n in curve.flagged("imprecise"))
            row[name] = number(points["median"].get(n, np.nan)) + doubt
            row[f"misclassified at {n}"] = f"{errors[n]:.2%}" if n in errors else NO_VALUE
        rows.append(row)
    return frame(rows).set_axis(standings)


def _ridge(curve: Curve) -> str:
    ridge = curve.label.get("ridge", "0").removeprefix("ridge=")
    return f"{ridge}, {curve.label['ridge_decay']}" if curve.settings["ridge_decay"] else ridge


def _ridges(family: choices.Family, n: int) -> dict[str, str]:
    risk = family.best.pooled(family.risk)["median"][n]
    row = {"best ridge": _ridge(family.best), "its test MSE": number(risk)}
    if family.risk == "test_mse" and (pick := choices.leave_one_out(family.curves, n)):
        share = f" in {pick.votes} of {pick.trials}" * (pick.votes < pick.trials)
        row["leave-one-out picks"] = _ridge(pick.curve) + share
        row["and gets"] = number(pick.test_mse) + " (optimistic)" * pick.optimistic
    return row


def _tuning(curve: Curve, n: int) -> dict[str, str]:
    row = {
        title: number(curve.pooled(name)["median"].get(n, np.nan), digits)
        for name, (title, digits) in _SINGLE.items()
        if curve.has(name)
    }
    for name in filter(curve.has, _SHARES):
        most = mean_shares(curve, name)[n].nlargest(_MOST_FEATURES)
        row[_SHARES[name]] = ", ".join(f"{shown(key)}: {share:.0%}" for key, share in most.items())
    if curve.has("chosen_lengthscales") and not curve.has("relevance"):
        least = median_lengthscales(curve)[n].nsmallest(_MOST_FEATURES)
        row["shortest lengthscales"] = ", ".join(f"{x}: {number(v, 2)}" for x, v in least.items())
    return row


def model_table(data: DataSet, seconds: Mapping[str, float]) -> pd.DataFrame:
    """For each model, which is a curve but for its ridge: what was chosen, and the time taken.

    The index is the mean risk at its best ridge.
    """
    shared, rows = common([curve.label for curve in data.curves]), []
    found = [family for risk in _RISKS for family in choices.families(data, risk)]
    found.sort(key=lambda family: data.curves.index(family.curves[0]))
    for family in found:
        curves, n = family.curves, family.n
        name = joined(curves[0].label, [*shared, *choices.RIDGE]) or joined(shared, choices.RIDGE)
        beyond = n is not None and family.best.extrapolated(pd.Index([n]))[0]
        row = {"model": _name(name, family.risk, beyond)}
        if n is not None:
            row["at n"] = str(n)
            row |= _tuning(curves[0], n) if family.tunes else _ridges(family, n)
        if family.risk == "test_mse" or not any(curve.has("test_mse") for curve in curves):
            gaps = [c.pooled(_GAP)["median"].max() for c in curves if c.has(_GAP)]
            row["linearization error"] = number(max(gaps, default=np.nan), 2)
            experiments = set().union(*(curve.experiments for curve in curves))
            row["time"] = duration(sum(seconds[experiment] for experiment in experiments))
        rows.append(row)
    sizes = shared_sizes(family.means.index for family in found)
    result = frame(rows).set_axis([_standing(each.means.min(axis=1), sizes) for each in found])
    return result[sorted(result, key=lambda name: (name == "time", name == "linearization error"))]


def footnotes(tables: Iterable[pd.DataFrame]) -> list[str]:
    names = {name for table in tables for name in table}
    return [text for name, text in _FOOTNOTES.items() if name in names]


def seconds_by_experiment(records: Iterable[Record]) -> Mapping[str, float]:
    trials = grouped(records, lambda record: record.experiment)
    return {same[0].experiment: sum(record.seconds for record in same) for same in trials}
