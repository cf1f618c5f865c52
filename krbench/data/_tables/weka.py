"""ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterable

import arff
import numpy as np
import pandas as pd

from krbench.data._limits import Unreadable, check_bytes, check_shape
from krbench.data._tables.reading import Reading
from krbench.data._tables.tidy import tidy

_ATTRIBUTE = re.compile(r"""(@attribute)\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_OBJECT_BYTES = 40  # of a cell, while it is a Python float in a list
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def is_arff(lines: Iterable[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return first.lower().startswith("@relation")


def read_arff(lines: Iterable[str], expected_rows: int) -> Reading:
    try:
        content = arff.load(map(_plain, lines), return_type=arff.DENSE_GEN)
        names = [name for name, _ in content["attributes"]]
        check_shape(expected_rows, len(names))
        check_bytes(_OBJECT_BYTES * expected_rows * len(names))
    except arff.ArffException as error:
        raise Unreadable(f"its ARFF header is malformed on line {error.line}.") from None
    rows: list[list[object]] = []
    try:
        rows.extend(content["data"])
    except arff.ArffException:
        cause = f"row {len(rows) + 1:,} after @data does not fit the attributes that it declares."
        raise Unreadable(cause, "Correct that row.") from None

    cells = np.array(rows, dtype=object).reshape(len(rows), len(names))
    for column, (_, kind) in enumerate(content["attributes"]):
        if isinstance(kind, list):  # as in any other format, the value 1 of {0,1} is a number
            numbers = {value: float(value) for value in kind if _NUMBER.fullmatch(value or "")}
            cells[:, column] = [numbers.get(cell, cell) for cell in cells[:, column]]
    return tidy(Reading(pd.DataFrame(cells, columns=names).infer_objects(), ("read as ARFF",)))


def _plain(line: str) -> str:
    """The library rounds integers down, knows no dates or ranges, and wants spaces for tabs."""
    line = line.strip()
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not (match := _ATTRIBUTE.fullmatch(line)):
        return line
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[3])
    return f"{match[1]} {match[2]} {re.sub(r'(?i)^date.*', 'string', kind)}"
