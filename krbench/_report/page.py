"""`krbench.report`: one HTML page, with nothing to fetch, that compares stored experiments."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from krbench._base.errors import bad_value
from krbench._base.files import as_path, write_whole
from krbench._base.notes import Note
from krbench._figures import spectra, style
from krbench._figures.curves import QUARTILES, data_sets
from krbench._figures.labels import common, counted, grouped, shown
from krbench._figures.layout import draw
from krbench._figures.lines import rows as line_rows
from krbench._figures.wording import heading
from krbench._report import findings
from krbench._report.cautions import Caution, cautions
from krbench._report.command import command
from krbench._results import store
from krbench._results.columns import FORECASTS
from krbench._results.record import Record


@dataclass(frozen=True)
class Section:
    """A part of the page. All of its text is escaped; a blank line starts a paragraph."""

    title: str
    text: str = ""
    tables: Sequence[pd.DataFrame] = ()
    figures: Iterable[Figure] = ()  # a generator keeps only one in memory


def _embedded(figure: Figure) -> dict[str, Any]:
    svg = style.image(figure, "svg")
    layout = figure.get_layout_engine()
    figure.set_layout_engine("none")  # laying out is half the work, and is done now
    pdf = style.image(figure, "pdf")
    figure.set_layout_engine(layout)
    titles = [part.get_suptitle() for part in (figure, *figure.subfigs)]
    return {
        "svg": base64.b64encode(svg).decode(),
        "pdf": base64.b64encode(pdf).decode(),
        "inches": figure.get_figwidth(),
        "description": " ".join(" ".join(titles).split()),
    }


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    rows = [
        [findings.NO_VALUE if pd.isna(cell) else shown(cell) for cell in row]
        for row in frame.itertuples(index=False)
    ]
    prose = [
        any(len(row[place]) > 24 for row in rows) or place == 0 for place in range(frame.shape[1])
    ]
    return {"names": [str(name) for name in frame.columns], "rows": rows, "prose": prose}


def _laid_out(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "file": re.sub(r"[^a-z0-9]+", "-", section.title.lower()).strip("-")[:60] or "figure",
        "paragraphs": [text for text in section.text.split("\n\n") if text.strip()],
        "tables": [_table(frame) for frame in section.tables],
        "figures": [_embedded(figure) for figure in section.figures],
    }


def _comparisons(records: Sequence[Record], table: pd.DataFrame) -> Iterator[Section]:
    seconds = findings.seconds_by_experiment(records)
    for data in data_sets(table):
        rows = line_rows([data], "n", [*FORECASTS, "test_error"], QUARTILES)
        yield Section(
            heading(data, common([curve.label for curve in data.curves])),
            tables=[findings.curve_table(data), findings.model_table(data, seconds)],
            figures=(draw([row]) for row in rows),
        )
    eigenvalues = store.table(records, "spectra")
    if not eigenvalues.empty:
        yield Section("Spectra", figures=[draw([spectra.row(eigenvalues, QUARTILES)])])


def _experiment(records: Sequence[Record]) -> dict[str, Any]:
    first, needed = records[0], records[-1].trial + 1
    facts = [counted([len(records)], "trial") + (f" of {needed}" if len(records) < needed else "")]
    if first.data_digest:
        facts.append(f"data digest {first.data_digest}")
    if first.data_rows:
        facts.append(counted([first.data_rows], "row"))
    versions = (", ".join(map(" ".join, record.versions.items())) for record in records)
    return {
        "id": first.experiment,
        "command": command(first, needed),
        "settings": ", ".join(f"{k}={v}" for k, v in first.settings.items() if v is not None),
        "facts": "; ".join([", ".join(facts), *dict.fromkeys(versions)]),
    }


def page(
    records: Iterable[Record],
    *,
    title: str = "krbench report",
    leading: Iterable[Section] = (),
    warnings: Iterable[Note] = (),
    compare: bool = True,
) -> str:
    """The page as text: `leading`, the warnings, a comparison a data set, and the commands.

    `warnings` come before those found in the records. `compare=False` leaves out the comparisons.
    """
    kept = store.distinct(records)
    table = store.table(kept)
    experiments = grouped(kept, lambda record: record.experiment)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("krbench._report").joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        title=title,
        extent=f"{counted([len(experiments)], 'experiment')}, {counted([len(kept)], 'trial')}.",
        leading=[_laid_out(section) for section in leading],
        cautions=[Caution(note.text) for note in warnings] + cautions(kept, table),
        comparisons=[_laid_out(s) for s in _comparisons(kept, table)] if compare and kept else [],
        experiments=[_experiment(trials) for trials in experiments],
    )


def write_page(path: Path, text: str) -> None:
    # A file name that is not UTF-8 may reach the page through a warning.
    write_whole(path, text.encode(errors="backslashreplace"))


def report(
    folder: str | os.PathLike[str] = "runs", path: str | os.PathLike[str] | None = None
) -> Path:
    """Compare everything stored below `folder` on one HTML page, and return the page's path.

    The page goes to `path`, or to `report.html` in the folder. It works offline.
    """
    target = as_path("folder", folder) / "report.html" if path is None else as_path("path", path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise bad_value("path", path, "give the name of a file that ends in .html.")
    records, left_out = store.scan(folder)
    if not records:
        raise store.nothing_stored(folder)
    write_page(target, page(records, warnings=left_out))
    return target
