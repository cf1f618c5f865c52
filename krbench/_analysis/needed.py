"""`krbench.needed`: how many training rows each curve needs to reach a target error."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis import text
from krbench._analysis.curves import data_sets
from krbench._analysis.labels import metric_name
from krbench._analysis.metrics import with_metric
from krbench._analysis.models import Model, models
from krbench._analysis.spread import Spread, coverages
from krbench._analysis.table import tidy
from krbench._base.checks import number
from krbench._base.notes import Note, say
from krbench._results.columns import FORECASTS, column

_COLUMNS = ["data", "model", "n", "low", "high", "basis"]
_EDGES = ["n", "low", "high"]


def crossing(curve: pd.Series, target: float) -> float:
    """The size from which the curve stays at or below the target, or inf if it ends above."""
    above = np.flatnonzero(curve > target)
    if curve.isna().any() or not len(above):
        return np.nan if curve.isna().any() else float(curve.index[0])
    if (last := above[-1]) == len(curve) - 1:
        return np.inf
    (before, after), (small, large) = curve.iloc[last : last + 2], curve.index[last : last + 2]
    size = large * (small / large) ** ((target - after) / (before - after))
    return float(np.ceil(size * (1 - 1e-12)))


def _measured(model: Model, y: str, values: pd.DataFrame) -> pd.DataFrame:
    """The mean and its 95% band at each size."""
    bands = {}
    for n in values.columns[values.notna().any()]:
        found = Spread.along(model, y, [n], n).estimate()
        if np.isnan(found.stderr[0]):  # it may still carry the band to a crossing at a smaller n
            found = Spread.along(model, y, [n], 1).estimate()
        mean, margin = found.mean[0], found.margin[0]
        bands[n] = [mean, mean - margin, mean + margin]
    return pd.DataFrame(bands.values(), np.array([*bands], int), _EDGES, dtype=float)


def _forecast(model: Model, name: str) -> pd.DataFrame:
    names = [name, *(column(name).interval or ())]
    means = {edge: model.values(each).mean() for edge, each in zip(_EDGES, names, strict=False)}
    return pd.DataFrame(means, columns=_EDGES, dtype=float).dropna(subset="n").sort_index()


def _read(model: Model, target: float, y: str, notes: list[Note]) -> dict[str, Any] | None:
    forecast_name = y if y in FORECASTS.values() else FORECASTS.get(y)
    values = pd.DataFrame() if y == forecast_name else model.values(y)
    notes += model.gaps(y, values)
    measured = _measured(model, y, values)
    beyond = _forecast(model, forecast_name) if forecast_name else measured[:0]
    beyond = beyond[beyond.index > max(measured.index, default=0)]
    if values.empty and beyond.empty:
        return None
    row = {"data": model.data, "model": model.name, "basis": "not reached"}
    if len(measured) and measured["n"].iloc[-1] <= target:
        curves, row["basis"] = measured, "measured"
        if (beyond["n"] > target).any():
            rise = f"The forecast for {model} is above the target again at larger sizes."
            notes.append(Note(rise, warning=True))
    elif len(beyond) and beyond["n"].iloc[-1] <= target:
        bounded = measured.fillna({"low": measured["n"], "high": measured["n"]})
        curves, row["basis"] = pd.concat([bounded, beyond]), "forecast"
        row["coverage"] = "A forecast's interval is its own 80% band."
    else:
        return row
    sizes = {edge: crossing(curves[edge], target) for edge in _EDGES}
    if row["basis"] == "measured":
        # Whether trials are separate evidence depends on the size that the answer falls at.
        spread = Spread.along(model, y, measured.index[-1:], sizes["n"])
        row["coverage"] = spread.coverage
        if np.isnan(spread.estimate().stderr[0]):
            sizes |= {"low": np.nan, "high": np.nan}
    return row | sizes | {"at_once": bool((curves["n"] <= target).all())}


def sizes_needed(
    all_models: Sequence[Model], target: float, y: str = "test_mse"
) -> tuple[pd.DataFrame, list[Note]]:
    notes: list[Note] = []
    read = [(model, row) for model in all_models if (row := _read(model, target, y, notes))]
    covered = coverages((str(model), row["coverage"]) for model, row in read if "coverage" in row)
    if early := text.listed(str(model) for model, row in read if row.get("at_once")):
        notes.append(Note(f"Reached at the smallest n, so fewer rows may do: {early}."))
    if never := text.listed(str(model) for model, row in read if "n" not in row):
        remedy = "Run or forecast larger sizes. No size reaches a target below the noise."
        notes.append(Note(f"Not reached at any size measured or forecast: {never}. {remedy}"))
    result = pd.DataFrame([row for _, row in read], columns=_COLUMNS)
    return result.astype(dict.fromkeys(_EDGES, float)), [*map(Note, covered), *notes]


def readable(all_models: Sequence[Model], target: float) -> tuple[str, pd.DataFrame, list[str]]:
    """A title, a table of text and its remarks, for the summary and the report."""
    table, notes = sizes_needed(all_models, target)
    sizes = {edge: table[edge].map(lambda size: text.number(size, 1)) for edge in _EDGES}
    title = f"Training rows needed for a mean {metric_name('test_mse')} of {target:g}"
    return title, table.assign(**sizes), [note.text for note in notes]


def needed(table: pd.DataFrame, target: float, y: str = "test_mse") -> pd.DataFrame:
    """For each curve, the `n` from which the mean of `y` stays at or below `target`.

    `basis` is "measured", "forecast" where only the forecast beyond the measured sizes gets there,
    or "not reached". `low` and `high` are where the edges of the mean's band reach the target, and
    `high` is inf if the upper edge never does.
    """
    table = tidy(table)
    forecast_alone = isinstance(y, str) and FORECASTS.get(y) in table
    if not forecast_alone:
        table = with_metric(table, "y", y)
    result, notes = sizes_needed(models(data_sets(table), table), number("target", target), y)
    say(*notes)
    return result
