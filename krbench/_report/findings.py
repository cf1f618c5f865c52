"""What a data set's curves say, as small tables of text for the summary and the report."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from krbench._figures.curves import Curve, DataSet
from krbench._figures.labels import common, grouped, joined, metric_name, span
from krbench._results.record import Record

_RISKS = ("test_mse", "forecast_mse")
_RIDGE = ("ridge", "ridge_decay")
_DISTANCE = "linearization error"
NO_VALUE = "-"


def peak(points: pd.DataFrame) -> int | None:
    """The n of the highest local maximum that stands clear of the curve on both sides.

    Its median is a tenth above the lowest on each side, and its lower quartile is above the
    upper quartile there. Fewer than three trials show no spread, so they must rise by half.
    """
    median, low, high = (points[name].to_numpy() for name in ("median", "low", "high"))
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


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"


def _duration(seconds: float) -> str:
    if seconds < 600:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"


def _name(text: str, risk: str, extrapolated: bool) -> str:
    if risk == "test_mse":
        return text or "measured"
    kind = "forecast, extrapolated" if extrapolated else "forecast"
    return f"{text} ({kind})" if text else kind


def _frame(rows: Sequence[dict[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(rows).fillna(NO_VALUE)


def curve_table(data: DataSet) -> pd.DataFrame:
    """For each curve: its peak, and its risk at the largest n."""
    shared, rows = common([curve.label for curve in data.curves]), []
    for curve, risk in ((c, risk) for c in data.curves for risk in _RISKS if c.has(risk)):
        points = curve.pooled(risk)
        top, last = peak(points), points.index[-1]
        row = {
            "curve": _name(joined(curve.label, shared), risk, curve.extrapolated(points.index)[-1]),
            "trials": span(points["trials"]),
            "peak at n": NO_VALUE if top is None else str(top),
            "peak height": NO_VALUE if top is None else _number(points["median"][top]),
            "largest n": str(last),
            metric_name("test_mse", data.units): _number(points["median"][last]),
        }
        if risk == "test_mse" and curve.has("test_error"):
            row["misclassified"] = f"{curve.pooled('test_error')['median'].iloc[-1]:.2%}"
        rows.append(row)
    return _frame(rows)


def _medians(curves: Sequence[Curve], metric: str) -> pd.DataFrame:
    """A row for each n, and a column for each curve that has the metric."""
    columns = {i: c.pooled(metric)["median"] for i, c in enumerate(curves) if c.has(metric)}
    return pd.DataFrame(columns).sort_index()


def _ridge(curve: Curve) -> str:
    ridge = curve.label.get("ridge", "0").removeprefix("ridge=")
    return f"{ridge}, {curve.label['ridge_decay']}" if curve.settings["ridge_decay"] else ridge


def _ridge_choice(curves: Sequence[Curve], risk: str, name: str) -> dict[str, str]:
    """Compare one model's ridges at the largest n that has more than one."""
    risks = _medians(curves, risk)
    contested = risks.index[risks.count(axis=1) > 1]
    if contested.empty:
        return {"model": _name(name, risk, False)}
    n = contested[-1]
    best = int(risks.loc[contested].idxmin(axis=1)[n])
    row = {
        "model": _name(name, risk, curves[best].extrapolated(pd.Index([n]))[0]),
        "at n": str(n),
        "best ridge": _ridge(curves[best]),
        "its test MSE": _number(risks.loc[n, best]),
    }
    estimates = _medians(curves, "loo_mse").reindex([n]).iloc[0].dropna()
    if risk == "test_mse" and len(estimates) > 1:
        picked = estimates.index[int(estimates.argmin())]
        row["leave-one-out picks"] = _ridge(curves[picked])
        row["and gets"] = _number(risks.loc[n, picked])
    return row


def model_table(data: DataSet, seconds: Mapping[str, float]) -> pd.DataFrame:
    """For each model, which is a curve but for its ridge: the best ridge, and the time taken."""
    shared, rows, times = common([curve.label for curve in data.curves]), [], []
    for curves in grouped(
        data.curves, lambda curve: tuple(v for k, v in curve.settings.items() if k not in _RIDGE)
    ):
        name = joined(curves[0].label, [*shared, *_RIDGE]) or joined(shared, _RIDGE)
        choices = [_ridge_choice(curves, r, name) for r in _RISKS if any(c.has(r) for c in curves)]
        experiments = set().union(*(curve.experiments for curve in curves))
        total = _duration(sum(seconds[experiment] for experiment in experiments))
        errors = _medians(curves, "linearization_error")
        if not errors.empty:
            choices[0][_DISTANCE] = f"{np.nanmax(errors):.2g}"
        rows += choices
        times += [NO_VALUE if later else total for later in range(len(choices))]
    table = _frame(rows)
    return table[sorted(table, key=lambda name: name == _DISTANCE)].assign(time=times)


def seconds_by_experiment(records: Iterable[Record]) -> Mapping[str, float]:
    trials = grouped(records, lambda record: record.experiment)
    return {same[0].experiment: sum(record.seconds for record in same) for same in trials}
