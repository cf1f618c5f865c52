"""What a folder already holds of a job: whole trials, and cells from runs on other grids."""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note, say
from krbench._results import store
from krbench._results.columns import GRID
from krbench._results.merging import renamed
from krbench._results.record import Record
from krbench._results.replacing import file_of
from krbench._run.checking import has_changed, own_extras
from krbench._run.job import Job
from krbench._run.points import Point
from krbench._run.trial import Reused
from krbench._solvers.problem import Cell


class Stored:
    def __init__(self, job: Job, out: Path | None, *, checked: bool = True) -> None:
        """Unless `checked`, nothing is fitted to learn whether the model has changed."""
        self.job, self.out = job, out
        self.whole: dict[int, Record] = {}
        self.reused: dict[int, Reused] = defaultdict(Reused)
        if out is None:
            return
        trials, start = job.experiment.trials, time.time()
        found = [*filter(self._names_hold, store.read_trials(out, job.id, trials))]
        self.whole = {
            record.trial: record
            for record in found
            if record.statuses.keys().isdisjoint(self._tried_again)
        }
        if self.missing and job.reuses_cells:
            others = store.on_other_grids(out, job.id, job.settings, job.source.digest)
            found += filter(self._names_hold, others)
        if checked and self._in_doubt and has_changed(job, found):
            self._set_aside(out, start)
            return
        for record in found:
            if record.trial < trials:
                self._take_cells(record)

    def _names_hold(self, record: Record) -> bool:
        """The id does not count the names of a table's columns, but `relevance` quotes them."""
        same = record.about.get("features") == self.job.source.about.get("features")
        return same or "relevance" not in record.rows.column_names

    @property
    def _in_doubt(self) -> bool:
        """A kernel's or a target's fingerprint holds its values, so those need no refit."""
        job = self.job
        users = not job.estimator._typeable or own_extras(job)
        # A baseline's holds its library's version. That will do, until old and new cells meet.
        grows = "estimator.fingerprint" in job.settings and self.missing
        return job.reuses_cells and bool(users or grows)

    def _set_aside(self, out: Path, start: float) -> None:
        job, self.whole = self.job, {}
        others = store.on_other_grids(out, job.id, job.settings, job.source.digest)
        for experiment in {job.id, *(record.experiment for record in others)}:
            store.set_aside(out, experiment, start)
        text = (
            f"{job.id}: a stored cell came out differently when it was fitted again, so the model "
            "has changed. Its trials are computed afresh, and their old files are renamed "
            "outdated-*. Run it again too on any other data, seed or extras that you have stored."
        )
        say(Note(text, warning=True))

    @property
    def missing(self) -> list[int]:
        return [trial for trial in range(self.job.experiment.trials) if trial not in self.whole]

    @property
    def _tried_again(self) -> list[str]:
        """Iterations would only stop at the same place again."""
        return ["failed", "unconverged"] if self.job.solver == "direct" else ["failed"]

    def to_fit(self, trial: int) -> set[Cell]:
        return set(self.job.sets[0]) - self.reused[trial].cells.keys()

    def resumed(self) -> dict[int, Record]:
        """The whole trials, with the data named as it now is. The store learns what is current."""
        job, records = self.job, {}
        for trial, record in self.whole.items():
            record = renamed(record, job.settings)
            notes = tuple(dict.fromkeys([*job.notes, *record.notes]))
            records[trial] = replace(record, notes=notes, about=dict(job.source.about))
        last = max(self.whole.values(), key=lambda record: record.finished, default=None)
        if self.out and last and (last.settings != job.settings or _changed_back(self.out, last)):
            with suppress(KrbenchError):  # a folder that is read-only can still be resumed
                store.write(self.out, replace(records[last.trial], finished=time.time()))
        return records

    def _take_cells(self, record: Record) -> None:
        if record.trial in self.whole:
            return
        reused, wanted, taken = self.reused[record.trial], self.to_fit(record.trial), set()
        settings = {*GRID, *record.settings}
        for row in record.rows.to_pylist():
            point = Point(*(row[axis] for axis in GRID))
            if point.cell in wanted and row["status"] not in self._tried_again:
                if point.lam is not None:  # or else the estimator chose it
                    del row["lam"]
                reused.cells[point.cell] = {key: row[key] for key in row if key not in settings}
                taken.add(point.cell)
        for note in record.notes:
            for n, shift in record.noted_cells.get(note.text, ()):
                if (cell := Cell(int(n), shift)) in taken:
                    reused.notes[note].append(cell)


def _changed_back(out: Path, last: Record) -> bool:
    """Whether a user's file has had other content since this trial, and now has the trial's."""
    others = store.on_other_versions(out, last) if file_of(last.settings) else ()
    return any(other.finished > last.finished for other in others)
