"""A table as data sets and their curves. Only seeds and trials are ever pooled."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.groups import Group, by_data_set, joined_up
from krbench._analysis.labels import (
    Label,
    Settings,
    counted,
    curve_labels,
    data_titles,
    grouped,
    joined,
)
from krbench._analysis.repeats import one_interpolant, outdated, replacements
from krbench._analysis.table import (
    derived_in,
    identifying,
    in_order,
    names_data_set,
    numeric,
    plain,
    tidy,
)
from krbench._base.errors import KrbenchError, bad_value
from krbench._results.columns import EXTRAPOLATED, FORECASTS, LISTS, REPEATS, UNUSABLE, jackknife

QUARTILES = (0.25, 0.75)

# Routes differ by rounding, which a nearly singular matrix magnifies. Other settings differ more.
_SAME_CELL: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-16}


@dataclass(eq=False)
class Curve:
    """One model on one data set. A row whose status is unusable has `left_out` and no values."""

    settings: Settings
    rows: pd.DataFrame  # each cell once, indexed by the axes, the seed and the trial
    experiments: set[str]
    positions: list[int]  # of its rows in the table, repeated cells included
    label: Label = field(default_factory=dict)

    @property
    def name(self) -> str:
        return joined(self.label)

    @property
    def axes(self) -> list[str]:
        return [str(name) for name in self.rows.index.names if name not in REPEATS]

    def has(self, metric: str) -> bool:
        return metric in self.rows and bool(self.rows[metric].notna().any())

    def pooled(self, metric: str, band: tuple[float, float] = QUARTILES) -> pd.DataFrame:
        """The median, the band's `low` and `high` and the number of `trials` at each point."""
        values = self.rows[metric].dropna().groupby(level=self.axes)
        low, high = (values.quantile(share) for share in band)
        return pd.DataFrame(
            {"low": low, "median": values.median(), "high": high, "trials": values.size()}
        )

    def means(self, metric: str) -> pd.Series:
        return self.rows[metric].dropna().groupby(level=self.axes).mean()

    def varies(self, metric: str) -> bool:
        """Whether trials differ at any point, by more than rounding."""
        values = self.rows[metric].dropna().groupby(level=self.axes)
        return not np.allclose(values.min(), values.max(), rtol=1e-9, atol=0)

    def listed(self, name: str) -> pd.DataFrame:
        """A column of JSON lists, with a column for each place in them."""
        texts = self.rows[name].dropna()
        return pd.DataFrame([json.loads(text) for text in texts], texts.index, dtype=float)

    def flagged(self, flag: str) -> pd.Index:
        """The points at which some trial has the flag."""
        repeats: Any = list(REPEATS)
        return self.rows.index[self.rows[flag] == 1].droplevel(repeats).unique()

    def extrapolated(self, points: pd.Index) -> np.ndarray:
        """Whether the forecast at each point lies past its pilot."""
        return points.isin(self.flagged(EXTRAPOLATED))


@dataclass
class DataSet:
    title: str
    units: str
    curves: list[Curve]
    remarks: list[str]  # what a reader must know about the rows that were joined or left out
    settings: Settings = field(default_factory=dict)
    counted_once: list[str] = field(default_factory=list)  # the remarks that bear on verdicts


def _disagree(rows: pd.DataFrame, cell: list[str]) -> bool:
    """Whether two precise rows give different risks for one cell, seed and trial."""
    rows = rows[rows["imprecise"] != 1]
    if not rows.duplicated(cell).any():
        return False
    risks = [name for name in ("test_mse", FORECASTS["test_mse"]) if name in rows]
    values = rows.groupby(cell)[risks or [name for name in numeric(rows) if name not in cell]]
    return not np.allclose(values.min(), values.max(), equal_nan=True, **_SAME_CELL)


def _parts(group: Group, values: pd.DataFrame, cell: list[str]) -> list[Group]:
    """The group as it is, or a part for each of its experiments if they disagree about a cell."""
    repeats = len(set(values["cell"].to_numpy()[group.positions])) < len(group.positions)
    if not (repeats and _disagree(rows := values.iloc[group.positions], cell)):
        experiment = group.settings.get("experiment")
        return [Group(group.settings | {"experiment": experiment}, group.positions)]
    parts = []
    for name, part in rows.groupby("experiment"):
        if _disagree(part, cell):
            raise KrbenchError(
                f"table: rows of {name} have the same settings, seed and trial but other "
                "risks. Keep every column that `run` or `load` gave, and filter only rows."
            )
        parts.append(Group(group.settings | {"experiment": name}, list(part.index)))
    return parts


def _curves(groups: Sequence[Group], values: pd.DataFrame, axes: Sequence[str]) -> list[Curve]:
    """A cell that several experiments hold counts once, by its soundest row."""
    cell, curves = [*axes, *REPEATS], []
    parts = [part for group in groups for part in _parts(group, values, cell)]
    # pandas takes as long for a few rows as for thousands, so all curves go through it together.
    rows = values.iloc[[position for part in parts for position in part.positions]]
    numbers = np.repeat(range(len(parts)), [len(part.positions) for part in parts])
    best_first = rows.assign(curve=numbers).sort_values(["left_out", "imprecise"], kind="stable")
    once = best_first.drop(columns=["experiment", "cell"]).groupby(["curve", *cell]).first()
    edges = once.index.get_level_values(0).searchsorted(range(len(parts) + 1))
    once, experiments = once.droplevel(0), values["experiment"].to_numpy()
    for part, (start, end) in zip(parts, pairwise(edges), strict=True):
        own = set(experiments[part.positions])
        curves.append(Curve(part.settings, once.iloc[start:end], own, sorted(part.positions)))
    # Models with no kernel come last.
    curves.sort(key=lambda c: (c.settings.get("kernel") == "none", in_order(c.settings.values())))
    return curves


def _values(table: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """The columns that place a row, the numbers and flags as floats, and the lists as text."""
    placing = ["experiment", *REPEATS, *axes]
    # A flag with gaps is no number, and older tables lack it.
    drawn = dict.fromkeys([*numeric(table), EXTRAPOLATED, "imprecise"])
    result = table.reindex(columns=[name for name in drawn if name not in placing]).astype(float)
    lists = [name for name in (*LISTS, *map(jackknife, drawn)) if name in table]
    result = result.assign(**{name: table[name].astype(object) for name in lists})
    status = table.reindex(columns=["status"])["status"]
    outcomes = result.columns.difference(identifying(table.columns), sort=False)
    result.loc[status.isin(UNUSABLE), outcomes] = np.nan
    left_out = status.isin(UNUSABLE).astype(float).mask(status == "forecast")
    places = {name: table[name].map(plain) if name in axes else table[name] for name in placing}
    result = result.assign(left_out=left_out, **places).astype({"experiment": object})
    return result.assign(cell=result.groupby(placing[1:]).ngroup()).copy()


def _name(all_data: Sequence[DataSet], also: Sequence[str], derived: Collection[str]) -> None:
    """Give each curve its label, and remark on the rows that it lost."""
    every = (curve.settings for data in all_data for curve in data.curves)
    everywhere = [same[0] for same in grouped(every, lambda settings: tuple(settings.values()))]
    for data in all_data:
        labels = curve_labels([c.settings for c in data.curves], everywhere, also, derived)
        for curve, label in zip(data.curves, labels, strict=True):
            curve.label = label
            if count := int(curve.rows["left_out"].sum()):
                rows = counted([count], f"{' or '.join(UNUSABLE)} row")
                data.remarks.append(f"Left out: {rows} of {curve.name}.")


def data_sets(
    table: object, axes: Sequence[str] = ("n",), also: Sequence[str] = ()
) -> list[DataSet]:
    """Split a table into named curves along `axes`, of which the first is the horizontal one.

    The columns in `also` tell curves apart too, and every label names them.
    """
    rows, x = tidy(table), axes[0]
    units, rows.attrs = rows.attrs.get("units", {}), {}
    if any(names_data_set(x, data) for data in rows["data"].unique()):
        remedy = "it changes the data set, and data sets never share an axis. Leave x out."
        raise bad_value("x", x, remedy)
    merges: list[str] = []
    if "ridge" in rows and not {"estimator", "ridge"} & set(axes):
        rows, merges = one_interpolant(rows)
    values, old = _values(rows, axes), outdated(rows)
    found, result = by_data_set(rows.drop(index=old.index), axes, also), []
    for title, (data, all_groups) in zip(data_titles([s for s, _ in found]), found, strict=True):
        groups, remarks = joined_up(all_groups, values[x])
        curves = _curves(groups, values, axes)
        experiments = set().union(*(curve.experiments for curve in curves))
        said = merges + replacements(old, title, data.get("data_digest"), experiments)
        result.append(
            DataSet(title, units.get(data["data"], ""), curves, remarks + said, data, said)
        )
    _name(result, also, derived_in(rows))
    return result
