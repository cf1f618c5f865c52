"""Which rows of a table belong to one data set, and to one curve."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from krbench._analysis.labels import Settings, grouped
from krbench._analysis.table import (
    RATIO,
    identifying,
    in_order,
    names_data_set,
    plain,
    settings_of,
)
from krbench._results.columns import DERIVED, GRID, OPTIONAL

_FEATURES = ("data.d", "d")


@dataclass
class Group:
    settings: Settings
    positions: list[int]  # in the table


def _without(settings: Settings, *keys: str) -> tuple[Any, ...]:
    return tuple(value for key, value in settings.items() if key not in keys)


def _merged(groups: Iterable[Group]) -> list[Group]:
    return [
        Group(same[0].settings, [position for group in same for position in group.positions])
        for same in grouped(groups, lambda group: _without(group.settings))
    ]


def _keys(table: pd.DataFrame, axes: Sequence[str]) -> list[str]:
    """The columns that tell curves along these axes apart."""
    keys, x = identifying(table.columns), axes[0]
    # With the kernel on the axis, its settings go with it, unless they are swept as well.
    by = [key for key in keys if key == x or key.startswith("data")]
    own = settings_of(x, keys)
    along = [key for key in own if table.groupby(by, dropna=False)[key].nunique().max() <= 1]
    sizes = table["n"].nunique()
    if x == RATIO and sizes > 1:
        along.append("n")
    elif x in _FEATURES and RATIO in table and table[RATIO].nunique() < sizes:
        keys[keys.index("n")] = RATIO  # the sizes were given as multiples of d
    return [key for key in keys if key not in (*axes, *along)]


def _groups(table: pd.DataFrame, keys: list[str]) -> list[Group]:
    by = list(dict.fromkeys([*keys, "status"])) if "status" in table else keys
    by += ["automatic"] * ("automatic" in table)
    numbers = table.groupby(by, dropna=False, sort=False).ngroup()
    members, groups = list(numbers.groupby(numbers).groups.values()), []
    firsts = table.loc[[positions[0] for positions in members], by].to_dict("records")
    for row, positions in zip(firsts, members, strict=True):
        words = json.loads(plain(row.get("automatic")) or "{}")  # as given, such as "auto"
        settings = {key: words.get(key, plain(row[key])) for key in keys}
        if settings.get("ridge") == 0 and "ridge_decay" in settings:
            settings["ridge_decay"] = None  # λ is 0 whatever the decay
        if row.get("status") == "forecast" and "n_test" in settings:
            settings["n_test"] = None  # a forecast reads no test row
        groups.append(Group(settings, list(positions)))
    return groups


def _part(settings: Settings, *, naming_data: bool) -> Settings:
    data = settings["data"]
    return {k: v for k, v in settings.items() if names_data_set(k, data) == naming_data}


def _shared_labels(table: pd.DataFrame) -> pd.Series:
    """A label is in no id, so runs on the very same data may differ in it. They take the last."""
    by = [table[key] for key in ("data", "data_digest") if key in table]
    for key in settings_of("data", table.columns):
        naming = {data: names_data_set(key, data) for data in table["data"].unique()}
        by.append(table[key].mask(table["data"].map(naming)))
    return table["data.label"].groupby(by, dropna=False).transform("last")


def by_data_set(
    table: pd.DataFrame, axes: Sequence[str], also: Sequence[str]
) -> list[tuple[Settings, list[Group]]]:
    """Each data set's settings, with its rows by everything else that fixes a cell."""

    def content_of(group: Group) -> tuple[Any, ...]:
        # The digest stands for the rows and the target, however a command spelt them.
        own = _part(group.settings, naming_data=True)
        digest = own.get("data_digest")
        return (own["data"], own.get("data.label"), digest) if digest else _without(own)

    keys = list(dict.fromkeys([*_keys(table, axes), *also]))
    if "data.label" in table:
        table = table.assign(**{"data.label": _shared_labels(table)})
    result = []
    for groups in grouped(_groups(table, keys), content_of):
        data = dict.fromkeys(keys) | _part(groups[0].settings, naming_data=True)
        rest = (Group(_part(each.settings, naming_data=False), each.positions) for each in groups)
        result.append((data, _merged(rest)))
    return sorted(result, key=lambda pair: in_order(pair[0].values()))


def _filled(groups: list[Group], key: str) -> list[Group]:
    """Rows that do not depend on `key` join each curve that differs from theirs only in it."""
    loose = OPTIONAL[OPTIONAL.index(key) :]
    result = []
    for alike in grouped(groups, lambda group: _without(group.settings, *loose)):
        values = {group.settings.get(key) for group in alike} - {None}
        for group in alike:
            if values and group.settings[key] is None:
                result += [Group(group.settings | {key: v}, group.positions) for v in values]
            else:
                result.append(group)
    return _merged(result)


def _joined_along(groups: list[Group], key: str, x: pd.Series) -> list[Group]:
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
            result.append(Group(group.settings | change, group.positions))
    return _merged(result)


def joined_up(groups: list[Group], x: pd.Series) -> tuple[list[Group], list[str]]:
    """Join the groups that belong on one curve, and say what then changes along it."""
    for key in OPTIONAL:
        groups = _filled(groups, key)
    remarks = []
    for key in ("data.d", *DERIVED) if x.name not in GRID else ():
        if key in groups[0].settings and (key != "data.d" or x.name in ("d", RATIO)):
            before = [group.settings for group in groups]
            groups = _joined_along(groups, key, x)
            if key not in _FEATURES and before != [group.settings for group in groups]:
                remarks.append(f"Here {key} changes with {x.name}.")
    return groups, remarks
