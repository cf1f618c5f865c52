"""The table as a CSV file."""

import os
import re
from pathlib import Path

import pandas as pd

from krbench._base.errors import KrbenchError
from krbench._base.files import as_path, check_not_input, remove_stale, write_whole

# Users give their own tables these names too. Those of krbench have had these columns all along.
_MARKS = {
    "results.csv": {"experiment", "kernel", "estimator", "trial"},
    "spectra.csv": {"experiment", "kernel", "estimator", "trial"},
    "compare.csv": {"data", "model", "stderr", "p_value"},
    "ranks.csv": {"model", "rank", "ratio", "sets"},
    "leaderboard.csv": {"model", "rank", "ratio", "sets"},
    "verdicts.csv": {"recipe", "claim", "verdict"},
}
# Text that a spreadsheet would run as a formula, with any apostrophes that already guard it.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@])"


def _guard(text: pd.Series) -> pd.Series:
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)


def _is_foreign(path: Path) -> bool:
    try:
        with path.open(encoding="latin-1") as file:
            header = file.readline(2**20)
    except OSError:  # absent, or locked: writing says so
        return False
    return bool(header) and not _MARKS.get(path.name, set()) <= set(re.findall(r"(?a)\w+", header))


def check_replaceable(path: Path) -> None:
    """Refuse a place that holds an input, or a table that krbench did not write."""
    check_not_input(path)
    if _is_foreign(path):
        raise KrbenchError(
            f"{path} is not a table that krbench wrote, and an output would overwrite it. "
            "Rename or move it, or use another folder."
        )


def remove_table(path: Path) -> None:
    if not _is_foreign(path):
        remove_stale(path)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Floats keep every digit. Text that looks like a formula gets a leading apostrophe."""
    check_replaceable(file := as_path("path", path))
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _guard(table[name].astype("string"))
    safe.columns = pd.Index(_guard(table.columns.to_series().astype("string")))
    # With "\r\n" as the line end, text that holds either character is quoted.
    write_whole(file, safe.to_csv(index=False, lineterminator="\r\n").encode())
