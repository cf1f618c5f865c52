"""The summary that a command prints."""

from collections.abc import Iterable

import pandas as pd

from krbench._figures.curves import data_sets
from krbench._figures.labels import common
from krbench._figures.wording import heading
from krbench._report import findings
from krbench._report.cautions import status_warnings
from krbench._results import store
from krbench._results.record import Record

_MOST_LINES = 12


def _lines(table: pd.DataFrame) -> list[str]:
    cells = [list(table.columns), *table.head(_MOST_LINES).to_numpy().tolist()]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = [
        "  ".join(["", name.ljust(first), *map(str.rjust, row, others)]) for name, *row in cells
    ]
    if len(table) > _MOST_LINES:
        lines.append(f"  ... and {len(table) - _MOST_LINES} more, which the report lists")
    return lines


def summary(records: Iterable[Record]) -> str:
    """For each data set: peaks, final risks, best ridges and times. Then any rank loss."""
    kept = store.distinct(records)
    if not kept:
        return "No trial finished."
    seconds, blocks = findings.seconds_by_experiment(kept), []
    table = store.table(kept)
    for data in data_sets(table):
        title = heading(data, common([curve.label for curve in data.curves]))
        curves, models = findings.curve_table(data), findings.model_table(data, seconds)
        blocks += [[f"{title}. Medians over trials.", *_lines(curves)], _lines(models)]
    blocks.append(list(status_warnings(table)))
    return "\n\n".join("\n".join(block) for block in blocks if block)
