"""A line for each stored experiment, from the trials' headers alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from krbench._figures.labels import grouped, shown, span
from krbench._report.text import aligned, frame
from krbench._results import store
from krbench._results.columns import COMPONENTS, GRID, NAMES, UNUSABLE
from krbench._results.record import Header

_MOST_VALUES, _MOST_CHARACTERS = 4, 60
_ALWAYS = (*COMPONENTS, *NAMES, "data.path", "data.target")


def _value(value: Any) -> str:
    text = f"[{','.join(map(shown, value))}]" if isinstance(value, list) else shown(value)
    return text if len(text) <= _MOST_CHARACTERS else f"...{text[-_MOST_CHARACTERS:]}"


def _axis(key: str, values: Sequence[float]) -> str:
    if len(values) > _MOST_VALUES:
        return f"{key}={span(values)} ({len(values)})"
    return f"{key}={','.join(map(shown, values))}"


def _state(trials: Sequence[Header]) -> str:
    asked = max(max(each.trials, each.trial + 1) for each in trials)
    statuses = sum((Counter(each.statuses) for each in trials), Counter[str]())
    state = ["complete" if len(trials) == asked else f"incomplete, {asked - len(trials)} missing"]
    state += ["forecast only"] * (trials[0].verb == "forecast" or "forecast" in statuses)
    return ", ".join(state + [f"{statuses[s]} rows {s}" for s in UNUSABLE if statuses[s]])


def listing(folder: Path) -> str:
    """A line names the settings that differ from another experiment's. The last has the rest."""
    experiments = grouped(store.headers(folder)[0], lambda header: header.experiment)
    if not experiments:
        raise store.nothing_stored(folder)
    all_settings = [
        {
            k: _value(v)
            for k, v in trials[-1].settings.items()
            if k not in GRID and v not in (None, [])
        }
        for trials in experiments
    ]
    first, *others = all_settings
    shared = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
    shared = {key: value for key, value in shared.items() if key not in _ALWAYS}
    lines = []
    for trials, settings in zip(experiments, all_settings, strict=True):
        grid = {key: values for key in GRID if (values := trials[-1].settings.get(key))}
        line = {"experiment": trials[0].experiment, "trials": str(len(trials))}
        line["state"] = _state(trials)
        line["grid"] = " ".join(
            _axis(k, v) for k, v in grid.items() if (k, v) != ("ridge_decay", [0])
        )
        line["settings"] = " ".join(f"{k}={v}" for k, v in settings.items() if k not in shared)
        lines.append(line)
    footer = f"\nIn all: {' '.join(map('='.join, shared.items()))}" if shared else ""
    return "\n".join([*aligned(frame(lines), left=5), footer]).rstrip()
