"""Trials from any folders, as one set: each once, and each experiment under one name."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from krbench._results.frames import to_arrow, to_pandas
from krbench._results.record import Record
from krbench._results.replacing import Trial, without_recomputed


def as_cell(value: object) -> Any:
    """A value as a table holds it. A list is JSON text."""
    listed = isinstance(value, list | dict)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False) if listed else value


def renamed(trial: Trial, settings: dict[str, Any]) -> Trial:
    """Under settings that change no number, such as another path to the same data."""
    old = trial.settings
    if settings == old:
        return trial
    changed = [key for key in old | settings if "." in key and old.get(key) != settings.get(key)]
    gone = [PurePath(old[key]).name for key in changed if key.endswith("path") and old.get(key)]
    notes = tuple(note for note in trial.notes if not any(name in note.text for name in gone))
    fields: dict[str, Any] = {"settings": settings, "notes": notes}
    if isinstance(trial, Record):
        cells = {key: as_cell(settings[key]) for key in changed if key in settings}
        for name in ("rows", "spectra"):
            fields[name] = _with(getattr(trial, name), changed, cells)
    return replace(trial, **fields)


def _with(table: pa.Table | None, dropped: list[str], cells: Mapping) -> pa.Table | None:
    if table is None:
        return None
    return to_arrow(
        to_pandas(to_arrow(table)).drop(columns=dropped, errors="ignore").assign(**cells)
    )


def distinct(trials: Iterable[Trial]) -> list[Trial]:
    """Each trial once, as it was last computed, in the order of the table.

    Every trial of an experiment names its data as the last one stored does.
    """
    ordered = sorted(trials, key=lambda each: (each.revision, each.finished, each.experiment))
    last = {each.identity: each.settings for each in ordered}
    kept = {(each.identity, each.trial): each for each in ordered}
    named = [renamed(each, last[each.identity]) for each in without_recomputed([*kept.values()])]
    return sorted(named, key=lambda each: (each.experiment, each.trial))
