"""Stored trials that later ones replace: those of an older revision, or of a file since changed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import isclose
from typing import Any, TypeVar

import numpy as np

from krbench._results.columns import COMPONENTS, PREPROCESSING
from krbench._results.record import Header

Trial = TypeVar("Trial", bound=Header)

# What a trial of revision 2 meant by leaving a setting out.
_UNSAID: dict[str, Any] = {
    **{"data.split": "fixed", "data.flip": 0.0, "kernel.norm": 2, "estimator.raw": False},
    **dict.fromkeys(["data.components", "data.group", "data.covariance", "data.test_covariance"]),
}
# A default of revision 2, and the one that the same command has in its place.
_DEFAULTS: dict[str, tuple[Any, Any]] = {
    "data.split": ("fixed", "auto"),
    "data.missing": ("refuse", "impute"),
    "data.categorical": ("refuse", "onehot"),
    "estimator.lengthscales": ([0.125, 0.25, 0.5, 1, 2, 4, 8], "auto"),
    "estimator.shifts": ([1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10], "auto"),
}


def without_recomputed(trials: Sequence[Trial]) -> list[Trial]:
    """Less each trial whose every cell a later revision has computed again."""
    stored = {(each.experiment, each.trial) for each in trials}
    covering = defaultdict(list)
    for old, new in _successors(trials):
        if _covers(new.settings, old.settings):
            covering[old.experiment].append(new.experiment)
    return [
        each
        for each in trials
        if not any((new, each.trial) in stored for new in covering[each.experiment])
    ]


def replaced_by(trials: Sequence[Header]) -> dict[str, str]:
    """By experiment: the id that a later revision gave its model, or its file's newer digest."""
    ordered = sorted(trials, key=lambda each: each.finished)
    files = {each.experiment: file_of(each.settings) for each in _one_of_each(ordered)}
    newest = {files[each.experiment]: each.data_digest for each in ordered}
    changed = {
        each.experiment: newest[file]
        for each in ordered
        if (file := files[each.experiment]) and newest[file] != each.data_digest
    }
    return changed | {old.experiment: new.experiment for old, new in _successors(ordered)}


def file_of(settings: dict[str, Any]) -> str:
    """The user's file and how it was read, or "" for other data."""
    own = {key: value for key, value in settings.items() if key.startswith("data.")}
    return json.dumps(own, sort_keys=True) if settings.get("data.path") else ""


def _one_of_each(trials: Iterable[Header]) -> Iterable[Header]:
    return {each.experiment: each for each in trials}.values()


def _successors(trials: Iterable[Header]) -> Iterator[tuple[Header, Header]]:
    """Pairs of an older and a later revision's experiment, of one model on the same data."""
    alike = defaultdict(lambda: defaultdict(list))  # type: ignore[var-annotated]
    for each in _one_of_each(trials):
        measured = "n_test" in each.settings
        alike[measured, *map(each.settings.get, COMPONENTS)][each.revision].append(each)
    for revisions in alike.values():
        latest = revisions.pop(max(revisions))
        for old in (each for older in revisions.values() for each in older):
            yield from ((old, new) for new in latest if _same_model(old, new))


def _same_model(old: Header, new: Header) -> bool:
    """Revisions take digests and fingerprints in their own ways, so those need not agree."""
    same_rows = bool(old.data_digest) and old.data_digest == new.data_digest
    in_memory = old.settings["data"] in ("arrays", "gram") and not old.settings.get("data.path")
    if in_memory and not same_rows:
        return False

    def agrees(key: str, was: object) -> bool:
        now = new.settings.get(key, was)
        if key.endswith((".fingerprint", ".label")) or (was, now) == _DEFAULTS.get(key):
            return True
        if key in new.worked_out and isinstance(was, float):
            # Revision 2 kept the number alone, and took it from all folds. A typed one is short.
            return isclose(was, new.worked_out[key], rel_tol=0.2 * (was != round(was, 6)))
        return was == now or (same_rows and key.startswith("data.") and key not in PREPROCESSING)

    return all(agrees(key, was) for key, was in (_UNSAID | old.settings).items() if "." in key)


def _covers(new: dict[str, Any], old: dict[str, Any]) -> bool:
    if any(old[key] != new.get(key) for key in old.keys() & {"seed", "decomposition", "spectrum"}):
        return False
    # Sizes that follow from the pool move a little where a revision splits the rows another way.
    moved = len(old["n"]) == len(new["n"]) and np.allclose(old["n"], new["n"], rtol=0.1)
    lists = ["ridge", "ridge_decay", "extras"] + ["n"] * (not moved)
    return all({*old.get(key, ())} <= {*new.get(key, ())} for key in lists)
