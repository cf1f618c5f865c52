"""From a table and the columns that a user names to rows of panels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from krbench._analysis.curves import DataSet, data_sets
from krbench._analysis.labels import counted, grouped
from krbench._analysis.metrics import with_metric
from krbench._analysis.table import RATIO, identifying, names_data_set, numeric
from krbench._analysis.text import listed
from krbench._analysis.tuned import tuned
from krbench._base.checks import choice
from krbench._base.errors import KrbenchError, bad_value
from krbench._figures import heatmap
from krbench._figures.facets import crowded
from krbench._figures.layout import Row
from krbench._figures.lines import Sheet
from krbench._figures.traces import View, shows
from krbench._figures.wording import remarks
from krbench._results.columns import CHOSEN, COMPONENTS, FORECASTS, LISTS, REPEATS, UNUSABLE

_MOST_VALUES, _MOST_SIZES, _FEW_SIZES = 40, 12, 6


def _axes(table: pd.DataFrame, x: object, kind: str) -> tuple[str, str]:
    """The column on the horizontal axis, and the setting that changes along a curve."""
    keys = [key for key in identifying(table.columns) if (kind, key) != ("heatmap", "ridge")]
    if x is None:
        return (_usual_axis(table, keys),) * 2
    measured = [] if kind == "heatmap" else [key for key in numeric(table) if key not in REPEATS]
    known = [key for key in dict.fromkeys([*keys, RATIO, *measured]) if table[key].notna().any()]
    if x == "seconds" and x not in known and measured:
        raise bad_value("x", x, "these rows were not timed. Run them with extras=seconds.")
    if x in (*keys, *measured) and x not in known:
        raise bad_value("x", x, "these rows hold no such value. Choose another.")
    x = choice("x", x, known)
    return x, x if x in (*keys, RATIO) else _usual_axis(table, keys)


def _usual_axis(table: pd.DataFrame, keys: list[str]) -> str:
    """It is n, or the number that varies most where each model has only one n."""
    all_data = table["data"].unique()
    numbers = [
        key
        for key in numeric(table[keys])
        if table[key].notna().all() and not any(names_data_set(key, data) for data in all_data)
    ]
    # Counted for one kernel and estimator, since an automatic setting may differ between them.
    models = [key for key in (*COMPONENTS, "data_digest") if key in table]
    counts = table.groupby(models, dropna=False)[numbers].nunique().max()
    return "n" if counts["n"] > 1 or counts.max() == 1 else str(counts.idxmax())


def _metrics(table: pd.DataFrame, x: str, y: object, kind: str) -> list[str]:
    if y is None:
        measured = "test_mse" in table and table["test_mse"].notna().any()
        risk = "test_mse" if measured else FORECASTS["test_mse"]
        return {"curves": list(FORECASTS), "heatmap": [risk], "chosen": list(CHOSEN)}[kind]
    names = list(y) if isinstance(y, Iterable) and not isinstance(y, str) else []
    known = [name for name in numeric(table) if name not in (x, *REPEATS)]
    if kind != "heatmap":
        known += [name for name in FORECASTS if FORECASTS[name] in known and name not in known]
        known += [name for name in CHOSEN if name in LISTS and name in table]
    return list(dict.fromkeys(choice("y", str(name), known) for name in names or [y]))


def _key(argument: str, key: str, table: pd.DataFrame, view: View) -> str:
    choice(argument, key, table.columns)
    if key in (view.x, view.along):
        raise bad_value(argument, key, "it is on the horizontal axis. Choose another column.")
    if (count := table[key].astype(str).nunique()) > _MOST_VALUES:
        remedy = f"it has {count} values, and a figure shows {_MOST_VALUES}. Filter the table."
        raise bad_value(argument, key, remedy)
    return key


def _keep_few_sizes(data: DataSet) -> None:
    """Off the axis, each n is a curve of its own, and a whole grid of them cannot be read."""
    by_size = grouped(data.curves, lambda curve: curve.settings.get("n"))
    if len(by_size) <= _MOST_SIZES:
        return
    steps = {
        same[0].settings["n"]: max(len(curve.rows.index.unique(level=0)) for curve in same)
        for same in by_size
    }
    fullest = sorted(n for n, count in steps.items() if count == max(steps.values()))
    kept = {fullest[round(place)] for place in np.linspace(0, len(fullest) - 1, _FEW_SIZES)}
    data.curves = [curve for curve in data.curves if curve.settings["n"] in kept]
    data.remarks.append(f"Showing {len(kept)} of {len(steps)} values of n.")


def _data_sets(table: pd.DataFrame, axes: list[str], keys: list[str]) -> list[DataSet]:
    all_data = data_sets(table, axes, keys)
    for data in all_data:
        _keep_few_sizes(data)
    naming = [key for key in keys if any(names_data_set(key, d) for d in table["data"].unique())]
    return [_together(all_data, naming)] if naming else all_data


def _together(all_data: Sequence[DataSet], keys: list[str]) -> DataSet:
    """Several data sets on the same axes, with `keys` in each label to say which."""
    curves = [
        replace(c, label=dict.fromkeys(keys, d.title) | c.label) for d in all_data for c in d.curves
    ]
    units = {data.units for data in all_data}
    title = counted([len(all_data)], "data set")
    return DataSet(title, units.pop() if len(units) == 1 else "", curves, remarks(all_data))


def _no_values(table: pd.DataFrame, metrics: Sequence[str]) -> KrbenchError:
    if "status" in table and table["status"].isin(UNUSABLE).all():
        return KrbenchError(f"table: every row is {' or '.join(UNUSABLE)}, so none can be drawn.")
    return bad_value("y", ",".join(metrics), "these rows hold no such value. Choose another.")


def _keep(data: DataSet, x: str) -> None:
    """Only the curves that have a place on a measured axis."""
    if lacking := [curve.name for curve in data.curves if not curve.has(x)]:
        data.remarks.append(f"Left out for having no {x}: {listed(lacking)}.")
    data.curves = [curve for curve in data.curves if curve.has(x)]


def rows(
    table: pd.DataFrame,
    *,
    x: object,
    y: object,
    kind: str,
    band: tuple[float, float] | None,
    hue: str | None,
    style: str | None,
    yscale: str | None,
    given_axes: int,
) -> list[Row]:
    """The arguments are those of `plot`, and how many axes of their own the user gave."""
    table = table.rename(columns=str)
    if RATIO not in table:
        table[RATIO] = table["n"] / table["d"].where(table["d"] > 0)
    if kind == "chosen" and tuned(table).empty:
        raise bad_value("kind", kind, "none of these models is tuned. Draw their curves.")
    for name in (x, *(y if isinstance(y, list | tuple) else [y])):
        if name in ("test_rmse", "test_nrmse"):  # which follow from the test MSE
            table = with_metric(table, "y", name)
    if y is None and "relevance" in table and "chosen_lengthscales" in table:
        # The relevances say the same, and by name.
        table["chosen_lengthscales"] = table["chosen_lengthscales"].mask(table["relevance"].notna())
    view = View(*_axes(table, x, kind), band, yscale)
    metrics = _metrics(table, view.x, y, kind)
    given = {"hue": hue, "style": style}
    keys = [_key(name, key, table, view) for name, key in given.items() if key is not None]
    axes = [view.along, "ridge"] if kind == "heatmap" else [view.along]
    placed = table[table.reindex(columns=axes).notna().all(axis=1)].reset_index(drop=True)
    if placed.empty:
        raise bad_value("kind", "heatmap", "none of these models has a ridge. Draw their curves.")
    all_data = _data_sets(placed, axes, keys)
    for data in all_data:
        if len(placed) < len(table):
            lacking = [axis for axis in axes if table[axis].hasnans]
            data.remarks.append(f"Experiments without {' or '.join(lacking)} are left out.")
        if view.measured:
            _keep(data, view.x)
    if kind == "heatmap":
        result = heatmap.rows(all_data, view.x, metrics)
    else:
        sheet = Sheet(all_data, placed, view, hue, style, bool(given_axes) or kind == "chosen")
        if kind == "chosen":  # only now, so that the models keep their colours
            for data in all_data:
                data.curves = [c for c in data.curves if c.settings.get("ridge") is None]
        # Bias and variance give way where they would bury the comparison.
        many = len(all_data) > (1 if crowded(all_data) else 2) and kind == "curves"
        if y is None and (given_axes <= len(all_data) if given_axes else many):
            metrics = [m for m in metrics if any(shows(c, m) for c in sheet.curves)][:1]
        result = sheet.rows(metrics)
    if not result:
        raise _no_values(table, metrics)
    return result
