"""The settings that all real data takes, and the one place that turns its rows into a source."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from krbench._base import checks
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench.data import _copies, _splits
from krbench.data._base import Data, Indices, Source
from krbench.data._blocks import Workspace, blocks
from krbench.data._examples import Examples, Part
from krbench.data._folds import Fold, Rotation
from krbench.data._limits import MAX_COLUMNS
from krbench.data._splits import Split

_DIVISORS = {"standard": "its standard deviation", "range": "its range"}


@dataclass(frozen=True, eq=False, kw_only=True)
class RealData(Data):
    """The settings that all real data takes. A subclass only has to read its rows.

    scale: `none`, or divide each feature by its deviation (`standard`) or its `range`.
    center: subtract the mean of x and of y.
    shuffle: order each trial's rows at random.
    noise: the deviation of normal noise that is added to the labels.
    split: where the data has no test set, a `fixed` random fifth tests, or five folds `rotate`
        over the trials, or the `last` fifth tests.
    copies: with `group`, copies of a row never both train and test. `ignore` lets them.
    components: keep this many principal components of the scaled features.
    flip: the share of training labels that get another class.
    """

    scale: str = "none"
    center: bool = True
    shuffle: bool = True
    noise: float = 0.0
    split: str | int = "fixed"
    copies: str = "group"
    components: int | None = None
    flip: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("scale", checks.choice, ["none", *_DIVISORS])
        self._check("center", checks.flag)
        self._check("shuffle", checks.flag)
        self._check("noise", checks.number, least=0)
        self._check("split", self._checked_split)
        self._check("copies", checks.choice, ["group", "ignore"])
        if self.components is not None:
            self._check("components", checks.integer, most=MAX_COLUMNS)
        self._check("flip", checks.number, least=0, most=1)

    @property
    def _split_used(self) -> str | int:
        return "fixed" if self.split == "auto" else self.split

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"data.split": self._split_used}

    def _checked_split(self, key: str, value: object) -> str | int:
        return checks.choice(key, value, ["fixed", "rotate", "last"])

    @abstractmethod
    def _read(self, data_dir: Path) -> Examples: ...

    def _open(self, data_dir: Path) -> Source:
        examples = self._read(data_dir)
        digest = _digest(examples)
        sets = [examples.train, *filter(None, [examples.test])]
        xs = [part.x for part in sets]
        if examples.gram is not None:
            xs = [_copies.twins(examples.gram)[xs[0][:, 0].astype(np.intp), None]]
        features = [_copies.hashes(x) for x in xs]
        rows = [_copies.with_target(own, part.y) for own, part in zip(features, sets, strict=True)]
        if self.copies == "group" and examples.train.groups is None:  # named groups come first
            train, *test = (
                replace(part, groups=_copies.copy_groups(x, part.y, hashes))
                for part, x, hashes in zip(sets, xs, rows, strict=True)
            )
            examples = replace(examples, train=train, test=next(iter(test), None), copies=True)

        splits, notes = self._split(examples)
        folds = [self._fold(examples, split) for split in splits]
        about = self._about(examples, splits, notes, folds[0])
        notes += [*_copies_noted(examples), *folds[0].encoder.notes]
        notes += _copies.repeated_features(features[0], features[-1], splits)
        for fold, split in zip(folds, splits, strict=True):
            fold.digest, fold.notes, fold.about = digest, (*examples.notes, *notes), about
            overlap = _copies.shared(rows[0], rows[-1], split) / len(split.test)
            fold.columns = {**fold.columns, "test_overlap": overlap}
        if len(folds) > 1:
            return Rotation(folds)
        groups, tests = self._moving(examples, examples.test or examples.train), splits[0].test
        folds[0].members = tests if groups is None else groups[tests]
        folds[0].in_order = self.split == "last"
        return folds[0]

    def _moving(self, examples: Examples, part: Part) -> Indices | None:
        """The groups that go into a split as a whole. Copies move no row that is in time order."""
        return None if examples.copies and self.split == "last" else part.groups

    def _split(self, examples: Examples) -> tuple[list[Split], list[Note]]:
        train, test = examples.train, examples.test
        if examples.folds is not None:
            return _splits.published(examples.folds, self.split)
        if test is None:
            return _splits.held_out(len(train.x), self._moving(examples, train), self._split_used)
        if self._split_used != "fixed":
            raise bad_value("data.split", self.split, "this data has a test set of its own.")
        whole = [Split(np.arange(len(train.x)), np.arange(len(test.x)))]
        if train.groups is None or examples.copies:
            return whole, []
        return whole, _splits.shared_groups(train.groups, test.groups)

    def _fold(self, examples: Examples, split: Split) -> Fold:
        from krbench.data._encoder import Encoder

        if self.flip and not examples.labelled:
            remedy = "it needs class labels, and this target is a quantity. Use data.noise."
            raise bad_value("data.flip", self.flip, remedy)
        x, center, room = examples.train.x, self.center and examples.gram is None, Workspace()
        encoder = Encoder(x, split.train, examples.kinds, self.scale, center, examples.full_scale)
        if self.components:
            for most, unit in ((encoder.d, "features"), (len(split.train), "training rows")):
                if self.components > most:
                    remedy = f"the data has only {most:,} {unit}. Ask for no more than that."
                    raise bad_value("data.components", self.components, remedy)
            encoder.keep_components(x, split.train, self.components, room)
        fold = Fold(examples, split, encoder, room)
        fold.shuffled, fold.centred = self.shuffle, self.center
        fold.noise, fold.flip = self.noise, self.flip
        return fold

    def _scaling(self) -> str:
        """How the rows are transformed, as a sentence."""
        steps = ["centred"] * self.center
        steps += [f"divided by {_DIVISORS[self.scale]}"] if self.scale in _DIVISORS else []
        features = " and ".join(steps) or "neither centred nor scaled"
        target = "centred" if self.center else "not centred"
        return f"Each feature is {features} (data.scale={self.scale}), and the target is {target}."

    def _about(
        self, examples: Examples, splits: list[Split], notes: list[Note], first: Fold
    ) -> dict[str, str]:
        train, outputs = examples.train, examples.train.y.shape[1]
        pools = _splits.span([len(split.train) for split in splits])
        tests = _splits.span([len(split.test) for split in splits])
        about = {
            "source": self.name,
            "rows": f"{pools} to train and {tests} to test",
            "features": f"{train.x.shape[1]:,}",
            "target": f"{outputs:,} output{'s' * (outputs > 1)}",
            "scaling": self._scaling(),
            "test rows": "The data's own test set." if examples.test else notes[0].text,
            **examples.about,
        }
        if train.groups is not None:
            about["rows"] += f", kept together {'where copied' if examples.copies else 'by group'}"
            about["test rows"] += "".join(f" {note.text}" for note in notes if examples.test)
        if not first.encoder.plain and not self.components:
            about["features"] += f", which encoding makes {first.d:,}"
        if self.components:
            about["features"] += f", reduced to {self.components:,} principal components"
        if self.noise:
            about["target"] += f"; noise of deviation {self.noise:g} is added"
        if self.flip:
            about["target"] += f"; {100 * self.flip:g}% of the training labels are flipped"
        return about


def _copies_noted(examples: Examples) -> list[Note]:
    if not examples.copies or (groups := examples.train.groups) is None:
        return []
    repeats = len(groups) - 1 - groups.max()
    text = (
        f"{repeats:,} of {len(groups):,} rows are copies of an earlier row. The copies of a row "
        "form a group, which data.copies=ignore turns off."
    )
    return [Note(text)]


def _digest(examples: Examples) -> str:
    state = xxhash.xxh3_128(repr((examples.labelled, examples.full_scale)).encode())
    state.update(examples.spelling)
    arrays: list[NDArray[Any] | None] = [examples.folds, examples.gram]
    for part in filter(None, (examples.train, examples.test)):
        arrays += [part.x, part.y, None if part.groups is None else part.groups[:, None]]
    for values in arrays:
        if values is not None:
            state.update(repr((values.shape, values.dtype.str)).encode())
            for block in blocks(values, values.shape[1]):
                state.update(np.ascontiguousarray(block).data)
    return state.hexdigest()
