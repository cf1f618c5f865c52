"""Telling the title, the header and the first row of data apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from krbench.data._limits import Unreadable
from krbench.data._tables.layout import Layout
from krbench.data._tables.numbers import NO_NUMBER, is_amount, is_number

Line = tuple[int, list[str]]  # a line's number and its cells

_TOO_MANY_FOR_CHANCE = 8  # random numbers rise this often in a row once in 40,320 times
_SET_HEADER = "Set data.header=true if it names the columns, or data.header=false if it is data."


@dataclass(frozen=True)
class Start:
    width: int
    names: list[str] | None
    titles: int  # how many records lie above the table
    first: int  # the first record of data


def find_start(head: Sequence[Line], layout: Layout) -> Start:
    """`head` holds the first records that are not blank, with their cells stripped."""
    rows = [cells for _, cells in head]
    later = rows[len(rows) // 2 :]
    lengths = Counter(map(len, later))
    width = max(lengths, key=lambda length: (lengths[length], length))
    later = [cells for cells in later if len(cells) == width]
    numeric = [
        column
        for column, cells in enumerate(zip(*later, strict=True))
        if sum(map(_is_value, cells)) >= max(1, sum(map(_is_word, cells)))
    ]
    if width < 2 or not (numeric or isinstance(layout.header, bool)):
        found = "no rows of numbers" if width > 1 else "only one column"
        header = ", or data.header if every column holds categories" * (width > 1)
        raise Unreadable(
            f"it has {found}: line {head[-1][0]} reads as [{_shown(rows[-1])}].",
            f"Give a table with features and a target, or set data.delimiter{header}.",
        )

    data = (index for index, cells in enumerate(rows) if _is_data(cells, width, numeric))
    above = next(data, len(rows) - 1)
    if layout.skip_rows != "auto" or not numeric:
        titles, named = 0, above > 0
    else:
        titles, named = _top(head[:above], width)
    line, cells = head[titles]
    if isinstance(layout.header, bool):
        named = layout.header
    elif named:
        _refuse_numbers_among_names(line, cells)
    elif _looks_like_numbering(rows[titles : titles + 2], numeric):
        if layout.header != "counting":
            cause = f"line {line} ({_shown(cells)}) is a run of rising numbers, as a header may be."
            raise Unreadable(cause, _SET_HEADER)
        named = True
    names = _names(line, cells, width, later) if named else None
    return Start(width, names, titles, titles + named)


def _is_value(cell: str) -> bool:
    return is_amount(cell) or cell.lower() in ("true", "false")


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not _is_value(cell)


def _is_data(cells: list[str], width: int, numeric: list[int]) -> bool:
    if len(cells) < width or any(_is_word(cells[column]) for column in numeric):
        return False
    return any(_is_value(cells[column]) for column in numeric) or not any(map(_is_word, cells))


def _top(above: Sequence[Line], width: int) -> tuple[int, bool]:
    """Among the records above the data, where the table starts and whether with a header."""
    words = {}
    for index, (line, cells) in enumerate(above):
        names = _uncommented(cells)
        filled = sum(map(bool, names))
        fits = len(names) >= width - 1 and not any(names[width:])
        full = filled > max(1, width / 2) or (filled and not names[0] and width == 2)
        set_apart = index + 1 < len(above) and (names != cells or above[index + 1][0] > line + 1)
        if fits and full and not set_apart and any(map(_is_word, names)):
            words[index] = sum(map(_is_word, names))
    if words:
        return max(words, key=lambda index: words[index]), True
    # A damaged row of numbers is no title. It stays, to be refused.
    for index, (_, cells) in enumerate(above):
        if sum(map(_is_value, cells)) >= sum(map(_is_word, cells)):
            return index, False
    return len(above), False


def _uncommented(cells: list[str]) -> list[str]:
    """NumPy writes its header as a comment."""
    return cells[1:] if cells[0] == "#" else [cells[0].removeprefix("# "), *cells[1:]]


def _refuse_numbers_among_names(line: int, cells: list[str]) -> None:
    """It could be a row of data with a slip in it, unless the numbers just count."""
    numbers = [int(cell) if cell.isdecimal() else np.nan for cell in cells if is_number(cell)]
    if numbers not in ([], [0]) and set(np.diff(numbers)) != {1}:
        raise Unreadable(f"line {line} ({_shown(cells)}) mixes text and numbers.", _SET_HEADER)


def _looks_like_numbering(first_two: Sequence[list[str]], numeric: list[int]) -> bool:
    """Such as pandas' 0, 1, 2 or a run of wavelengths, above rows of another kind."""

    def rises(cells: list[str]) -> bool:
        filled = [cells[j].replace(",", ".") for j in numeric if j < len(cells) and cells[j]]
        if not all(cell.replace(".", "", 1).isdecimal() for cell in filled):
            return False
        numbers = list(map(float, filled))
        steps = set(np.diff(numbers))
        even = len(steps) == 1 and (len(numbers) > 2 or filled == ["0", "1"])
        return (even or len(numbers) >= _TOO_MANY_FOR_CHANCE) and bool(min(steps) > 0)

    return list(map(rises, first_two)) == [True, False]


def _names(line: int, cells: list[str], width: int, later: Sequence[list[str]]) -> list[str]:
    names = cells if cells[0] == "#" and len(cells) == width else _uncommented(cells)
    if len(names) == width - 1:
        # Either the rows end with a delimiter, or they start with R's row names.
        return ["", *names] if any(row[-1] for row in later) else [*names, ""]
    if len(names) < width or any(names[width:]):
        cause = f"the header on line {line} has {len(names):,} cells, and the rows have {width:,}."
        raise Unreadable(cause, "Correct it, or set data.delimiter or data.skip_rows.")
    return names[:width]


def _shown(cells: list[str]) -> str:
    return ", ".join(cell[:20] for cell in cells[:4]) + ", ..." * (len(cells) > 4)
