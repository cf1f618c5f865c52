"""Which columns hold numbers, words or dates, and their cells as such."""

import re
from collections.abc import Container
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError
from krbench._base.rows import Array, Indices
from krbench._base.spelling import typed
from krbench.data._tables import dates
from krbench.data._tables.columns import plain
from krbench.data._tables.numbers import GAPS, NO_NUMBER, Notation, is_amount
from krbench.data._tables.reading import has_lines, is_named, place

RARE = -1  # the code of a word that the table has at most once

_NUMBERS = float, Real, Decimal, np.bool_
_SAMPLE = 1000  # distinct cells, which show what kind a column is
_FEW_NUMBERS = 10  # beside words, as in 2, 3, 4, more
_SEVERAL_NUMBERS = re.compile(r"[-+\d.,eE]+([ \t;|]+[-+\d.,eE]+)+")
# The letter case of a shorter word, or of a formula, may well mean something: Aa, CO, c1ccccc1.
_ORDINARY_WORD = re.compile(r"[^\W\d_]{3}[^\d()=]*|no", re.IGNORECASE)


class Kinds:
    """The kind of each column. Any that is in neither `words` nor `dates` holds numbers.

    words: by position, the words that occur more than once, sorted.
    dates: by position, whether the day comes before the month, where that matters.
    gaps: what stands for a gap among words, in new rows as in the table.
    fills: whether new rows may have gaps.
    from_file: whether the user's own frame is a settled one, since a file has no dtypes.
    """

    def __init__(self, labels: pd.Index) -> None:
        self.labels = labels
        self.words: dict[int, pd.Index] = {}
        self.dates: dict[int, bool | None] = {}
        self.gaps = frozenset([""])
        self.fills = self.from_file = False

    @classmethod
    def of(cls, frame: pd.DataFrame, notation: Notation) -> Self:
        kinds = cls(frame.columns)
        if has_lines(frame):
            kinds.gaps = frozenset(GAPS)
        for column in other_than_numbers(frame):
            given = frame.iloc[:, column]
            if given.dtype.kind == "M":
                kinds.dates[column] = None
            elif (cells := Cells(given, notation, _SAMPLE)).are_dates():
                kinds.dates[column] = None
                with suppress(ValueError):  # `settled` reports it, among any other faults
                    kinds.dates[column] = dates.day_first(Cells(given, notation).text)
            elif cells.are_words(is_named(frame.columns) or not has_lines(frame)):
                kinds.words[column] = pd.Index([], dtype=object)
        for column, label in enumerate(frame.columns):
            if (
                dates.NAME.search(str(label))
                and dates.from_numbers(frame.iloc[:, column]) is not None
            ):
                kinds.dates[column] = None
        return kinds

    def settled(
        self, frame: pd.DataFrame, notation: Notation, origin: str, remedy: str = ""
    ) -> pd.DataFrame:
        """With numbers as numbers, words as categories and dates as dates.

        One refusal names every column that has a cell of another kind.
        """
        faults, result = {}, frame.copy(deep=False)
        for column in sorted({*other_than_numbers(frame), *self.words, *self.dates}):
            try:
                result.isetitem(column, self._converted(frame, column, notation))
            except ValueError as fault:
                faults[frame.columns[column]] = str(fault)
        if faults:
            remedy = (
                remedy or f"leave out what you do not need, with {typed('data.drop', [*faults])}"
            )
            shown = ". Also, ".join(list(faults.values())[:10])
            raise KrbenchError(f"{origin}: {shown}. Correct that, or {remedy}.")
        return result

    def learn_words(self, settled: pd.DataFrame) -> None:
        for column in self.words:
            counts = settled.iloc[:, column].value_counts(sort=False)
            counts = counts[counts > 0]
            totals = counts.groupby(_keys(counts.index), sort=False).sum()
            self.words[column] = totals.index[totals > 1].sort_values()

    def numbers(self, settled: pd.DataFrame) -> Array:
        """Words by their place in `words`, dates in days since 1970, and NaN in every gap."""
        frame = settled.copy(deep=False)
        for column, known in self.words.items():
            cells = settled.iloc[:, column].cat
            codes = np.append(known.get_indexer(_keys(cells.categories)), np.nan)
            frame.isetitem(column, codes[cells.codes])
        for column in self.dates:
            moments = settled.iloc[:, column].to_numpy("datetime64[us]")
            frame.isetitem(column, (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
        x = np.ascontiguousarray(frame.to_numpy(np.float64, na_value=np.nan))
        return np.where(np.isfinite(x), x, np.nan) if has_gaps(x) else x

    def _converted(self, frame: pd.DataFrame, column: int, notation: Notation) -> Any:
        given = frame.iloc[:, column]
        if column in self.dates and given.dtype.kind == "M":
            return pd.to_datetime(given, utc=True).dt.tz_localize(None)
        if column in self.dates and (numbered := dates.from_numbers(given)) is not None:
            return numbered
        cells = Cells(given, notation)
        if column in self.words:
            return cells.as_words(self.gaps)
        if column in self.dates:
            order = dates.day_first(cells.text, self.dates[column], f"column {given.name}")
            values: Any = dates.parsed(cells.text, order).to_numpy()
        else:
            values = cells.values
        if (slips := np.append(pd.isna(values) & ~cells.blank, False)[cells.codes]).any():
            row = int(slips.argmax())
            text = cells.text[cells.codes[row]]
            cause = "which is no date" if column in self.dates else _no_number(text, frame, row)
            raise ValueError(f"{place(frame, row, column)} holds {text[:60]!r}, {cause}")
        return pd.api.extensions.take(values, cells.codes, allow_fill=True)


class Cells:
    """The distinct cells of a column, as text and as numbers. `codes` is −1 in a gap."""

    def __init__(self, column: pd.Series, notation: Notation, most: int | None = None) -> None:
        if column.dtype.kind == "m":
            column = column.dt.total_seconds() / 3600
        try:
            self.codes, found = pd.factorize(column)
        except TypeError:
            remedy = f"Give each value a column, or use {typed('data.drop', [column.name])}."
            raise KrbenchError(
                f"Column {column.name} has several values in a cell. {remedy}"
            ) from None
        self._distinct, self._notation = found[:most].tolist(), notation
        self.text = [_spelled(cell) for cell in self._distinct]

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        return np.array([text.lower() in NO_NUMBER for text in self.text], bool)

    @cached_property
    def values(self) -> Array:
        values = np.array([float(cell) if _is_real(cell) else np.nan for cell in self._distinct])
        words = np.flatnonzero(np.isnan(values) & ~self.blank)
        beside = values[np.isfinite(values)].any()
        values[words] = self._notation.quantities([self.text[word] for word in words], beside)
        return values

    def are_dates(self) -> bool:
        counts = self._counts() * ~self.blank
        return bool(counts[list(map(dates.is_date, self.text))].sum() > counts.sum() / 2)

    def are_words(self, well_split: bool) -> bool:
        """False for measurements with a slip among them, which must not pass for categories."""
        values, texts = self.values, self.text
        if any(isinstance(cell, complex) for cell in self._distinct):
            return False
        if not well_split and any(map(_SEVERAL_NUMBERS.fullmatch, texts)):
            return False
        if all(isinstance(cell, str) and cell.isdecimal() for cell in self._distinct):
            return bool(texts)  # codes that someone kept as text
        numeric = ~np.isnan(values) | [is_amount(text) for text in texts]
        words, counts = ~numeric & ~self.blank, self._counts()
        if not numeric.any() or not words.any():
            return not numeric.any()
        fractions = np.count_nonzero(np.round(values[numeric]) != values[numeric])
        if words.sum() > numeric.sum() and counts[words].sum() > counts[numeric].sum():
            return bool(fractions <= max(_FEW_NUMBERS, words.sum() / 10))
        few = numeric.sum() <= _FEW_NUMBERS and counts[words].sum() > 1
        varied = words.sum() >= max(5, numeric.sum() / 10)
        return bool((few or varied) and not fractions)

    def as_words(self, gaps: Container[str] = ("",)) -> pd.Categorical:
        texts = pd.Index([None if text in gaps else text for text in self.text])
        codes, words = pd.factorize(texts, sort=True)
        return pd.Categorical.from_codes(np.append(codes, -1)[self.codes], words)

    def _counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=1)[1 : len(self.text) + 1]


def other_than_numbers(frame: pd.DataFrame) -> list[int]:
    return [column for column, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]


def as_numbers(frame: pd.DataFrame) -> Array:
    """With NaN for every cell that is not held as a number."""
    numbers = frame.copy(deep=False)
    for column in other_than_numbers(frame):
        cells = frame.iloc[:, column].tolist()
        numbers.isetitem(column, np.array([c if _is_real(c) else np.nan for c in cells], float))
    return np.ascontiguousarray(numbers.to_numpy(np.float64, na_value=np.nan))


def has_gaps(x: Array) -> bool:
    """Whether a value may be NaN or infinite. One sum tells, without a mask as large as x."""
    with np.errstate(over="ignore", invalid="ignore"):
        return not np.isfinite(np.einsum("ij->", x))


def _keys(words: pd.Index) -> pd.Index:
    """Yes and yes are one word."""
    keys = [plain(word) if _ORDINARY_WORD.fullmatch(word) else word for word in words.tolist()]
    return pd.Index(keys, dtype=object)


def _is_real(cell: object) -> bool:
    return not isinstance(cell, str) and isinstance(cell, _NUMBERS)


def _spelled(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return text.removesuffix(".0") if isinstance(cell, float) else text.strip()


def _no_number(text: str, frame: pd.DataFrame, row: int) -> str:
    if has_lines(frame) and is_amount(text) and re.search("[.,]", text):
        return (
            "whose decimal mark is ambiguous or differs from the other numbers' "
            "(set data.decimal=point or data.decimal=comma)"
        )
    if has_lines(frame) and _SEVERAL_NUMBERS.fullmatch(text):
        return "which looks like several cells (set data.delimiter)"
    above = " (if the table starts further down, set data.skip_rows)"
    return "which is not a real number" + above * (has_lines(frame) and row == 0)
