"""Finding the columns that a user names, and the same columns in other rows."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench.data import _keys
from krbench.data._tables.reading import Reading, has_lines, is_named, listed


def find(read: Reading, key: str, value: object) -> list[int]:
    wanted = _keys.columns(key, value)
    found = [position for column in wanted for position in _find_one(read, key, column)]
    if len(set(found)) < len(found):
        raise bad_value(key, list(wanted), "it gives a column twice. Give each once.")
    return found


def matching(train: pd.Index, test: pd.Index, columns: Sequence[int], origin: str) -> list[int]:
    """Where the training set's columns are in the test set: by name, if both have names."""
    by_name = (is_named(train) and is_named(test)) or set(train) == set(test)
    if not by_name or train.equals(test):
        if len(train) != len(test):
            raise KrbenchError(
                f"{origin}: it has {len(test):,} columns and the training set has "
                f"{len(train):,}. Give both the same columns."
            )
        return list(columns)
    ours, theirs = ([plain(label) for label in labels] for labels in (train, test))
    in_ours, in_theirs = Counter(ours), Counter(theirs)
    for column in columns:
        if in_ours[ours[column]] > 1 or in_theirs[ours[column]] != 1:
            count = "more than one" if in_theirs[ours[column]] else "no"
            raise KrbenchError(
                f"{origin}: columns are matched by name, and there is {count} column "
                f"{train[column]}. Rename it, or leave it out with data.drop."
            )
    positions = {name: position for position, name in enumerate(theirs)}
    return [positions[ours[column]] for column in columns]


def plain(name: object) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _find_one(read: Reading, key: str, column: _keys.Column) -> list[int]:
    labels, width = read.frame.columns, read.frame.shape[1]
    numbered = labels.equals(pd.RangeIndex(width))
    named = [] if numbered and isinstance(column, int) else _named(read, str(column))
    if isinstance(column, int) and -width <= column < width:
        position = column % width
        if named not in ([], [[position]]):
            remedy = (
                f"that is one column's name and another's position. Give the name in quotes, as "
                f"in \"{key}='{column}'\", or the position from the end, {position - width}."
            )
            raise bad_value(key, column, remedy)
        if read.renumbered and column >= 0 and not named:
            remedy = (
                "the table has a saved index or an empty column, which a position may or may not "
                "count. Give the column's name, or its position from the end (-1 is the last)."
            )
            raise bad_value(key, column, remedy)
        return [position]
    if len(named) == 1:
        return named[0]
    if named:
        places = " or ".join(str(group[0] - width) for group in named if group)
        remedy = f"{len(named)} columns have that name. Give a position from the end: {places}."
        raise bad_value(key, column, remedy)
    positions = f"a position from 0 to {width - 1} (-1 is the last)"
    if numbered:
        header = ", or set data.header=true" * has_lines(read.frame)
        raise bad_value(key, column, f"the columns have no names. Give {positions}{header}.")
    names = {plain(name): name for name in [*labels, *read.aliases]}
    nearest = get_close_matches(plain(column), names, n=1)
    guess = f"Did you mean {names[nearest[0]]}? " if nearest else ""
    choices = listed(labels, most=30)
    raise bad_value(key, column, f"no such column. {guess}Give {positions}, or one of: {choices}.")


def _named(read: Reading, wanted: str) -> list[list[int]]:
    """The groups of columns with this name. An exact spelling beats a loose one."""
    labels = read.frame.columns
    groups = [(str(label), [position]) for position, label in enumerate(labels)]
    for alias, members in read.aliases.items():
        if alias not in labels and plain(alias) == plain(wanted):
            groups.append((alias, np.flatnonzero(labels.isin(members)).tolist()))
    exact = [group for name, group in groups if name == wanted]
    return exact or [group for name, group in groups if plain(name) == plain(wanted)]
