"""Cells of text as float64, correctly rounded, under either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from krbench._base.rows import Array
from krbench.data._tables.layout import DECIMALS, Layout

# In a file these are gaps in any column.
GAPS = ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"]
# In any letter case, these are gaps among numbers or dates. Among words, None and Na are words.
NO_NUMBER = {gap.lower() for gap in GAPS} | {"none", "-nan", "nat", "n.a.", "missing", "unknown"}
NO_NUMBER |= {"-", "--", "–", "—", ".", "..", "\\n", "#div/0!", "#value!", "#num!", "#null!"}

_SPACERS = " \u00a0\u202f'’"  # between groups of digits
_CURRENCIES = "$£€¥₹"
_UNIT = re.compile(
    rf"[-+−]?([{_CURRENCIES}]?) ?[-+−]?[\d.,{_SPACERS}]*\d( ?[%{_CURRENCIES}]| \D+)?"
)
_DEBIT = re.compile(r"^\((.*)\)$|^(.*)-$")  # as accountants write a negative number
_DAYS = r"(?:(-?\d+) days?,? \+?)?"  # as pandas and Python write a duration
_CLOCK = re.compile(_DAYS + r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?")
_BOOLEANS = {"false": 0.0, "true": 1.0}
_SAMPLE = 1000


def _number_pattern(mark: str, grouper: str) -> str:
    plain = rf"([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity)"
    grouped = rf"[1-9][0-9]{{0,2}}([{grouper}{_SPACERS}][0-9]{{3}})+([{mark}][0-9]*)?"
    return rf"^[-+−]?({plain}|{grouped})$"


_NUMBER = {".": re.compile(_number_pattern(".", ",")), ",": re.compile(_number_pattern(",", "."))}


def is_number(cell: str) -> bool:
    """Under either mark."""
    return any(pattern.match(cell) for pattern in _NUMBER.values())


def is_amount(cell: str) -> bool:
    """A number, with or without a currency or a per cent sign."""
    return is_number(cell.strip(f"% {_CURRENCIES}"))


@dataclass(frozen=True)
class Notation:
    mark: str = "."
    doubtful: str = ","  # the marks with which 1,234 or 1.234 is left as text, and so refused

    @classmethod
    def of(cls, cells: Iterable[str], layout: Layout) -> "Notation":
        """The mark that was set, or else the one with which more of these cells are numbers."""
        if layout.decimal != "auto":
            return cls(DECIMALS[layout.decimal], "")
        marked = [cell for cell in cells if "." in cell or "," in cell]
        points, commas = (sum(bool(_NUMBER[m].match(cell)) for cell in marked) for m in ".,")
        if commas > points:
            return cls(",", ".")
        # Where a thousand is written 1.000, spreadsheets save with semicolons or tabs.
        abroad = layout.delimiter == "semicolon" or (layout.delimiter == "tab" and points)
        if commas == points and abroad:
            return cls(".", ".,")
        # 1,5 170,2 split at its commas must not pass for 1, 5 170 and 2.
        return cls(".", ", " if layout.delimiter == "comma" else ",")

    def parse(self, cells: list[str]) -> tuple[Array, NDArray[np.intp], NDArray[np.object_]]:
        """The values, NaN where there is none; where there is text instead; and that text."""
        text = pa.array(cells, pa.large_string())
        if self.mark == "." and "." not in self.doubtful:
            with suppress(pa.ArrowInvalid):
                return _floats(text), np.empty(0, np.intp), np.empty(0, object)

        text = pc.utf8_trim_whitespace(text)
        numeric = pc.match_substring_regex(text, _NUMBER[self.mark].pattern)
        if self.doubtful:
            either = rf"^[-+−]?[1-9][0-9]{{0,2}}[{self.doubtful}][0-9]{{3}}$"
            numeric = pc.and_not(numeric, pc.match_substring_regex(text, either))
        grouper = "," if self.mark == "." else "."
        digits = pc.replace_substring_regex(
            pc.if_else(numeric, text, "nan"), f"[{grouper}{_SPACERS}]", ""
        )
        digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-")
        others = np.flatnonzero(~numeric.to_numpy(zero_copy_only=False))
        words = text.take(others)
        present = pc.invert(pc.is_in(words, pa.array(GAPS)))
        return (
            _floats(digits),
            others[present.to_numpy(zero_copy_only=False)],
            words.filter(present).dictionary_encode().to_numpy(zero_copy_only=False),
        )

    def quantities(self, words: list[str], beside_numbers: bool) -> Array:
        """One column's text as numbers, or NaN: true and false, hours, or amounts in one unit."""
        if all(word.lower() in _BOOLEANS for word in words):
            return np.array([_BOOLEANS[word.lower()] for word in words])
        # 59:30 beside 1:02:03 is in minutes, so the two forms are not mixed.
        if all(map(_CLOCK.fullmatch, words)) and len({word.count(":") for word in words}) == 1:
            return np.array([np.nan if beside_numbers else _hours(word) for word in words])
        words = [_DEBIT.sub(r"-\1\2", word) if word[-1] in ")-" else word for word in words]
        found = (match for match in map(_UNIT.fullmatch, words[:_SAMPLE]) if match)
        unit, *others = {(m[1] + (m[2] or "")).strip() for m in found} - {""} or [""]
        if not unit or others:
            return self.parse(words)[0]
        bare = [word.replace(unit, "") for word in words]
        values = (Notation(".", "") if unit in "$£" and self.mark == "." else self).parse(bare)[0]
        # Beside 5% or 5 kg, a bare 5 could be in any unit.
        mixed = beside_numbers or np.nan_to_num(values[[unit not in word for word in words]]).any()
        if mixed and unit not in _CURRENCIES:
            return self.parse(words)[0]
        return values / 100 if unit == "%" else values


def _hours(clock: str) -> float:
    days, hours, minutes, seconds, half = _CLOCK.findall(clock)[0]
    whole = int(hours) % 12 + 12 * (half in "Pp") if half else int(hours)
    return 24 * int(days or 0) + whole + int(minutes) / 60 + float(seconds or 0) / 3600


def _floats(text: pa.Array) -> Array:
    # Adding zero gives NumPy its own copy, and turns -0.0, which some formats lose, into 0.0.
    return text.cast(pa.float64()).to_numpy() + 0.0
