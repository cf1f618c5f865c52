"""What a reader should know before quoting a number."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from krbench._figures.labels import span
from krbench._results.record import Record

_STATUSES = {
    "rank_deficient": "Rank loss at {where}: eigenvalues at rounding level were dropped.",
    "indefinite": "An indefinite matrix at {where}: it has negative eigenvalues.",
}
_UNREMARKABLE = ("ok", "forecast")


@dataclass(frozen=True)
class Caution:
    text: str
    experiments: Sequence[str] = ()


def status_warnings(rows: pd.DataFrame) -> Iterable[str]:
    for status in sorted(set(rows["status"]).difference(_UNREMARKABLE)):
        hit = rows[rows["status"] == status]
        spans = {axis: hit[axis].dropna() for axis in ("n", "ridge")}
        where = ", ".join(f"{axis} = {span(at)}" for axis, at in spans.items() if len(at))
        text = _STATUSES.get(status, "Trouble at {where}.").format(where=where)
        yield f"{text} See the rows with status={status}."


def cautions(records: Iterable[Record], table: pd.DataFrame) -> list[Caution]:
    """Each warning once, with the experiments that it is about."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for note in record.notes:
            if note.warning:
                about[note.text][record.experiment] = None
    for experiment, rows in table.groupby("experiment"):
        for text in status_warnings(rows):
            about[text][str(experiment)] = None
    return [Caution(text, list(experiments)) for text, experiments in about.items()]
