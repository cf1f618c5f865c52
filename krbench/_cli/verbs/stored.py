"""The arguments of the verbs that read a folder: the folder, their own keys, and a filter."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.files import as_path
from krbench._cli.arguments import Arguments

if TYPE_CHECKING:
    import pandas as pd

FILTER = """\
Any other KEY is a column, and keeps the rows with one of its values, as in kernel=rbf,laplace or
data.set=pol. The value null keeps those where the column is empty."""
_WORDS = {"null": None, "none": None, "true": True, "false": False}


def value_of(text: str) -> Any:
    """A number, a flag, None or text; or a list of them, with or without its brackets."""
    if "," in text or text.startswith("["):
        return [value_of(part) for part in text.strip("[]()").split(",")]
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.strip().lower(), text.strip())


@dataclass(frozen=True)
class Selection:
    folder: Path
    options: dict[str, str]
    filters: dict[str, str]

    def table(self) -> pd.DataFrame:
        from krbench._results.store import load

        table = load(self.folder)
        for key, text in self.filters.items():
            table = table[_matches(table, key, text)]
        return table


def selection(arguments: Arguments, keys: Collection[str], *, filters: bool = True) -> Selection:
    folders = [word for word in arguments.overrides if "=" not in word or Path(word).is_dir()]
    if len(folders) > 1:
        verb = arguments.verb
        raise KrbenchError(f"{verb} takes one folder, as in: krbench {verb} runs")
    options, others = dict[str, str](), dict[str, str]()
    for key, _, text in (w.partition("=") for w in arguments.overrides if w not in folders):
        if key in options or key in others:
            raise bad_value(key, text, "the key is given twice.")
        if key not in keys and not filters:
            raise bad_value(key, text, f"{arguments.verb} has no such key. {suggest(key, keys)}")
        (options if key in keys else others)[key] = text
    return Selection(as_path("folder", folders[0] if folders else "runs"), options, others)


def _matches(table: pd.DataFrame, key: str, text: str) -> list[bool]:
    import pandas as pd

    from krbench._analysis.table import plain

    if key not in table:
        raise bad_value(
            key, text, f"it is neither a key nor a column. {suggest(key, table.columns)}"
        )
    cells, wanted = (
        [None if pd.isna(cell) else plain(cell) for cell in table[key]],
        set[object](),
    )
    held = dict.fromkeys(cells)
    # Text is matched as typed first, since a column may hold "none", "2024" or "[3,7]".
    for part in [text] if text in held else text.strip("[]").split(","):
        if (value := part if part in held else plain(value_of(part))) not in held:
            choices = suggest(part, ("null" if each is None else str(each) for each in held))
            raise bad_value(key, text, f"no row that the filter keeps has {part}. {choices}")
        wanted.add(value)
    return [cell in wanted for cell in cells]
