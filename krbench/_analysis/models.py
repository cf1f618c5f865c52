"""A table's curves as models, grouped by the data that they met, with their values by trial."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import Settings, joined, labels, span
from krbench._analysis.table import identifying, numeric
from krbench._base.checks import choice
from krbench._base.notes import Note
from krbench._results.columns import REPEATS

# A model may see the same rows through these. Any other setting of the data changes the rows.
_VIEWS = ("data.scale", "data.center", "data.components")


@dataclass
class Model:
    name: str  # the same on every data set
    data: str  # the same for models that met the same data, and for no others
    data_set: DataSet
    curve: Curve
    rows: pd.DataFrame  # the table's own

    def __str__(self) -> str:
        return f"{self.name} on {self.data}"

    def values(self, metric: str) -> pd.DataFrame:
        """A row for each seed and trial, and a column for each n that was run.

        A size at which any trial failed is empty as a whole: its other trials are the lucky ones.
        """
        rows = self.curve.rows.reindex(columns=[metric, "left_out"])
        if metric.startswith("forecast_"):
            return rows[metric].dropna().unstack("n").sort_index(axis=1)
        rows = rows.dropna(subset="left_out")  # which only a forecast lacks
        ran = (rows[metric].notna() | (rows["left_out"] == 1)).groupby("n").transform("any")
        sound = np.isfinite(rows[metric]).groupby("n").transform("all")
        return rows[metric].where(sound)[ran].unstack("n").sort_index(axis=1)

    def seconds(self, n: int) -> float:
        return self.curve.rows["seconds"].loc[n].median() if self.curve.has("seconds") else np.nan

    def gaps(self, metric: str, values: pd.DataFrame) -> list[Note]:
        """The warning about the empty sizes among `values`."""
        if (sizes := values.columns[values.isna().all()]).empty:
            return []
        cause = f"a trial failed, did not converge or has no {metric}"
        return [Note(f"{self} is left out at n = {span(sizes)}, where {cause}.", warning=True)]


def distinct_in(all_models: Sequence[Model], metric: str) -> list[Model]:
    """The models that differ in this metric. A pilot parts curves, but changes no measurement."""
    if metric.startswith("forecast_"):
        return list(all_models)
    once: dict[tuple[str, str], Model] = {}
    for model in all_models:
        name = joined(model.curve.label, without=["pilot", *_conditions([model.curve])[0]])
        once.setdefault((model.data, name), replace(model, name=name))
    return list(once.values())


def shared_sizes(all_sizes: Iterable[pd.Index]) -> list[int]:
    sets = [set(map(int, sizes)) for sizes in all_sizes]
    return sorted(set.intersection(*sets)) if sets else []


def check_metric(key: str, metric: object, table: pd.DataFrame) -> str:
    placing = {*identifying(table.columns), *REPEATS}
    names = (name for name in numeric(table) if name not in placing and table[name].notna().any())
    return choice(key, metric, map(str, names))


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
            result.append(Model(name, title, data, curve, table.iloc[curve.positions]))
    return result
