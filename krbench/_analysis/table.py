"""A table as its user may have left it, and what its columns mean to a figure."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench._results.columns import (
    COMPONENTS,
    DERIVED,
    GRID,
    NEVER_NULL,
    OMITTED,
    OPTIONAL,
    PREPROCESSING,
)

RATIO = "n/d"
_REMEDY = "Give rows of a table from `run`, `load` or its CSV file, with all their columns."


def _plain_column(column: pd.Series) -> pd.Series:
    """Categories and nullable types as ordinary numbers, flags or text."""
    if column.dtype.name in ("float64", "int64", "bool", "str"):
        return column
    return column.astype(object).mask(column.isna(), np.nan).infer_objects()


def tidy(table: object, needed: Iterable[str] = NEVER_NULL["risk"]) -> pd.DataFrame:
    """A checked copy with the rows in their order, a plain index and plain types."""
    if not isinstance(table, pd.DataFrame):
        raise bad_value("table", type(table).__name__, f"it is no DataFrame. {_REMEDY}")
    if table.empty:
        raise KrbenchError("table: it has no rows. Check the filter that made it.")
    index = table.index.to_frame(index=False)[[name for name in table.index.names if name]]
    columns = [*table.reset_index(drop=True).items(), *index.items()]
    # Of several columns with one name, the first counts.
    result = pd.DataFrame({name: _plain_column(column) for name, column in reversed(columns)})
    result = result[list(dict.fromkeys(name for name, _ in columns))].copy()
    if lacking := [name for name in needed if name not in result or result[name].isna().any()]:
        raise KrbenchError(f"table: it lacks values of {', '.join(lacking)}. {_REMEDY}")
    for name in {*GRID, "d"} & set(result):
        try:
            result[name] = pd.to_numeric(result[name])
        except (TypeError, ValueError):
            raise KrbenchError(f"table: its {name} is no longer a number. {_REMEDY}") from None
    for key in OMITTED.keys() & set(result):
        applies = result.groupby(key.partition(".")[0])[key].transform("count") > 0
        result[key] = result[key].mask(applies & result[key].isna(), OMITTED[key])
    result.attrs = table.attrs
    return result


def numeric(table: pd.DataFrame) -> list[Any]:
    return [name for name, column in table.items() if column.dtype.kind in "biuf"]


def plain(value: Any) -> Any:
    """A cell as a key. Floats lose the last digits, which differ between machines and readers."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if value is None or value == "" or value != value:
        return None
    return float(f"{value:.12g}") if isinstance(value, Real) else str(value)


def in_order(values: Iterable[Any]) -> list[tuple[int, Any]]:
    """A sort key for cells of any type."""
    return [(0, 0) if v is None else (2 if isinstance(v, str) else 1, v) for v in values]


def settings_of(component: str, columns: Iterable[Any]) -> list[str]:
    own = sorted(name for name in map(str, columns) if name.startswith(f"{component}."))
    return sorted(own, key=lambda key: key in DERIVED)


def identifying(columns: Iterable[Any]) -> list[str]:
    """The columns that fix a cell, each after those that it may follow from."""
    present = list(columns)
    data, kernel, estimator = ([name, *settings_of(name, present)] for name in COMPONENTS)
    keys = [*data, "data_digest", "d", *kernel, *estimator, *OPTIONAL, *GRID]
    return [key for key in keys if key in present]


def derived_in(table: pd.DataFrame) -> set[str]:
    """The settings whose values may have been worked out, for all that the table says."""
    told = "automatic" in table and table["automatic"].notna().all()
    return set(DERIVED) - ({"kernel.lengthscale", "estimator.gamma"} if told else set())


def names_data_set(key: str, data: object) -> bool:
    """Whether rows that differ in `key` are of different data sets, and share no axes."""
    if key in ("data", "data.label", "data_digest"):
        return True
    about_data = key == "d" or key.startswith("data.")
    return about_data and data != "synthetic" and key not in PREPROCESSING
