"""A table as data sets and their curves. Only seeds and trials are ever pooled."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench._figures.labels import Label, Settings, curve_labels, data_titles, grouped
from krbench._results.columns import (
    DERIVED,
    EXTRAPOLATED,
    FORECASTS,
    GRID,
    OPTIONAL,
    PREPROCESSING,
    REPEATS,
    settings_among,
)

QUARTILES = (0.25, 0.75)
# Routes differ by rounding, which a nearly singular matrix magnifies. Other settings differ more.
_SAME_CELL: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-16}


@dataclass
class Curve:
    settings: Settings
    rows: pd.DataFrame  # the numeric columns, indexed by the axes, the seed and the trial
    experiments: set[str]
    label: Label = field(default_factory=dict)

    def has(self, metric: str) -> bool:
        return metric in self.rows and bool(self.rows[metric].notna().any())

    def pooled(self, metric: str, band: tuple[float, float] = QUARTILES) -> pd.DataFrame:
        """The median, the band's `low` and `high` and the number of `trials` at each point."""
        axes = [name for name in self.rows.index.names if name not in REPEATS]
        values = self.rows[metric].dropna().groupby(level=axes)
        low, high = (values.quantile(share) for share in band)
        return pd.DataFrame(
            {"low": low, "median": values.median(), "high": high, "trials": values.size()}
        )

    def extrapolated(self, points: pd.Index) -> np.ndarray:
        """Whether the forecast at each point lies past its pilot."""
        if not self.has(EXTRAPOLATED):
            return np.zeros(len(points), dtype=bool)
        return self.pooled(EXTRAPOLATED, (0, 1))["high"].reindex(points).eq(1).to_numpy()


@dataclass
class DataSet:
    title: str
    units: str
    curves: list[Curve]
    remarks: list[str]  # what a reader must know about the way the rows were joined

    def sizes(self) -> list[float]:
        """The values of d."""
        return sorted({d for curve in self.curves for d in curve.rows.reset_index()["d"].unique()})


@dataclass
class _Group:
    settings: Settings
    positions: list[int]  # in the table


def plain(value: Any) -> Any:
    """A cell as a key. Floats lose the last digits, which differ between machines and readers."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if value is None or value is pd.NA or value == "" or value != value:
        return None
    return float(f"{value:.12g}") if isinstance(value, Real) else str(value)


def in_order(values: Iterable[Any]) -> list[tuple[int, Any]]:
    """A sort key for cells of any type."""
    return [(0, 0) if v is None else (2 if isinstance(v, str) else 1, v) for v in values]


def identifying(columns: Iterable[Any]) -> list[str]:
    """The columns that fix a cell, each after those that it may follow from."""
    present = list(columns)
    dotted = sorted(settings_among(present), key=lambda key: key in DERIVED)
    data, kernel = ([key for key in dotted if key.startswith(of)] for of in ("data.", "kernel."))
    others = [key for key in dotted if key not in data + kernel]
    keys = ["data", *data, "data_digest", "d", "kernel", *kernel, "estimator", *others]
    return [key for key in (*keys, *OPTIONAL, *GRID) if key in present]


def names_data_set(key: str, data: object) -> bool:
    if key in ("data", "data_digest"):
        return True
    about_data = key == "d" or key.startswith("data.")
    return about_data and data != "synthetic" and key not in PREPROCESSING


def _without(settings: Settings, *keys: str) -> tuple[Any, ...]:
    return tuple(value for key, value in settings.items() if key not in keys)


def _merged(groups: Iterable[_Group]) -> list[_Group]:
    return [
        _Group(same[0].settings, [position for group in same for position in group.positions])
        for same in grouped(groups, lambda group: _without(group.settings))
    ]


def _groups(table: pd.DataFrame, axes: Sequence[str]) -> list[_Group]:
    """The rows by everything that fixes a cell, the axes aside."""
    keys = [key for key in identifying(table.columns) if key not in axes]
    by = [*keys, "status"] if "status" in table else keys
    numbers = table.groupby(by, dropna=False, sort=False).ngroup()
    groups = []
    for positions in numbers.groupby(numbers).indices.values():
        row = table.iloc[positions[0]]
        settings = {key: plain(row[key]) for key in keys}
        if settings.get("ridge") == 0 and "ridge_decay" in settings:
            settings["ridge_decay"] = None  # λ is 0 whatever the decay
        if row.get("status") == "forecast" and "n_test" in settings:
            settings["n_test"] = None  # a forecast reads no test row
        groups.append(_Group(settings, list(positions)))
    return groups


def _filled(groups: list[_Group], key: str) -> list[_Group]:
    """Rows that do not depend on `key` join each curve that differs from theirs only in it."""
    loose = OPTIONAL[OPTIONAL.index(key) :]
    result = []
    for alike in grouped(groups, lambda group: _without(group.settings, *loose)):
        values = {group.settings.get(key) for group in alike} - {None}
        for group in alike:
            if values and group.settings[key] is None:
                result += [_Group(group.settings | {key: v}, group.positions) for v in values]
            else:
                result.append(group)
    return _merged(result)


def _joined_along(groups: list[_Group], key: str, x: pd.Series) -> list[_Group]:
    """Join points whose `key` changes at every step of x, as an automatic lengthscale does."""
    later = DERIVED[DERIVED.index(key) + 1 :] if key in DERIVED else DERIVED
    result = []
    for alike in grouped(groups, lambda group: _without(group.settings, key, *later)):
        steps: dict[Any, set[Any]] = defaultdict(set)
        for group in alike:
            steps[group.settings[key]].update(x.iloc[group.positions])
        lone = {value: at.pop() for value, at in steps.items() if len(at) == 1}
        follows = len(set(lone.values())) == len(lone) > 1
        for group in alike:
            change = {key: "varying"} if follows and group.settings[key] in lone else {}
            result.append(_Group(group.settings | change, group.positions))
    return _merged(result)


def _fixed_by_component(table: pd.DataFrame, x: str) -> list[str]:
    """With the kernel on the axis, its settings go with it, unless they are swept as well."""
    by = [key for key in identifying(table.columns) if key == x or key.startswith("data")]
    own = [key for key in settings_among(table.columns) if key.startswith(f"{x}.")]
    return [key for key in own if table.groupby(by, dropna=False)[key].nunique().max() <= 1]


def _disagree(rows: pd.DataFrame, cell: list[str]) -> bool:
    """Whether two rows give different risks for one cell, seed and trial."""
    if not rows.duplicated(cell).any():
        return False
    risks = [name for name in ("test_mse", FORECASTS["test_mse"]) if name in rows]
    values = rows.groupby(cell)[
        risks or list(rows.select_dtypes("number").columns.difference(cell))
    ]
    return not np.allclose(values.min(), values.max(), equal_nan=True, **_SAME_CELL)


def _curves(group: _Group, numbers: pd.DataFrame, axes: Sequence[str]) -> list[Curve]:
    """One curve, in which a repeated cell counts once; or one an experiment, if they disagree."""
    cell = [*axes, *REPEATS]
    rows = numbers.iloc[group.positions]
    parts: Any = rows.groupby("experiment") if _disagree(rows, cell) else [(None, rows)]
    curves = []
    for experiment, part in parts:
        if experiment is not None and _disagree(part, cell):
            raise KrbenchError(
                f"table: rows of {experiment} have the same settings, seed and trial but other "
                "risks. Keep every column that `run` or `load` gave, and filter only rows."
            )
        once = part.drop(columns="experiment").groupby(cell).first()
        settings = group.settings | {"experiment": experiment}
        curves.append(Curve(settings, once, set(part["experiment"].unique())))
    return curves


def _numbers(table: pd.DataFrame, axes: Sequence[str]) -> pd.DataFrame:
    """The columns that place a row, and those that can be drawn, as floats."""
    placing = ["experiment", *REPEATS, *axes]
    drawn = set(table.select_dtypes(["number", "bool"])) - set(identifying(table.columns))
    drawn |= {"d", EXTRAPOLATED}  # a flag with gaps is no number once read from CSV
    result = table[[name for name in table if name in drawn and name not in placing]].astype(float)
    places = {name: table[name].map(plain) if name in axes else table[name] for name in placing}
    return result.assign(**places)


def data_sets(table: pd.DataFrame, axes: Sequence[str] = ("n",)) -> list[DataSet]:
    """Split a table into curves along `axes`, of which the first is the horizontal one."""
    units, x = table.attrs.get("units", {}), axes[0]
    table = table.reset_index(drop=True)
    table.attrs = {}
    if any(names_data_set(x, data) for data in table["data"].unique()):
        remedy = "it changes the data set, and data sets never share an axis. Leave x out."
        raise bad_value("x", x, remedy)
    table = table.drop(columns=_fixed_by_component(table, x))
    numbers = _numbers(table, axes)

    def data_of(group: _Group) -> Settings:
        data = group.settings["data"]
        return {k: v if names_data_set(k, data) else None for k, v in group.settings.items()}

    def content_of(group: _Group) -> tuple[Any, ...]:
        # The digest stands for the rows and the target, however a command spelt them.
        digest = group.settings.get("data_digest")
        return (group.settings["data"], digest) if digest else _without(data_of(group))

    by_data = grouped(_groups(table, axes), content_of)
    by_data.sort(key=lambda groups: in_order(data_of(groups[0]).values()))
    titles = data_titles([data_of(groups[0]) for groups in by_data])
    result = []
    for title, groups in zip(titles, by_data, strict=True):
        data = groups[0].settings["data"]
        for group in groups:
            group.settings = {
                key: value for key, value in group.settings.items() if not names_data_set(key, data)
            }
        groups, remarks = _regrouped(_merged(groups), numbers[x])
        curves = [curve for group in groups for curve in _curves(group, numbers, axes)]
        curves.sort(key=lambda curve: in_order(curve.settings.values()))
        for curve, label in zip(curves, curve_labels([c.settings for c in curves]), strict=True):
            curve.label = label
        result.append(DataSet(title, units.get(data, ""), curves, remarks))
    return result


def _regrouped(groups: list[_Group], x: pd.Series) -> tuple[list[_Group], list[str]]:
    """Join the groups that belong on one curve, and say what then changes along it."""
    for key in OPTIONAL:
        groups = _filled(groups, key)
    remarks = []
    for key in ("data.d", *DERIVED) if x.name not in GRID else ():
        if key in groups[0].settings and (key != "data.d" or x.name == "d"):
            before = [group.settings for group in groups]
            groups = _joined_along(groups, key, x)
            if key not in ("d", "data.d") and before != [group.settings for group in groups]:
                remarks.append(f"Here {key} changes with {x.name}.")
    return groups, remarks
