"""The table as a CSV file."""

import os

import pandas as pd

from krbench._base.files import as_path, write_whole

# Text that a spreadsheet would run as a formula, with any apostrophes that already guard it.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@])"


def _guard(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Floats keep every digit. Text that looks like a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _guard(table[name].astype("string"))
    safe.columns = pd.Index(_guard(table.columns.to_series().astype("string")))
    # With "\r\n" as the line end, text that holds either character is quoted.
    write_whole(as_path("path", path), safe.to_csv(index=False, lineterminator="\r\n").encode())
