"""What a reader should know before quoting a number."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from krbench._figures.labels import span
from krbench._results.record import Record

POOR_LINEARIZATION = 0.1
_STATUSES = {
    "rank_deficient": "Rank loss: eigenvalues at rounding level were dropped",
    "indefinite": "Indefinite: the matrix has negative eigenvalues",
}
_UNREMARKABLE = ("ok", "forecast")


@dataclass(frozen=True)
class Caution:
    text: str
    experiments: Sequence[str] = ()


def _from_rows(rows: pd.DataFrame) -> Iterable[str]:
    for status in sorted(set(rows.get("status", ())).difference(_UNREMARKABLE)):
        hit = rows[rows["status"] == status]
        where = f"n = {span(hit['n'])} and ridge = {span(hit['ridge'])}"
        yield f"{_STATUSES.get(status, f'Status {status}')} in rows with {where}."
    if "linearization_error" in rows:
        worst = rows["linearization_error"].max()
        if worst > POOR_LINEARIZATION:
            yield (
                f"Poor linearization: ‖K − K_lin‖₂/‖K‖₂ reaches {worst:.2g}, so these curves "
                "may say little about the true kernel."
            )


def cautions(records: Iterable[Record], table: pd.DataFrame) -> list[Caution]:
    """Each warning once, with the experiments that it is about."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for note in record.notes:
            if note.warning:
                about[note.text][record.experiment] = None
    for experiment, rows in table.groupby("experiment"):
        for text in _from_rows(rows):
            about[text][str(experiment)] = None
    return [Caution(text, list(experiments)) for text, experiments in about.items()]
