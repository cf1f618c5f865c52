"""The rows of a model whose numbers need a second look."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import comb

from krbench._analysis.models import Model

_UNREMARKABLE = ("ok", "forecast")


def _least_squares(rows: pd.DataFrame) -> pd.Series:
    """Whether the rank is all that the model's features allow, so that nothing was lost."""
    keys = ["rank", "d", "feature_rank", "kernel.degree", "kernel.offset"]
    counts = ["estimator.features", "estimator.centers"]
    known = rows.reindex(columns=[*keys, *counts]).astype(float)
    rank, d, spanned, degree, offset = (known[key] for key in keys)
    d = spanned.fillna(d)
    monomials = pd.Series(comb(d + degree - (offset == 0), degree), rows.index)
    monomials = monomials.where(rows["kernel"] == "poly")
    linear = d.where((rows["kernel"] == "linear") | (rows["estimator"] == "linearized"))
    return rank >= pd.concat([known[counts], monomials, linear], axis=1).min(axis=1)


def troubles(model: Model) -> Iterator[tuple[str, pd.DataFrame]]:
    """By status or flag."""
    rows = model.rows
    for status in sorted(set(rows.get("status", ())).difference(_UNREMARKABLE)):
        hit = rows[rows["status"] == status]
        yield status, hit[~_least_squares(hit)] if status == "rank_deficient" else hit
    if "imprecise" in rows:
        yield "imprecise", rows[rows["imprecise"].isin([True])]
