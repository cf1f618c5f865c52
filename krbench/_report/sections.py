"""The parts of the report that are made from the results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from krbench._analysis import needed
from krbench._analysis.compare import Comparison
from krbench._analysis.curves import QUARTILES
from krbench._analysis.labels import common, metric_name
from krbench._analysis.ranks import Ranks
from krbench._figures import ranks, spectra
from krbench._figures.layout import draw
from krbench._figures.lines import Sheet
from krbench._figures.wording import heading
from krbench._report import about, findings, standings
from krbench._results import store
from krbench._results.columns import FORECASTS
from krbench._results.record import Record

_METRICS = (*FORECASTS, "test_error", "seconds")
_MOST_UNFOLDED = 4


@dataclass(frozen=True)
class Section:
    """A part of the page. All of its text is escaped; a blank line starts a paragraph."""

    title: str
    text: str = ""
    tables: Sequence[pd.DataFrame] = ()  # each under its attrs["caption"], if it has one
    figures: Iterable[Figure] = ()  # a generator keeps only one in memory
    remarks: Sequence[str] = ()  # in small print, below the tables
    unfolded: int | None = None  # how many tables show before a click


def _captioned(table: pd.DataFrame, caption: str) -> pd.DataFrame:
    table.attrs["caption"] = caption
    return table


def _comparisons(sheet: Sheet, compared: Comparison) -> Iterator[Section]:
    text = f"Mean {metric_name(compared.metric)} at the largest n that all models share."
    # Over a few data sets, their own curves say more than mean ranks do.
    few = 1 < len(sheet.all_data) <= _MOST_UNFOLDED and sheet.rows([compared.metric])
    remarks = compared.remarks()
    if not few and len((ranked := Ranks(compared.all_models)).shown):
        yield Section(
            "Across data sets",
            f"{standings.rank_title(ranked)} {standings.key(ranked)}",
            [standings.rank_matrix(ranked)],
            [ranks.draw(ranked)],
            [note.text for note in ranked.notes if note not in remarks],
        )
    yield Section(
        "Comparison",
        f"{text} {standings.key(compared)}" if compared.paired else "",
        list(standings.matrices(compared)),
        [draw(few)] if few else [],
        [note.text for note in remarks],
    )


def overview(sheet: Sheet, compared: Comparison, target: float | None) -> Iterator[Section]:
    if compared.paired or compared.refusals:
        yield from _comparisons(sheet, compared)
    if target is not None:
        title, table, notes = needed.readable(compared.all_models, target)
        yield Section(title, tables=[table], remarks=notes)


def by_data_set(sheet: Sheet, compared: Comparison, records: Sequence[Record]) -> Iterator[Section]:
    seconds, earlier = findings.seconds_by_experiment(records), dict[str, Record]()
    contests = list(standings.contests(compared))
    last_trials = {record.experiment: record for record in records}
    for data in sheet.all_data:
        own = [last_trials[id] for id in sorted(set().union(*(c.experiments for c in data.curves)))]
        names = {model.data for model in compared.all_models if model.data_set is data}
        first = [
            _captioned(t, title) for name, title, t in contests if name in names and len(t) > 1
        ]
        curves = _captioned(findings.curve_table(data), "Medians over seeds and trials")
        models = _captioned(findings.model_table(data, seconds), "Choices and total time")
        yield Section(
            heading(data, common([curve.label for curve in data.curves])),
            about.difference(own[0], earlier),
            [each for each in (*first, curves, models, about.description(own)) if not each.empty],
            (draw(rows) for rows in [sheet.rows(_METRICS, data)] if rows),
            findings.footnotes([models]),
            unfolded=max(len(first), 1) if len(sheet.all_data) > _MOST_UNFOLDED else None,
        )
        earlier[data.title] = own[0]
    if not (eigenvalues := store.table(records, "spectra")).empty:
        yield Section("Spectra", figures=[draw([spectra.row(eigenvalues, QUARTILES)])])
