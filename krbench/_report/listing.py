"""A line for each stored experiment, from the trials' headers alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from krbench._analysis.labels import common, grouped, shown
from krbench._analysis.text import aligned, frame
from krbench._results import encoding, store
from krbench._results.columns import COMPONENTS, GRID, NAMES, UNUSABLE
from krbench._results.record import Header

_MOST_VALUES, _MOST_CHARACTERS = 4, 60
_ALWAYS = (*COMPONENTS, *NAMES, "data.path", "data.target", "n", "ridge")


def _value(value: Any) -> str:
    if not isinstance(value, list):
        text = shown(value)
        return text if len(text) <= _MOST_CHARACTERS else f"...{text[-_MOST_CHARACTERS:]}"
    if len(value) > _MOST_VALUES and all(isinstance(each, int | float) for each in value):
        return f"{shown(value[0])}..{shown(value[-1])}({len(value)})"
    return ",".join(map(_value, value))


def _state(trials: Sequence[Header]) -> str:
    asked = max(max(each.trials, each.trial + 1) for each in trials)
    statuses = sum((Counter(each.statuses) for each in trials), Counter[str]())
    state = ["complete" if len(trials) == asked else f"incomplete, {asked - len(trials)} missing"]
    state += ["forecast only"] * (trials[0].verb == "forecast" or "forecast" in statuses)
    return ", ".join(state + [f"{statuses[s]} rows {s}" for s in UNUSABLE if statuses[s]])


def _words(settings: dict[str, str]) -> str:
    return " ".join(map("=".join, settings.items()))


def listing(folder: Path) -> str:
    """Each line has the settings that not all experiments share. A last line has the rest."""
    headers, _ = store.scan(folder, encoding.decode_header)
    experiments = grouped(headers, lambda header: header.experiment)
    all_settings = [
        {
            key: _value(value)
            for key, value in trials[-1].settings.items()
            if value not in (None, [])
        }
        for trials in experiments
    ]
    shared = {key: text for key, text in common(all_settings).items() if key not in _ALWAYS}
    lines = [
        {
            "experiment": trials[0].experiment,
            "trials": str(len(trials)),
            "state": _state(trials),
            "grid": _words({key: own[key] for key in GRID if key in own and key not in shared}),
            "settings": _words({k: text for k, text in own.items() if k not in (*shared, *GRID)}),
        }
        for trials, own in zip(experiments, all_settings, strict=True)
    ]
    table = frame(sorted(lines, key=lambda line: line["settings"]))
    return "\n".join([*aligned(table, left=5), "", f"In all: {_words(shared)}"])
