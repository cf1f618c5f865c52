"""`krbench.report`: one HTML page, with nothing to fetch, that compares stored experiments."""

import base64
import os
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from krbench._analysis.compare import Comparison
from krbench._analysis.curves import data_sets
from krbench._analysis.labels import counted, grouped, shown
from krbench._analysis.models import models
from krbench._analysis.text import NO_VALUE, Bold
from krbench._base.checks import number
from krbench._base.errors import bad_value
from krbench._base.files import as_path, write_whole
from krbench._base.notes import Note
from krbench._figures import style
from krbench._figures.lines import Sheet
from krbench._figures.traces import View
from krbench._report import paths
from krbench._report.cautions import Caution, cautions
from krbench._report.command import command
from krbench._report.sections import Section, by_data_set, overview
from krbench._results import encoding, store
from krbench._results.record import Record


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
        [(NO_VALUE if pd.isna(cell) else shown(cell), isinstance(cell, Bold)) for cell in row]
        for row in frame.itertuples(index=False)
    ]
    names = [str(name) for name in frame.columns]
    prose = [any(len(row[i][0]) > 24 for row in rows) or i == 0 for i in range(len(names))]
    return {"names": names, "rows": rows, "prose": prose, "caption": frame.attrs.get("caption")}


def _laid_out(section: Section) -> dict[str, Any]:
    return {
        "title": section.title,
        "file": re.sub(r"[^a-z0-9]+", "-", section.title.lower()).strip("-")[:60] or "figure",
        "paragraphs": [text for text in paths.without_folders(section.text).split("\n\n") if text],
        "tables": [_table(frame) for frame in section.tables],
        "figures": [_embedded(figure) for figure in section.figures],
        "remarks": section.remarks,
        "unfolded": section.unfolded or len(section.tables),
    }


def _experiment(records: Sequence[Record]) -> dict[str, Any]:
    last, needed = records[-1], records[-1].trial + 1
    facts = [counted([len(records)], "trial") + (f" of {needed}" if len(records) < needed else "")]
    if last.data_digest:
        facts.append(f"data digest {last.data_digest}")
    if last.data_rows:
        facts.append(counted([last.data_rows], "row"))
    versions = (", ".join(map(" ".join, record.versions.items())) for record in records)
    settings = ", ".join(f"{k}={v}" for k, v in last.settings.items() if v is not None)
    return {
        "id": last.experiment,
        "command": command(last, needed),
        "settings": paths.without_folders(settings),
        "facts": "; ".join([", ".join(facts), *dict.fromkeys(versions)]),
    }


def page(
    records: Iterable[Record],
    *,
    title: str = "krbench report",
    extent: str = "",
    leading: Iterable[Section] = (),
    warnings: Iterable[Note] = (),
    compare: bool = True,
    target: float | None = None,
) -> str:
    """The page as text: `leading`, the comparison, the warnings, each data set, the commands.

    `warnings` come before those found in the records. `compare=False` leaves out the comparison
    and the data sets.
    """
    kept = [paths.portable(record) for record in store.distinct(records)]
    table, data_sections = store.table(kept), []
    all_data = data_sets(table) if kept else []
    all_models = models(all_data, table)
    if compare and kept:
        compared = Comparison(all_models)
        sheet = Sheet(all_data, table, View())
        leading = [*leading, *overview(sheet, compared, target)]
        data_sections = [_laid_out(s) for s in by_data_set(sheet, compared, kept)]
    experiments = grouped(kept, lambda record: record.experiment)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files("krbench._report").joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        title=title,
        extent=extent
        or f"{counted([len(experiments)], 'experiment')}, {counted([len(kept)], 'trial')}.",
        leading=[_laid_out(section) for section in leading],
        cautions=[Caution(note.text) for note in warnings] + cautions(kept, all_models),
        data_sets=data_sections,
        experiments=[_experiment(trials) for trials in experiments],
    )


def write_page(path: Path, text: str) -> None:
    # A file name that is not UTF-8 may reach the page through a warning.
    write_whole(path, text.encode(errors="backslashreplace"))


def report(
    folder: str | os.PathLike[str] = "runs",
    path: str | os.PathLike[str] | None = None,
    *,
    target: float | None = None,
) -> Path:
    """Compare everything stored below `folder` on one HTML page, and return the page's path.

    The page goes to `path`, or to `report.html` in the folder. It works offline. With `target`,
    it says how many training rows each model needs to reach that test MSE.
    """
    root = as_path("folder", folder)
    file = root / "report.html" if path is None else as_path("path", path)
    if file.suffix.lower() not in (".html", ".htm"):
        raise bad_value("path", path, "give the name of a file that ends in .html.")
    target = None if target is None else number("target", target)
    records, left_out = store.scan(folder, encoding.decode)
    below = {f"{root}{os.sep}": ""} if root.is_absolute() else {}
    warnings = [Note(paths.without_folders(note.text, below)) for note in left_out]
    write_page(file, page(records, warnings=warnings, target=target))
    return file
