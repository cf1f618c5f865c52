"""What a folder already holds of a job: whole trials, and cells from runs on other grids."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._results import store
from krbench._results.columns import GRID
from krbench._results.merging import renamed
from krbench._results.record import Record
from krbench._run.job import Job
from krbench._run.points import Point
from krbench._solvers.problem import Cell


@dataclass
class Reused:
    """The cells of one trial that need no fit."""

    cells: dict[Cell, dict[str, Any]] = field(default_factory=dict)
    notes: dict[Note, list[Cell]] = field(default_factory=lambda: defaultdict(list))


class Stored:
    def __init__(self, job: Job, out: Path | None) -> None:
        self.job, self.out = job, out
        self.whole: dict[int, Record] = {}
        self.reused: dict[int, Reused] = defaultdict(Reused)
        if out is None:
            return
        for record in store.read_trials(out, job.id, job.experiment.trials):
            if record.rows["status"].isin(self._tried_again).any():
                self._take_cells(record)
            else:
                self.whole[record.trial] = record
        if self.missing and job.reuses_cells:
            for record in store.on_other_grids(out, job.id, job.settings, job.source.digest):
                if record.trial in range(job.experiment.trials):
                    self._take_cells(record)

    @property
    def missing(self) -> list[int]:
        return [trial for trial in range(self.job.experiment.trials) if trial not in self.whole]

    @property
    def _tried_again(self) -> list[str]:
        """Iterations would only stop at the same place again."""
        return ["failed", "unconverged"] if self.job.solver == "direct" else ["failed"]

    def to_fit(self, trial: int) -> set[Cell]:
        return set(self.job.folds[0]) - self.reused[trial].cells.keys()

    def resumed(self) -> dict[int, Record]:
        """The whole trials, with the data named as it now is. The store learns of a new name."""
        job, records = self.job, {}
        for trial, record in self.whole.items():
            record = renamed(record, job.settings)
            notes = tuple(dict.fromkeys([*job.notes, *record.notes]))
            records[trial] = replace(record, notes=notes, about=dict(job.source.about))
        last = max(self.whole.values(), key=lambda record: record.finished, default=None)
        if self.out and last and last.settings != job.settings:
            with suppress(KrbenchError):  # a folder that is read-only can still be resumed
                store.write(self.out, replace(records[last.trial], finished=time.time()))
        return records

    def _take_cells(self, record: Record) -> None:
        if record.trial in self.whole:
            return
        reused, wanted, taken = self.reused[record.trial], self.to_fit(record.trial), set()
        settings = {*GRID, *record.settings}
        rows = record.rows[~record.rows["status"].isin(self._tried_again)]
        for values in rows.astype(object).where(rows.notna(), None).to_numpy():
            row = dict(zip(rows.columns, values, strict=True))
            point = Point(*(row[axis] for axis in GRID))
            if point.cell in wanted:
                if point.lam is not None:  # or else the estimator chose it
                    del row["lam"]
                reused.cells[point.cell] = {key: row[key] for key in row if key not in settings}
                taken.add(point.cell)
        for note in record.notes:
            for n, shift in record.noted_cells.get(note.text, ()):
                if (cell := Cell(int(n), shift)) in taken:
                    reused.notes[note].append(cell)
