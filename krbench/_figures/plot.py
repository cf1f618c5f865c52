"""`krbench.plot`: check the request, find the curves, and stack their rows of panels."""

import os
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from krbench._base.checks import choice
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note, say
from krbench._figures import heatmap, lines, spectra, style
from krbench._figures.curves import QUARTILES, DataSet, data_sets, identifying, names_data_set
from krbench._figures.labels import grouped
from krbench._results.columns import COMPONENTS, EXTRAPOLATED, FORECASTS, GRID, NEVER_NULL, REPEATS

Row = lines.Row | heatmap.Row
_MOST_ROWS = 16
_FEW_SIZES = 6


def _check_table(table: object) -> None:
    remedy = "Give rows of a table from `run`, `load` or results.csv, with all their columns."
    if not isinstance(table, pd.DataFrame):
        raise bad_value("table", type(table).__name__, f"it is no DataFrame. {remedy}")
    if table.empty:
        raise KrbenchError("table: it has no rows. Check the filter that made it.")
    lacking = [name for name in (*NEVER_NULL["risk"], *GRID[1:]) if name not in table]
    if lacking := lacking or [name for name in NEVER_NULL["risk"] if table[name].isna().any()]:
        raise KrbenchError(f"table: it lacks values of {', '.join(lacking)}. {remedy}")


def _axis(table: pd.DataFrame, x: object, kind: str) -> str:
    keys = [key for key in identifying(table.columns) if (kind, key) != ("heatmap", "ridge")]
    if x is not None:
        return choice("x", x, [key for key in keys if table[key].notna().any()])
    all_data = table["data"].unique()
    numbers = [
        key
        for key in keys
        if is_numeric_dtype(table[key]) and table[key].notna().all()
        if not any(names_data_set(key, data) for data in all_data)
    ]
    # Counted for one kernel and estimator, since an automatic setting may differ between them.
    models = [key for key in (*COMPONENTS, "data_digest") if key in table]
    counts = table.groupby(models, dropna=False)[numbers].nunique().max()
    return "n" if counts["n"] > 1 or counts.max() == 1 else str(counts.idxmax())


def _metrics(table: pd.DataFrame, y: object, kind: str) -> list[str]:
    if y is None:
        measured = "test_mse" in table and table["test_mse"].notna().any()
        risk = "test_mse" if measured else FORECASTS["test_mse"]
        return list(FORECASTS) if kind == "curves" else [risk]
    names = [y] if isinstance(y, str) or not isinstance(y, Sequence) or not y else y
    placing = {*identifying(table.columns), *REPEATS, EXTRAPOLATED}
    known = [name for name in table.select_dtypes("number") if name not in placing]
    if kind == "curves":
        known += [name for name in FORECASTS if FORECASTS[name] in known and name not in known]
    return list(dict.fromkeys(choice("y", name, map(str, known)) for name in names))


def _band(band: object) -> tuple[float, float] | None:
    match band:
        case None:
            return None
        case [Real() as low, Real() as high] if 0 <= float(low) <= 0.5 <= float(high) <= 1:
            return float(low), float(high)
    raise bad_value("band", band, "give two quantiles around the median, as (0.1, 0.9), or None.")


def _keep_few_sizes(data: DataSet) -> None:
    """Off the axis, each n is a curve of its own, and a whole grid of them cannot be read."""
    by_size = grouped(data.curves, lambda curve: curve.settings.get("n"))
    if len(by_size) <= lines.MOST_CURVES:
        return
    steps = {
        same[0].settings["n"]: max(len(curve.rows.index.unique(level=0)) for curve in same)
        for same in by_size
    }
    fullest = sorted(n for n, count in steps.items() if count == max(steps.values()))
    kept = {fullest[round(place)] for place in np.linspace(0, len(fullest) - 1, _FEW_SIZES)}
    data.curves = [curve for curve in data.curves if curve.settings["n"] in kept]
    data.remarks.append(f"Showing {len(kept)} of {len(steps)} values of n.")


def rows_of(
    table: pd.DataFrame,
    x: str,
    metrics: Sequence[str],
    kind: str = "curves",
    band: tuple[float, float] | None = QUARTILES,
) -> Sequence[Row]:
    axes = [x] if kind == "curves" else [x, "ridge"]
    placed = table.dropna(subset=axes)
    if placed.empty:
        raise bad_value("kind", kind, "none of these models has a ridge. Draw their curves.")
    all_data = data_sets(placed, axes)
    for data in all_data:
        _keep_few_sizes(data)
        if len(placed) < len(table):
            data.remarks.append(f"Experiments without {' or '.join(axes)} are left out.")
    if kind == "curves":
        return lines.rows(all_data, x, metrics, band)
    return heatmap.rows(all_data, x, metrics)


def draw(rows: Sequence[Row]) -> Figure:
    width = max(row.width for row in rows)
    with style.paper_style():
        figure, parts = style.stacked(width, [row.height(width) for row in rows])
        for row, part in zip(rows, parts, strict=True):
            row.draw(part, width)
    return figure


def plot(
    table: pd.DataFrame,
    *,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    kind: str = "curves",
    band: tuple[float, float] | None = QUARTILES,
    path: str | os.PathLike[str] | None = None,
) -> Figure:
    """Draw a table from `run` or `load`, with a row of panels for each data set.

    Lines are medians over seeds and trials. Whatever else varies gets a curve of its own.
    A table of spectra is drawn against the index, and takes only `band` and `path`.

    Args:
        x: The horizontal axis: "n", "ridge", "ridge_decay" or a setting such as "kernel.degree".
            By default n, or the number that varies most where there is only one n.
        y: The metric, or one for each panel. By default test MSE, bias and variance; in a heat
            map, test MSE.
        kind: "curves", or "heatmap" for x against the ridge with the metric as colour.
        band: The two quantiles that the band spans, or None for no band.
        path: A .png, .pdf or .svg file to save the figure in.
    """
    if isinstance(table, pd.DataFrame) and "eigenvalue" in table:
        if (x, y, kind) != (None, None, "curves"):
            raise KrbenchError("x, y and kind do not apply to a table of spectra. Leave them out.")
        figure = spectra.draw(table, _band(band))
        if path is not None:
            style.save(figure, style.image_path(path))
        return figure
    _check_table(table)
    choice("kind", kind, ("curves", "heatmap"))
    x = _axis(table, x, kind)
    target = None if path is None else style.image_path(path)
    metrics = _metrics(table, y, kind)
    rows = rows_of(table, x, metrics, kind, _band(band))
    if not rows:
        raise bad_value("y", ",".join(metrics), "these rows hold no such value. Choose another.")
    if len(rows) > _MOST_ROWS:
        remark = f"This figure holds the first {_MOST_ROWS} of {len(rows)} rows of panels."
        say(Note(f"{remark} Filter the table, or use the report, which has all.", warning=True))
        rows = rows[:_MOST_ROWS]
        rows[-1].data.remarks = [*rows[-1].data.remarks, remark]
    figure = draw(rows)
    if target:
        style.save(figure, target)
    return figure
