"""Choosing the features, the target and the groups among the columns of files or arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench._base.spelling import typed
from krbench.data import _keys
from krbench.data._examples import Examples
from krbench.data._tables.columns import find, matching, plain
from krbench.data._tables.examples import Chosen, examples
from krbench.data._tables.frames import as_frame, beside
from krbench.data._tables.misleading import Guard
from krbench.data._tables.reading import Reading, is_named, listed, take
from krbench.data._tables.rules import Rules
from krbench.data._tables.tidy import without_index
from krbench.data._tables.totals import find_totals


def from_files(
    tables: Sequence[Reading], origins: Sequence[str], named: object, rules: Rules, split: object
) -> Examples:
    """`named` is data.target, and `split` is data.split."""
    train, labels = tables[0], tables[0].frame.columns
    dropped = {plain(name) for name in _keys.columns("data.drop", rules.drop)}
    for table, origin in zip(tables, origins, strict=True):
        if names := [name for name in table.misfits if plain(name) not in dropped]:
            raise KrbenchError(
                f"{origin}: the variable {names[0]} {table.misfits[names[0]]}. "
                f"Correct it, or leave it out with {typed('data.drop', names)}."
            )
    if not (target := find(train, "data.target", named)):
        raise bad_value("data.target", named, "that is not a column of the table.")
    if is_named(labels) != is_named(tables[-1].frame.columns):
        raise KrbenchError(
            f"{origins[-1]}: only one of the two files names its columns, so they cannot be "
            "matched. Give both a header, or neither."
        )
    sets, notes = _features(tables, origins, rules, target)
    notes += _beside_a_matrix(train, sets[0].features.columns)
    return examples(sets, rules, notes, _guard(tables, rules, True, split), from_file=True)


def from_memory(given: Sequence[tuple[Any, Any]], rules: Rules, split: object) -> Examples:
    """`given` holds x and y, and then those of the test set if there is one."""
    shapes = [tuple(getattr(x, "shape", ()))[1:] for x, _ in given]
    if min(map(len, shapes)) > 1 and shapes[0] != shapes[-1]:  # their pixels would not pair up
        raise KrbenchError(
            f"data.x has examples of shape {shapes[0]} and data.x_test of shape {shapes[1]}. "
            "Give both the same axes, in the same order."
        )
    tables, targets, suffixes = [], [], ["", "_test"][: len(given)]
    for (x, y), suffix in zip(given, suffixes, strict=True):
        frame = as_frame(f"data.x{suffix}", x)
        targets.append(beside(f"data.y{suffix}", y, f"data.x{suffix}", x, len(frame)))
        kept, remarks, cautions = find_totals(pd.concat([frame, targets[-1]], axis=1))
        dated = isinstance(getattr(x, "index", None), pd.DatetimeIndex | pd.PeriodIndex)
        read = Reading(frame if kept.all() else frame[kept], (*remarks,), (*cautions,), dated=dated)
        tables.append(without_index(read, []))
    sets, notes = _features(tables, [f"data.x{suffix}" for suffix in suffixes], rules)
    outputs = targets[0].columns
    for index, (y, suffix) in enumerate(zip(targets, suffixes, strict=True)):
        if max(y.shape[1], len(outputs)) > 1:  # a lone column needs no matching name
            y = take(y, matching(outputs, y.columns, range(len(outputs)), f"data.y{suffix}"))
        rows = sets[index].features.index
        sets[index] = replace(sets[index], target=y.loc[rows], target_origin=f"data.y{suffix}")
    if rules._has_group_vector:
        vector = beside("data.group", rules.group, "data.x", given[0][0], len(targets[0]))
        if vector.shape[1] != 1:
            raise KrbenchError(f"data.group has {vector.shape[1]:,} columns. Give a vector.")
        sets[0] = replace(sets[0], group=vector.loc[sets[0].features.index])
    named = is_named(tables[0].frame.columns)
    return examples(sets, rules, notes, _guard(tables, rules, named, split))


def _features(
    tables: Sequence[Reading], origins: Sequence[str], rules: Rules, target: Sequence[int] = ()
) -> tuple[list[Chosen], list[Note]]:
    train, labels = tables[0], tables[0].frame.columns
    dropped = find(train, "data.drop", rules.drop)
    if both := sorted(set(dropped) & set(target)):
        remedy = f"{labels[both[0]]} is the target. Take it off this list."
        raise bad_value("data.drop", rules.drop, remedy)
    group = []
    if rules.group is not None and not rules._has_group_vector:
        group = find(train, "data.group", rules.group)
        if len(group) != 1 or group[0] in target:
            remedy = "give one column of the table that is neither the target nor a saved index."
            raise bad_value("data.group", rules.group, remedy)
    kept = sorted(set(range(len(labels))) - {*dropped, *target, *group})
    sets, notes = [], []
    for table, origin in zip(tables, origins, strict=True):
        frame = table.frame
        by_name = is_named(labels) and is_named(frame.columns)
        present = [j for j in group if not by_name or plain(labels[j]) in map(plain, frame.columns)]
        used = matching(labels, frame.columns, [*kept, *target, *present], origin)
        features = take(frame, used[: len(kept)]).set_axis(labels[kept], axis=1)
        targets = take(frame, used[len(kept) :][: len(target)])
        groups = take(frame, used[-1:]) if present else None
        sets.append(Chosen(features, targets, origin, origin, groups, table.notation))
        unused = frame.columns[:0] if table is train else frame.columns.delete(used)
        remarks = [*table.remarks, *[f"left out {listed(unused)}"] * bool(len(unused))]
        notes += [Note(f"{origin}: {'; '.join(remarks)}.")] * bool(remarks)
        notes += [Note(f"{origin}: {caution}.", warning=True) for caution in table.cautions]
    notes += [Note(f"Left out by data.drop: {listed(labels[dropped])}.")] * bool(dropped)
    notes += [Note(f"Column {listed(labels[group])} holds the groups.")] * bool(group)
    return sets, notes


def _guard(tables: Sequence[Reading], rules: Rules, strict: bool, split: object) -> Guard:
    train = tables[0]
    keep = train.frame.columns[find(train, "data.keep", rules.keep)].tolist()
    drop, split = _keys.columns("data.drop", rules.drop), split if len(tables) == 1 else None
    return Guard(strict, drop, keep, split, train.dated, rules.group is not None)


def _beside_a_matrix(train: Reading, features: pd.Index) -> list[Note]:
    used = {name: features.isin(members) for name, members in train.aliases.items()}
    name = max(used, key=lambda name: used[name].sum(), default=None)
    if name is None or not 1 < used[name].sum() < len(features):
        return []
    beside_it = [each for each in used if (used[each] & ~used[name]).any()]
    other = beside_it[0] if beside_it else features[~used[name]][0]
    text = f"The file has {other} beside the matrix {name}, and it is taken as a feature."
    return [Note(f"{text} {typed('data.drop', [other])} leaves it out.", warning=True)]
