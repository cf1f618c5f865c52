"""Cells of text as float64, correctly rounded, under either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from krbench.data._base import Array
from krbench.data._tables.layout import DECIMALS, Layout
from krbench.data._tables.table import Words

MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none")

_SPACERS = " \u00a0\u202f'’"  # between groups of digits


def _number_pattern(mark: str, grouper: str) -> str:
    plain = rf"([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?|(?i:inf|infinity)"
    grouped = rf"[1-9][0-9]{{0,2}}([{grouper}{_SPACERS}][0-9]{{3}})+([{mark}][0-9]*)?"
    return rf"^[-+−]?({plain}|{grouped})$"


_NUMBER = {".": re.compile(_number_pattern(".", ",")), ",": re.compile(_number_pattern(",", "."))}


def is_number(cell: str) -> bool:
    """Under either mark."""
    return any(pattern.match(cell) for pattern in _NUMBER.values())


@dataclass(frozen=True)
class Notation:
    mark: str
    doubtful: str  # the marks with which 1,234 or 1.234 is left as text, and so refused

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

    def parse(self, cells: list[str]) -> tuple[Array, NDArray[np.intp], Words]:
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
        present = pc.invert(pc.is_in(pc.utf8_lower(words), pa.array(MISSING)))
        return (
            _floats(digits),
            others[present.to_numpy(zero_copy_only=False)],
            words.filter(present).to_numpy(zero_copy_only=False),
        )


def _floats(text: pa.Array) -> Array:
    # Adding zero gives NumPy its own copy, and turns -0.0, which some formats lose, into 0.0.
    return text.cast(pa.float64()).to_numpy() + 0.0
