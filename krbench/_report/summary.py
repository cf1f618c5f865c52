"""The summary that a command prints."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from krbench._analysis import needed
from krbench._analysis.compare import Comparison
from krbench._analysis.curves import data_sets
from krbench._analysis.labels import common
from krbench._analysis.models import models
from krbench._analysis.text import aligned
from krbench._figures.wording import heading
from krbench._report import findings
from krbench._report.cautions import status_cautions
from krbench._report.standings import winners
from krbench._results import store
from krbench._results.record import Record

_MOST_LINES, _MOST_DATA_SETS = 12, 4


def _lines(table: pd.DataFrame) -> list[str]:
    """Of a table whose index is each line's risk. The lowest stay, in their order."""
    best = np.sort(np.argsort(table.index, kind="stable")[:_MOST_LINES])
    lines = aligned(table.iloc[best])
    if len(table) > _MOST_LINES:
        rest = len(table) - _MOST_LINES
        lines.append(f"  ... and {rest} more with a higher error, which the report lists")
    return lines


def summary(records: Iterable[Record], target: float | None = None) -> str:
    """For each data set: peaks, final risks, choices and times; then who wins."""
    kept = store.distinct(records)
    seconds, table = findings.seconds_by_experiment(kept), store.table(kept)
    all_data = data_sets(table)
    all_models, blocks, tables = models(all_data, table), [], []
    compared = Comparison(all_models) if "test_mse" in table else None
    if len(all_data) <= _MOST_DATA_SETS or not (compared and compared.paired) or compared.refusals:
        for data in all_data:
            title = heading(data, common([curve.label for curve in data.curves]))
            tables.append(findings.model_table(data, seconds))
            blocks.append([f"{title}. Medians over trials.", *_lines(findings.curve_table(data))])
            blocks.append(_lines(tables[-1]))
        blocks.append(findings.footnotes(tables))
    if compared and compared.paired:
        title = "The best by its mean over trials. The verb compare says more."
        best = winners(compared)
        blocks.append([title, *aligned(best, left=len(best.columns) - 2)])
        said = compared.cautions if tables else []  # by the footnotes, and below
        blocks.append([note.text for note in compared.remarks() if note not in said])
    if target is not None:
        title, sizes, notes = needed.readable(all_models, target)
        blocks += [[f"{title}.", *aligned(sizes, left=2)], notes]
    blocks.append([caution.text for caution in status_cautions(all_models)])
    return "\n\n".join("\n".join(block) for block in blocks if block)
