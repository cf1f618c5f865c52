"""What a data set's curves say, as small tables of text for the summary and the report."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, grouped, joined, metric_name, span
from krbench._analysis.models import shared_sizes
from krbench._analysis.text import NO_VALUE, duration, frame, number
from krbench._results.columns import REPEATS
from krbench._results.record import Record

_RISKS = ("test_mse", "forecast_mse")
_RIDGE = ("ridge", "ridge_decay")
_MOST_SIZES, _MOST_FEATURES = 4, 3
# What a reader must know about a column of the models' table.
_FOOTNOTES = {
    "best ridge": "The best ridge is picked with the test rows, so its test MSE is optimistic.",
    "leave-one-out picks": (
        "Leave-one-out picks within each trial. That is optimistic where a trial has several "
        "fits, as it then sees more than n labels; estimator=tuned picks within each fit."
    ),
    "shortest lengthscales": "Features are numbered from 1. A short lengthscale marks one in use.",
}


def peak(points: pd.DataFrame) -> int | None:
    """The n of the highest local maximum that stands clear of the curve on both sides.

    Its median is a tenth above the lowest on each side, and its lower quartile is above the
    upper quartile there. Fewer than three trials show no spread, so they must rise by half.
    """
    median, low, high = (points[name].to_numpy() for name in ("median", "low", "high"))
    if np.isposinf(median).any():
        return int(points.index[int(median.argmax())])
    rise = np.where(points["trials"] >= 3, 1.1, 1.5)
    rounding = 1e-15 * median.max()  # an exact fit's risk wanders about below this
    for top in 1 + np.argsort(-median[1:-1], kind="stable"):
        feet = [np.argmin(median[:top]), top + 1 + np.argmin(median[top + 1 :])]
        highest = median[top] >= max(median[top - 1], median[top + 1], rounding)
        if (
            highest
            and median[top] >= rise[top] * median[feet].max()
            and low[top] > high[feet].max()
        ):
            return int(points.index[top])
    return None


def _name(text: str, risk: str, extrapolated: bool) -> str:
    if risk == "test_mse":
        return text or "measured"
    kind = "forecast, extrapolated" if extrapolated else "forecast"
    return f"{text} ({kind})" if text else kind


def _standing(curves: Sequence[Curve], risk: str, sizes: Sequence[int]) -> float:
    """The lowest mean risk among the curves, at the last of the sizes that each has."""
    means = (curve.rows[risk].groupby("n").mean().dropna() for curve in curves if curve.has(risk))
    return min(each.get(sizes[-1], each.iloc[-1]) if sizes else each.iloc[-1] for each in means)


def curve_table(data: DataSet) -> pd.DataFrame:
    """For each curve: its peak, and its risk at the largest shared n and where curves end.

    The index is the mean risk, by which `compare` ranks.
    """
    shared, rows = common([curve.label for curve in data.curves]), []
    lines = [(c, risk, c.pooled(risk)) for c in data.curves for risk in _RISKS if c.has(risk)]
    measured = [points.index for _, risk, points in lines if risk == "test_mse"]
    sizes = shared_sizes(measured or [points.index for *_, points in lines])[-1:]
    standings = [_standing([curve], risk, sizes) for curve, risk, _ in lines]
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


def _medians(curves: Sequence[Curve], metric: str) -> pd.DataFrame:
    """A row for each n, and a column for each curve that has the metric."""
    columns = {i: c.pooled(metric)["median"] for i, c in enumerate(curves) if c.has(metric)}
    return pd.DataFrame(columns).sort_index()


def _ridge(curve: Curve) -> str:
    ridge = curve.label.get("ridge", "0").removeprefix("ridge=")
    return f"{ridge}, {curve.label['ridge_decay']}" if curve.settings["ridge_decay"] else ridge


def _chooses(curve: Curve) -> bool:
    return curve.settings["ridge"] is None and curve.has("lam")


def _sizes_with_a_choice(curves: Sequence[Curve], risks: pd.DataFrame) -> pd.Index:
    return risks.index[risks.count(axis=1) > (0 if _chooses(curves[0]) else 1)]


def _leave_one_out(curves: Sequence[Curve], n: int) -> dict[str, str]:
    cells = {
        i: c.rows.loc[n] for i, c in enumerate(curves) if c.has("loo_mse") and n in c.rows.index
    }
    if len(cells) < 2:
        return {}
    trials = pd.concat(cells).dropna(subset=["loo_mse", "test_mse"]).sort_values("loo_mse")
    trials = trials[trials.groupby(list(REPEATS))["loo_mse"].transform("size") > 1]
    if (picks := trials.groupby(list(REPEATS)).head(1)).empty:
        return {}
    chosen = sorted(picks.index.get_level_values(0))
    usual = mode(chosen)
    share = f" in {chosen.count(usual)} of {len(chosen)}" * (len(set(chosen)) > 1)
    gets = number(picks["test_mse"].median()) + " (optimistic)" * bool(picks["fits"].max() > 1)
    return {"leave-one-out picks": _ridge(curves[usual]) + share, "and gets": gets}


def _tuning(curve: Curve, n: int) -> dict[str, str]:
    chosen = curve.rows.reindex(columns=["lam", "chosen_lengthscale"]).loc[[n]].median()
    row = {"chosen λ": number(chosen["lam"], 2)}
    row["chosen lengthscale"] = number(chosen["chosen_lengthscale"], 3)
    if curve.has("chosen_lengthscales"):
        shortest = curve.listed("chosen_lengthscales").loc[[n]].median().nsmallest(_MOST_FEATURES)
        texts = (f"x{i + 1}: {number(shortest[i], 2)}" for i in shortest.index)
        row["shortest lengthscales"] = ", ".join(texts)
    return row


def model_table(data: DataSet, seconds: Mapping[str, float]) -> pd.DataFrame:
    """For each model, which is a curve but for its ridge: what was chosen, and the time taken."""
    shared, rows = common([curve.label for curve in data.curves]), []
    models = grouped(
        data.curves, lambda curve: tuple(v for k, v in curve.settings.items() if k not in _RIDGE)
    )
    lines = [(curves, risk, _medians(curves, risk)) for curves in models for risk in _RISKS]
    lines = [line for line in lines if not line[2].empty]
    sizes = shared_sizes(risks.index for *_, risks in lines)
    for curves, risk, risks in lines:
        rivals = [_sizes_with_a_choice(c, medians) for c, r, medians in lines if r == risk]
        own = _sizes_with_a_choice(curves, risks)
        name = joined(curves[0].label, [*shared, *_RIDGE]) or joined(shared, _RIDGE)
        row = {"model": _name(name, risk, False)}
        for n in (shared_sizes(s for s in rivals if len(s))[-1:] or own[-1:]) if len(own) else ():
            at_n: Any = risks.loc[n]
            place = min(at_n.dropna().index, key=lambda i: _standing([curves[i]], risk, [n]))
            best = curves[place]
            row = {"model": _name(name, risk, best.extrapolated(pd.Index([n]))[0]), "at n": str(n)}
            if _chooses(best):
                row |= _tuning(best, n)
            else:
                row |= {"best ridge": _ridge(best), "its test MSE": number(at_n[place])}
                row |= _leave_one_out(curves, n) if risk == "test_mse" else {}
        if risk == "test_mse" or not any(curve.has("test_mse") for curve in curves):
            if not (errors := _medians(curves, "linearization_error")).empty:
                row["linearization error"] = f"{np.nanmax(errors):.2g}"
            experiments = set().union(*(curve.experiments for curve in curves))
            row["time"] = duration(sum(seconds[experiment] for experiment in experiments))
        rows.append(row)
    result = frame(rows).set_axis([_standing(curves, risk, sizes) for curves, risk, _ in lines])
    return result[sorted(result, key=lambda name: name == "time")]


def footnotes(tables: Iterable[pd.DataFrame]) -> list[str]:
    names = {name for table in tables for name in table}
    return [text for name, text in _FOOTNOTES.items() if name in names]


def seconds_by_experiment(records: Iterable[Record]) -> Mapping[str, float]:
    trials = grouped(records, lambda record: record.experiment)
    return {same[0].experiment: sum(record.seconds for record in same) for same in trials}
