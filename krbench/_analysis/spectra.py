"""What a table of spectra says: the eigenvalues that mean something, and how they decay."""

import numpy as np
import pandas as pd

from krbench._results.columns import REPEATS


def visible(rows: pd.DataFrame) -> pd.DataFrame:
    """The eigenvalues after the mean's and above rounding level, numbered from 1."""
    matrices = [rows[key] for key in ("experiment", "trial", "matrix")]
    largest = rows["eigenvalue"].abs().groupby(matrices).transform("max")
    # Older tables do not state the level, so there it rests on the largest row that is left.
    stated = rows.reindex(columns=["cutoff"])["cutoff"]
    clear = rows["eigenvalue"] > stated.fillna(rows["n"] * np.finfo(np.float64).eps * largest)
    numbered = rows.assign(index=rows["index"] - rows["decay_first"] + 1)
    return numbered[clear & (numbered["index"] > 0)]


def decay_text(rows: pd.DataFrame) -> str:
    """The law that most trials of one matrix chose, with its median rate and quality."""
    fits = rows.drop_duplicates(list(REPEATS))
    if fits["decay"].isna().all():
        return "no decay fitted"
    law = fits["decay"].mode()[0]
    same = fits[fits["decay"] == law]
    share = f" in {len(same)} of {len(fits)} trials" if len(same) < len(fits) else ""
    return (
        f"{law}{share}, a = {same['decay_rate'].median():.2f}, R² = {same['decay_r2'].median():.2f}"
    )


def pooled(rows: pd.DataFrame, band: tuple[float, float]) -> pd.DataFrame:
    """By index, the `median`, `low` and `high` of one matrix's visible eigenvalues."""
    values = visible(rows).groupby("index")["eigenvalue"]
    low, high = (values.quantile(share) for share in band)
    # A median over just the trials that clear rounding level would be too high.
    whole = values.size() == len(rows.drop_duplicates(list(REPEATS)))
    return pd.DataFrame({"low": low, "median": values.median(), "high": high})[whole]
