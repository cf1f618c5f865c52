"""The models that tune themselves, and what they chose."""

import pandas as pd

from krbench._analysis.curves import Curve
from krbench._results.columns import CHOSEN


def tuned(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of models that chose a ridge, a lengthscale or weights themselves."""
    columns = table.reindex(columns=["ridge", *CHOSEN])
    return table[columns.pop("ridge").isna() & columns.notna().any(axis=1)]


def mean_shares(curve: Curve, name: str) -> pd.DataFrame:
    """Weights or relevances, by name and step. A name that a fit does not list has no share."""
    return curve.listed(name).fillna(0).groupby(level=curve.axes).mean().T


def median_lengthscales(curve: Curve) -> pd.DataFrame:
    """By feature, named from x1 on, and step."""
    medians = curve.listed("chosen_lengthscales").groupby(level=curve.axes).median()
    return medians.T.rename(lambda place: f"x{place + 1}")
