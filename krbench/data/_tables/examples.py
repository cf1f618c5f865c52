"""From the columns that a run uses to its examples. Every row that is left out is reported."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import Note
from krbench._base.spelling import typed
from krbench.data import _classes
from krbench.data._examples import Examples, Part
from krbench.data._keys import Label
from krbench.data._tables import categories
from krbench.data._tables.kinds import RARE, Cells, Kinds
from krbench.data._tables.misleading import Guard
from krbench.data._tables.numbers import Notation
from krbench.data._tables.reading import count, is_named, listed, place
from krbench.data._tables.rules import Rules

_NAMES_DESCRIBED = 200
_MORE_UNKNOWN = 0.1  # of the test rows, over the training rows' share


@dataclass(frozen=True)
class Chosen:
    """The columns of a training or a test set that a run uses. They share an index."""

    features: pd.DataFrame
    target: pd.DataFrame
    origin: str  # for messages, such as data.path=mine.csv
    target_origin: str
    group: pd.DataFrame | None = None
    notation: Notation = field(default_factory=Notation)

    def rows(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        group = None if self.group is None else self.group[kept]
        return replace(self, features=self.features[kept], target=self.target[kept], group=group)


def examples(
    given: Sequence[Chosen],
    rules: Rules,
    notes: list[Note],
    guard: Guard | None = None,
    from_file: bool = False,
) -> Examples:
    """`given` holds the training set, then any test set. The first note says what was read."""
    first = given[0]
    if not first.features.shape[1]:
        raise KrbenchError(
            f"{first.origin}: no column is left as a feature. Check data.target and data.drop."
        )
    remedy = "Give every row a target" + ", or set data.missing=drop" * bool(guard)
    sets, labelled = _with_targets(given, rules, notes, remedy)
    kinds = Kinds.of(sets[0].features, first.notation)
    kinds.fills, kinds.from_file = rules.missing == "impute", from_file
    if rules.categorical == "refuse" and (worded := list(kinds.labels[list(kinds.words)])):
        remedy = f"there are words in {listed(worded, 30)}. Set data.categorical=onehot, or "
        raise bad_value("data.categorical", "refuse", f"{remedy}{typed('data.drop', worded)}.")
    sets = [_complete(_settled(chosen, kinds), rules.missing, notes) for chosen in sets]
    sets, classes = _of_classes(sets, rules, notes) if labelled else (sets, ())
    kinds.learn_words(sets[0].features)

    named = [chosen.group.iloc[:, 0] for chosen in sets if chosen.group is not None]
    groups, parts = [*categories.group_codes(named, notes), None, None], []
    for chosen, original, codes in zip(sets, given, groups, strict=False):
        own = chosen.features if from_file else original.features
        own = own if len(own) == len(chosen.features) else own.loc[chosen.features.index]
        cells = chosen.target.iloc[:, 0].to_numpy()
        y = _classes.encoded(cells, classes) if labelled else _floats(chosen.target)
        parts.append(Part(kinds.numbers(chosen.features), y, codes, own))
    train, test = parts[0], parts[1] if len(parts) > 1 else None
    if guard:
        y = _class_numbers(sets[0].target.iloc[:, 0]) if labelled else train.y
        notes += guard.check(train.x, y, labelled, kinds, first.origin)
    notes += _unknown_words(train, test, kinds) if test else []

    target = f"column{'s' * (first.target.shape[1] > 1)} {listed(first.target)}"
    target += f", as {_classes.describe(classes)}" if labelled else ""
    rows = count(len(train.x)) + (f" to train and {len(test.x):,} to test" if test else "")
    read = Note(f"Read {rows}, with {_described(kinds.labels, 8)}; the target is {target}.")
    about = {"features": _described(kinds.labels, _NAMES_DESCRIBED), "target": target}
    words = b"".join(_spelling(c.features.iloc[:, j]) for c in sets for j in kinds.words)
    words += b"".join(b"date %d" % j for j in kinds.dates)
    return Examples(train, test, (read, *notes), labelled, about=about, kinds=kinds, spelling=words)


def _described(labels: pd.Index, most: int) -> str:
    """Such as `2 features (area, rooms)`."""
    return count(len(labels), "feature") + f" ({listed(labels, most)})" * is_named(labels)


def _of_classes(
    sets: list[Chosen], rules: Rules, notes: list[Note]
) -> tuple[list[Chosen], Sequence[Label]]:
    """The rows whose class is kept, and those classes."""
    labels = [chosen.target.iloc[:, 0] for chosen in sets]
    classes = categories.choose_classes(labels, rules.classes, sets[0].target_origin)
    members = [each.isin(classes).to_numpy() for each in labels]
    if others := sum((~each).sum() for each in members):
        notes.append(Note(f"Left out {count(others)} of other classes."))
    return list(map(Chosen.rows, sets, members)), classes


def _with_targets(
    sets: Sequence[Chosen], rules: Rules, notes: list[Note], remedy: str
) -> tuple[list[Chosen], bool]:
    """The rows that have a target, which is settled, and whether it holds class labels."""
    first = sets[0]
    kinds, single = Kinds.of(first.target, first.notation), first.target.shape[1] == 1
    text = "".join(map(str, first.target.iloc[:, 0].dropna().unique())) if kinds.words else ""
    # Text with digits is more likely a quantity than a class.
    labelled = rules.classes != "auto" or bool(single and text and not re.search(r"\d", text))
    if labelled and not single:
        raise bad_value("data.classes", rules.classes, "class labels need a target of one column.")
    kinds.words, kinds.dates = kinds.words if labelled else {}, {}
    result = []
    for chosen in sets:
        advice = "set data.classes=all if these are class labels"
        target = kinds.settled(chosen.target, chosen.notation, chosen.target_origin, advice)
        lacking = _gaps(target).any(axis=1)
        if rules.missing == "refuse" or lacking.all():
            _refuse(target, chosen.target_origin, f"{remedy}.")
        if absent := int(lacking.sum()):
            text = f"left out {count(absent)} of {len(target):,} without a target."
            notes.append(Note(f"{chosen.target_origin}: {text}", warning=True))
        result.append(replace(chosen, target=target).rows(~lacking))
    return result, labelled


def _settled(chosen: Chosen, kinds: Kinds) -> Chosen:
    features, group = kinds.settled(chosen.features, chosen.notation, chosen.origin), chosen.group
    if group is not None:
        categories.refuse_long_numbers(group.iloc[:, 0])
        names = Cells(group.iloc[:, 0], chosen.notation).as_words()
        group = pd.DataFrame({group.columns[0]: names}, group.index)
    return replace(chosen, features=features, group=group)


def _complete(chosen: Chosen, missing: str, notes: list[Note]) -> Chosen:
    """As `data.missing` asks. A row's group cannot be filled in."""
    frames = [] if missing == "impute" else [chosen.features]
    if chosen.group is not None and missing == "drop":
        frames.append(chosen.group)
    elif chosen.group is not None:
        remedy = "That row has no group (data.group). data.missing=drop leaves such rows out."
        _refuse(chosen.group, chosen.origin, remedy)
    if not frames:
        return chosen
    frame = pd.concat(frames, axis=1)
    incomplete = _gaps(frame).any(axis=1)
    if missing == "refuse":
        _refuse(
            frame, chosen.origin, "Fill them with data.missing=impute, or set data.missing=drop."
        )
    if incomplete.all():
        _refuse(frame, chosen.origin, "With data.missing=drop no row is left. Set it to impute.")
    if lost := int(incomplete.sum()):
        text = f"left out {count(lost)} of {len(incomplete):,} for missing or infinite values."
        notes.append(Note(f"{chosen.origin}: {text}", warning=True))
    return chosen.rows(~incomplete)


def _gaps(settled: pd.DataFrame) -> Any:
    return (settled.isna() | settled.isin([np.inf, -np.inf])).to_numpy(bool)


def _refuse(frame: pd.DataFrame, origin: str, remedy: str) -> None:
    if not (gaps := _gaps(frame)).any():
        return
    counts = gaps.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    tally = listed((f"{frame.columns[j]} ({counts[j]:,})" for j in worst), most=40)
    first = place(frame, *divmod(int(gaps.argmax()), gaps.shape[1]))
    raise KrbenchError(f"{origin}: {first} is missing or infinite. Gaps in all: {tally}. {remedy}")


def _floats(target: pd.DataFrame) -> NDArray[np.float64]:
    return np.ascontiguousarray(target.to_numpy(np.float64))


def _class_numbers(labels: pd.Series) -> NDArray[np.float64]:
    """Words are numbered in two ways: as they first appear, and as a feature's words are."""
    if labels.dtype.kind in "biuf":
        return _floats(labels.to_frame())
    return np.column_stack([labels.factorize(sort)[0] for sort in (False, True)]).astype(float)


def _spelling(words: pd.Series) -> bytes:
    used = words.cat.remove_unused_categories().cat
    codes = used.codes.to_numpy("<i8").tobytes()
    return xxhash.xxh3_128_digest(
        "\0".join(used.categories.tolist()).encode(errors="replace") + codes
    )


def _unknown_words(train: Part, test: Part, kinds: Kinds) -> list[Note]:
    more = {j: np.mean(test.x[:, j] == RARE) - np.mean(train.x[:, j] == RARE) for j in kinds.words}
    names = listed(kinds.labels[[j for j in more if more[j] > _MORE_UNKNOWN]])
    text = f"In {names}, many test rows have words that the training rows lack. Check the spelling."
    return [Note(text, warning=True)] * bool(names)
