"""From a table and the columns that a user names to rows of panels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from krbench._analysis.curves import DataSet, data_sets
from krbench._analysis.labels import counted, grouped
from krbench._analysis.table import RATIO, identifying, names_data_set, numeric
from krbench._base.checks import choice
from krbench._base.errors import KrbenchError, bad_value
from krbench._figures import heatmap, lines
from krbench._figures.layout import Row
from krbench._figures.looks import Looks
from krbench._figures.traces import shows
from krbench._results.columns import CHOSEN, COMPONENTS, FORECASTS, LISTS, REPEATS, UNUSABLE

_MOST_VALUES, _FEW_SIZES = 40, 6


def tuned(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of models that chose a ridge or a lengthscale themselves."""
    columns = table.reindex(columns=["ridge", *CHOSEN])
    return table[columns.pop("ridge").isna() & columns.notna().any(axis=1)]


def _axis(table: pd.DataFrame, x: object, kind: str) -> str:
    keys = [key for key in identifying(table.columns) if (kind, key) != ("heatmap", "ridge")]
    if x is not None:
        return choice("x", x, [key for key in (*keys, RATIO) if table[key].notna().any()])
    all_data = table["data"].unique()
    numbers = [
        key
        for key in keys
        if key in numeric(table) and table[key].notna().all()
        if not any(names_data_set(key, data) for data in all_data)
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


def _key(argument: str, key: str, table: pd.DataFrame, x: str) -> str:
    choice(argument, key, table.columns)
    if key == x:
        raise bad_value(argument, key, "it is on the horizontal axis. Choose another column.")
    if (count := table[key].astype(str).nunique()) > _MOST_VALUES:
        remedy = f"it has {count} values, and a figure shows {_MOST_VALUES}. Filter the table."
        raise bad_value(argument, key, remedy)
    return key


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


def _data_sets(table: pd.DataFrame, axes: list[str], keys: list[str]) -> list[DataSet]:
    placed = table[table.reindex(columns=axes).notna().all(axis=1)]
    if placed.empty:
        raise bad_value("kind", "heatmap", "none of these models has a ridge. Draw their curves.")
    all_data = data_sets(placed, axes, keys)
    for data in all_data:
        _keep_few_sizes(data)
        if len(placed) < len(table):
            lacking = [axis for axis in axes if table[axis].hasnans]
            data.remarks.append(f"Experiments without {' or '.join(lacking)} are left out.")
    naming = [key for key in keys if any(names_data_set(key, d) for d in table["data"].unique())]
    if naming:
        all_data = [_together(all_data, naming)]
    # The curves that are not drawn need no colour.
    looks = sorted({curve.look for data in all_data for curve in data.curves})
    for curve in (curve for data in all_data for curve in data.curves):
        curve.look = looks.index(curve.look)
    return all_data


def _together(all_data: Sequence[DataSet], keys: list[str]) -> DataSet:
    """Several data sets on the same axes, with `keys` in each label to say which."""
    curves = [
        replace(c, label=dict.fromkeys(keys, d.title) | c.label) for d in all_data for c in d.curves
    ]
    remarks = [f"{remark[:-1]} ({data.title})." for data in all_data for remark in data.remarks]
    units = {data.units for data in all_data}
    title = counted([len(all_data)], "data set")
    return DataSet(title, units.pop() if len(units) == 1 else "", curves, remarks)


def _no_values(table: pd.DataFrame, metrics: Sequence[str]) -> KrbenchError:
    if "status" in table and table["status"].isin(UNUSABLE).all():
        return KrbenchError(f"table: every row is {' or '.join(UNUSABLE)}, so none can be drawn.")
    return bad_value("y", ",".join(metrics), "these rows hold no such value. Choose another.")


@dataclass(frozen=True)
class Request:
    """The arguments of `plot`, and how many axes of their own the user gave."""

    x: object
    y: object
    kind: str
    band: tuple[float, float] | None
    hue: str | None
    style: str | None
    yscale: str | None
    given_axes: int

    def rows(self, table: pd.DataFrame) -> list[Row]:
        table = table.rename(columns=str)
        if RATIO not in table:
            table[RATIO] = table["n"] / table["d"].where(table["d"] > 0)
        if self.kind == "chosen" and tuned(table).empty:
            raise bad_value("kind", self.kind, "none of these models is tuned. Draw their curves.")
        x = _axis(table, self.x, self.kind)
        metrics = _metrics(table, x, self.y, self.kind)
        given = {"hue": self.hue, "style": self.style}
        keys = [_key(name, key, table, x) for name, key in given.items() if key is not None]
        axes = [x, "ridge"] if self.kind == "heatmap" else [x]
        all_data = _data_sets(table, axes, keys)
        if self.kind == "chosen":  # only now, so that the models keep their colours
            for data in all_data:
                data.curves = [c for c in data.curves if c.settings.get("ridge") is None]
        if self.kind == "heatmap":
            rows = heatmap.rows(all_data, x, metrics)
        else:
            curves = [curve for data in all_data for curve in data.curves]
            if self.y is None and 0 < self.given_axes <= len(all_data):
                metrics = [m for m in metrics if any(shows(c, m) for c in curves)][:1]
            looks = Looks(curves, self.hue, self.style) if keys else None
            split = not (keys or self.given_axes)
            rows = lines.rows(all_data, x, metrics, self.band, self.yscale, looks, split)
        if not rows:
            raise _no_values(table, metrics)
        for data in all_data:
            if data.curves and all(curve.rows["left_out"].eq(1).all() for curve in data.curves):
                rows[-1].remarks = [*rows[-1].remarks, f"No row of {data.title} can be used."]
        return rows
