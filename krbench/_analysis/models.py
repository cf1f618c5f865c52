"""A table's curves as models, grouped by the data that they met, with their values by trial."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import Settings, joined, labels, span
from krbench._base.notes import Note

# A model may see the same rows through these. Any other setting of the data changes the rows.
_VIEWS = ("data.scale", "data.center", "data.components")

Cells = dict[tuple[int, int], dict[str, Any]]  # the columns of one size, by seed and trial


@dataclass
class Model:
    name: str  # the same on every data set
    data: str  # the same for models that met the same data, and for no others
    data_set: DataSet
    curve: Curve
    table: pd.DataFrame

    def __str__(self) -> str:
        return f"{self.name} on {self.data}"

    @property
    def rows(self) -> pd.DataFrame:
        """The table's own."""
        return self.table.iloc[self.curve.positions]

    def cells(self, metric: str) -> dict[int, Cells]:
        """By size, where the metric was measured or a fit failed."""
        rows, forecast = self.curve.rows, metric.startswith("forecast_")
        found, names = defaultdict[int, Cells](dict), list(rows.columns)
        for (n, seed, trial), values in zip(rows.index, rows.to_numpy().tolist(), strict=True):
            cell = dict(zip(names, values, strict=True))
            if not math.isnan(cell[metric if forecast else "left_out"]):  # a forecast has none
                found[int(n)][seed, trial] = cell
        return {
            n: cells
            for n, cells in found.items()
            if any(cell["left_out"] == 1 or not math.isnan(cell[metric]) for cell in cells.values())
        }

    def values(self, metric: str) -> pd.DataFrame:
        """A row for each seed and trial, and a column for each n, which is empty unless `sound`."""
        by_size = {
            n: {trial: cell[metric] for trial, cell in cells.items() if sound(cells, metric)}
            for n, cells in (self.cells(metric) if metric in self.curve.rows else {}).items()
        }
        return pd.DataFrame(by_size, dtype=float).sort_index()

    def gaps(self, metric: str, values: pd.DataFrame) -> list[Note]:
        """The warning about the empty sizes among `values`."""
        if (sizes := values.columns[values.isna().all()]).empty:
            return []
        cause = f"a trial failed, did not converge or has no {metric}"
        return [Note(f"{self} is left out at n = {span(sizes)}, where {cause}.", warning=True)]


def sound(cells: Cells, metric: str) -> bool:
    """Whether every trial has a value. If one failed, the others are the lucky ones."""
    forecast = metric.startswith("forecast_")  # which is infinite at a peak
    return forecast or all(math.isfinite(cell[metric]) for cell in cells.values())


def distinct_in(all_models: Sequence[Model], metric: str) -> list[Model]:
    """The models that differ in this metric. A pilot parts curves, but changes no measurement."""
    if metric.startswith("forecast_"):
        return list(all_models)
    once: dict[tuple[str, str], Model] = {}
    for model in all_models:
        name = joined(model.curve.label, without=["pilot", *_conditions([model.curve])[0]])
        once.setdefault((model.data, name), replace(model, name=name))
    return list(once.values())


def shared_sizes(all_sizes: Iterable[Iterable[Any]]) -> list[int]:
    sets = [set(map(int, sizes)) for sizes in all_sizes]
    return sorted(set.intersection(*sets)) if sets else []


def _conditions(curves: Sequence[Curve]) -> list[Settings]:
    """The settings that decide which rows and labels each curve met."""
    keys = [key for key in curves[0].settings if key.startswith("data.") and key not in _VIEWS]
    tested = next(filter(None, (curve.settings.get("n_test") for curve in curves)), None)
    return [
        {key: curve.settings[key] for key in keys}
        | {"n_test": curve.settings.get("n_test") or tested}  # a forecast has none
        for curve in curves
    ]


def models(all_data: Sequence[DataSet], table: pd.DataFrame) -> list[Model]:
    result = []
    for data in all_data:
        conditions = _conditions(data.curves)
        for curve, met in zip(data.curves, labels(conditions, ()), strict=True):
            title = ", ".join([data.title, *met.values()])
            name = joined(curve.label, without=conditions[0])
            result.append(Model(name, title, data, curve, table))
    return result
