"""Dates, as people and programs write them."""

import re

import pandas as pd

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"[12]\d{3}"
_TIME = r"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|GMT|[-+][\d:]+))?)?"
_YEAR_LAST = re.compile(r"^(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d)(?!\d)")
_QUARTER = re.compile(r"-?Q([1-4])$", re.IGNORECASE)
_DATE = re.compile(
    rf"(?:\d{{4}}[-./]\d\d?[-./]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|\d\d\.\d\d\.\d\d|(?:[a-z]{{3,9}},? )?(?:{_DAY}\.?[- /]?{_MONTH}[- /]?|{_MONTH} {_DAY} )"
    rf"(?:{_YEAR}|\d\d)|(?:[a-z]{{3,9}},? )?{_MONTH} {_DAY}, {_YEAR}){_TIME}"
    rf"|{_YEAR}(?:[-/](?:0\d|1[0-2])|-?Q[1-4]|\d{{4}}T\d{{6}}Z?)|(?:{_MONTH}[- ]|\d\d/){_YEAR}",
    re.IGNORECASE,
)
# Only its name tells a column of dates that were saved as numbers from any other.
NAME = re.compile(r"(?<![a-z])(?:[Dd]ate|[Dd]ay|DATE|DAY)(?![a-z])|[a-z]Date|(?i:datetime)")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def from_numbers(column: pd.Series) -> pd.Series | None:
    """A spreadsheet's serial numbers from 1980 to 2050, or such as 20210131. None if neither."""
    if column.dtype.kind not in "iuf" or (known := column.dropna()).empty:
        return None
    if known.between(29_221, 54_789).all():
        return pd.to_datetime(column.astype(float), unit="D", origin="1899-12-30")
    digits = column.astype(float).map("{:.10g}".format)
    found = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
    return found if known.min() > 19e6 and found.count() == len(known) else None


def day_first(texts: list[str], known: bool | None = None, name: str = "") -> bool | None:
    """Whether 01/02/2021 is in February, or None if no date is so written.

    A day above 12 decides, and otherwise `known`. The ValueError says why nothing does.
    """
    found = [(int(m[1]), int(m[2]), m.string) for m in map(_YEAR_LAST.match, texts) if m]
    early = next((text for first, _, text in found if first > 12), None)
    late = next((text for _, second, text in found if second > 12), None)
    if bool(early) != bool(late):
        return bool(early)
    doubtful = next((text for first, second, text in found if first != second), None)
    if early or (doubtful and known is None):
        cause = f"no day above 12, so {doubtful} could have the day or the month first"
        both = f"the day first in {early} and the month first in {late}"
        raise ValueError(f"{name} has {both if early else cause}: write dates as 2021-01-31")
    return known


def parsed(texts: list[str], day_is_first: bool | None) -> pd.DatetimeIndex:
    """In UTC where a zone is given. NaT stands for what is no date."""

    def year_first(match: re.Match[str]) -> str:
        day, month = (match[1], match[2]) if day_is_first else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "20" if match[3] < "69" else "19"
        return f"{century}{match[3]}-{month:0>2}-{day:0>2}"

    plain = [_YEAR_LAST.sub(year_first, text) if is_date(text) else "" for text in texts]
    plain = [_QUARTER.sub(lambda m: f"-{3 * int(m[1]) - 2:02}", text) for text in plain]
    return pd.to_datetime(plain, format="mixed", errors="coerce", utc=True).tz_localize(None)
