"""Finding the columns that a user names, and the same columns in a test set."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from krbench._base.errors import KrbenchError, bad_value
from krbench.data._keys import Column
from krbench.data._tables.table import Table


def find(table: Table, key: str, wanted: Sequence[Column]) -> list[int]:
    found = [position for column in wanted for position in _find_one(table, key, column)]
    if len(set(found)) < len(found):
        raise bad_value(key, list(wanted), "it gives a column twice. Give each once.")
    return found


def matching(train: Table, test: Table, columns: Sequence[int], origin: str) -> list[int]:
    """Where the training set's columns are in the test set: by name, if both have names."""
    if train.names is None or test.names is None or list(train.names) == list(test.names):
        if train.width != test.width:
            raise KrbenchError(
                f"{origin}: it has {test.width:,} columns and the training set has "
                f"{train.width:,}. Give both the same columns."
            )
        return list(columns)
    ours, theirs = ([plain(name) for name in names] for names in (train.names, test.names))
    in_ours, in_theirs = Counter(ours), Counter(theirs)
    for column in columns:
        if in_ours[ours[column]] > 1 or in_theirs[ours[column]] != 1:
            count = "more than one" if in_theirs[ours[column]] else "no"
            raise KrbenchError(
                f"{origin}: columns are matched by name, and there is {count} column "
                f"{train.name(column)}. Rename it, or leave it out with data.drop."
            )
    positions = {name: position for position, name in enumerate(theirs)}
    return [positions[ours[column]] for column in columns]


def has(test: Table, train: Table, column: int) -> bool:
    """Whether the test set has this column of the training set's."""
    if train.names is None or test.names is None:
        return True
    return plain(train.names[column]) in map(plain, test.names)


def plain(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _find_one(table: Table, key: str, column: Column) -> list[int]:
    named = _named(table, str(column))
    if isinstance(column, int) and -table.width <= column < table.width:
        position = column % table.width
        if named not in ([], [[position]]):
            remedy = (
                f"that is one column's name and another's position. Give the name in quotes, as "
                f"in \"{key}='{column}'\", or the position from the end, {position - table.width}."
            )
            raise bad_value(key, column, remedy)
        if table.renumbered and column >= 0 and not named:
            remedy = (
                "the table has a saved index or an empty column, which a position may or may not "
                "count. Give the column's name, or its position from the end (-1 is the last)."
            )
            raise bad_value(key, column, remedy)
        return [position]
    if len(named) == 1:
        return named[0]
    if named:
        places = " or ".join(str(group[0] - table.width) for group in named if group)
        remedy = f"{len(named)} columns have that name. Give a position from the end: {places}."
        raise bad_value(key, column, remedy)
    positions = f"a position from 0 to {table.width - 1} (-1 is the last)"
    if table.names is None:
        header = ", or set data.header=true" * (table.lines is not None)
        raise bad_value(key, column, f"the columns have no names. Give {positions}{header}.")
    names = {plain(name): name for name in [*table.names, *table.aliases]}
    nearest = get_close_matches(plain(str(column)), names, n=1)
    guess = f"Did you mean {names[nearest[0]]}? " if nearest else ""
    choices = table.listed(range(table.width), most=30)
    raise bad_value(key, column, f"no such column. {guess}Give {positions}, or one of: {choices}.")


def _named(table: Table, wanted: str) -> list[list[int]]:
    """The groups of columns with this name. An exact spelling beats a loose one."""
    groups = [(name, [position]) for position, name in enumerate(table.names or ())]
    groups += [entry for entry in table.aliases.items() if entry not in groups]
    exact = [group for name, group in groups if name == wanted]
    return exact or [group for name, group in groups if plain(name) == plain(wanted)]
