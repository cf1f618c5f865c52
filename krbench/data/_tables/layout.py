"""The settings that say how a file is laid out."""

from dataclasses import dataclass

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|"}
DECIMALS = {"point": ".", "comma": ","}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """As in `File`. `header="counting"` is `auto` that also takes 0, 1, 2, ... for a header."""

    header: bool | str = "auto"
    skip_rows: int | str = "auto"
    delimiter: str = "auto"
    decimal: str = "auto"
    encoding: str = "auto"
    sheet: str = "auto"
