"""The studies in order, and the report that they end in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from krbench._base.files import remove_stale
from krbench._figures import style
from krbench._report.page import Section, page, write_page
from krbench._reproduce import bias, decays, equivalence, interpolants, peaks, stand_ins, synthetic
from krbench._reproduce.measures import PEAK
from krbench._reproduce.study import Study, Tables
from krbench._results import store
from krbench._results.export import write_csv
from krbench._results.record import Record

STUDIES = {
    study.recipe: study
    for study in (
        synthetic.DEMO,
        synthetic.TEXT,
        synthetic.KERNEL,
        decays.DECAYS,
        peaks.PEAKS,
        bias.BIAS,
        stand_ins.LINEARIZATION_GAP,
        stand_ins.FEATURE_GAP,
        equivalence.EQUIVALENCE,
        interpolants.YEARMSD,
        interpolants.MNIST,
        stand_ins.DOUBLE_DESCENT,
    )
}
_TITLE = "Reproducing Liu, Liao and Suykens (2021)"
_SOURCES = (
    'F. Liu, Z. Liao and J. Suykens, "Kernel regression in high dimensions: refined analysis '
    'beyond double descent", AISTATS 2021. The protocols, claims and published points come from '
    "the authors' talk of March 2021 and their MATLAB demo, not from the paper's full text."
)
_READING = (
    "The rules and their tolerances are krbench's own. Each verdict is computed from this run, on "
    f"medians over trials unless its rule says otherwise. {PEAK} The theory gives upper bounds. A "
    "rule on a shape or a rate asks whether a bound is tight at these sizes, so failing it does "
    "not refute the theorem."
)


@dataclass(frozen=True)
class Finding:
    """A study with the trials of its recipe, or with the reason that it was left out."""

    study: Study
    records: Sequence[Record] = ()
    left_out: str = ""

    @cached_property
    def tables(self) -> Tables | None:
        if self.left_out:
            return None
        return Tables(store.table(self.records), store.table(self.records, "spectra"))

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self.study.verdicts(self.tables)


def _section(finding: Finding, folder: Path) -> Section:
    study, image = finding.study, folder / f"{finding.study.recipe}.png"
    title = f"{study.title} ({study.recipe})"
    if finding.tables is None:
        return Section(title, f"Left out. {finding.left_out}")
    figure = study.figure(finding.tables)
    style.save(figure, image)
    # Such as that a data set is an extract: it belongs beside the figure that it qualifies.
    notes = (note.text for record in finding.records for note in record.notes if note.warning)
    text = "\n\n".join([study.text, *dict.fromkeys(notes)])
    tables = [study.table(finding.tables)] if study.table else []
    tables.append(finding.verdicts[["claim", "measured", "verdict"]])
    return Section(title, text, tables, [figure])


def write_report(findings: Sequence[Finding], folder: Path, command: str) -> None:
    """Write report.html, verdicts.csv and an image for each recipe."""
    verdicts = pd.concat([finding.verdicts for finding in findings], ignore_index=True)
    write_csv(verdicts, folder / "verdicts.csv")
    drawn = {finding.study.recipe for finding in findings if not finding.left_out}
    for recipe in sorted(STUDIES.keys() - drawn):
        remove_stale(folder / f"{recipe}.png")
    paragraphs = [_SOURCES, _READING, f"Made by: {command}"]
    if missing := [finding.study.recipe for finding in findings if finding.left_out]:
        paragraphs.append(f"Left out, for the reasons in their sections: {', '.join(missing)}.")
    named = verdicts["claim"] + " (" + verdicts["recipe"] + "; " + verdicts["from"] + ")"
    shown = verdicts.assign(claim=named)[["claim", "rule", "measured", "verdict"]]
    sections = [Section("Verdicts", "\n\n".join(paragraphs), [shown])]
    sections += [_section(finding, folder) for finding in findings]
    records = [record for finding in findings for record in finding.records]
    text = page(records, title=_TITLE, leading=sections, compare=False)
    write_page(folder / "report.html", text)


def summary(findings: Sequence[Finding]) -> str:
    """The verdicts, for a terminal."""
    lines = []
    for finding in findings:
        lines += ["", finding.study.recipe]
        for row in finding.verdicts.to_dict("records"):
            lines += [f"  {row['claim']}", f"    verdict:  {row['verdict']}"]
            lines += [f"    measured: {row['measured']}"] if row["measured"] else []
    return "\n".join(lines)
