"""Which rows of a table are of models that tune themselves."""

import pandas as pd

from krbench._results.columns import CHOSEN


def tuned(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of models that chose a ridge, a lengthscale or weights themselves."""
    columns = table.reindex(columns=["ridge", *CHOSEN])
    return table[columns.pop("ridge").isna() & columns.notna().any(axis=1)]
