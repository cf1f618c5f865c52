"""What a column means as a score: which values are better, and which are zero but for rounding."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.table import identifying, numeric
from krbench._base.checks import choice
from krbench._results.columns import REPEATS, column, jackknife

TARGETS = {"coverage": 0.9}  # the nearest to this is best; in any other column, the lowest
ADDITIVE = ("test_nlpd", "coverage")  # their differences have a meaning, and their ratios none
_IN_LABELS_UNITS = ("test_rmse", "test_mae", "test_crps")
_RESOLUTION = 1e-12  # an error below this share of the labels' size is rounding


def _with_root(table: pd.DataFrame, name: str, unit: Any) -> pd.DataFrame:
    """The root of the test MSE in this unit, unless every measured row has it stored."""
    squares, known = table["test_mse"] / unit, table.reindex(columns=[name])[name].notna()
    if (known | squares.isna()).all():
        return table
    texts = table.reindex(columns=[jackknife("test_mse")]).iloc[:, 0]
    parts = [
        json.dumps(np.sqrt(np.array(json.loads(text), float) / each).tolist())
        if isinstance(text, str) and each > 0
        else None
        for text, each in zip(texts, np.broadcast_to(unit, len(table)), strict=True)
    ]
    return table.assign(**{name: np.sqrt(squares), jackknife(name): pd.Series(parts, dtype=object)})


def with_metric(table: pd.DataFrame, key: str, metric: object) -> pd.DataFrame:
    """A tidy table that has the metric, which the user gave as `key`."""
    if metric == "test_rmse" and "test_mse" in table:
        table = _with_root(table, "test_rmse", 1.0)
    elif metric == "test_nrmse" and "label_variance" in table and "test_mse" in table:
        table = _with_root(table, "test_nrmse", table["label_variance"])
    placing = {*identifying(table.columns), *REPEATS}
    names = (name for name in numeric(table) if name not in placing and table[name].notna().any())
    choice(key, metric, map(str, names))
    return table


def rounding_level(metric: str, cells: Sequence[dict[str, Any]]) -> float:
    """The score below which a model is exact. It is 0 where nothing says how large labels are."""
    power = 2 if column(metric).squared else 1 if metric in _IN_LABELS_UNITS else 0
    squares = [each for cell in cells if (each := cell.get("label_mean_square", 0)) > 0]
    # An error of exactly 0 shows a task that can be solved, so labels near 1 are a fair guess.
    size = max(squares, default=float(any(cell[metric] == 0 for cell in cells))) ** 0.5
    return (_RESOLUTION * size) ** power if power else 0.0
