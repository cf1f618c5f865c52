"""From a table's columns to the features that a kernel sees. All is learned from one pool."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.rows import Array, Indices
from krbench.data._blocks import Workspace, blocks, product
from krbench.data._scaling import Scaling, principal_axes
from krbench.data._tables.columns import matching
from krbench.data._tables.frames import as_frame
from krbench.data._tables.kinds import Kinds, has_gaps
from krbench.data._tables.numbers import Notation
from krbench.data._tables.reading import count, is_named, listed, place, take

_MOST_WORDS = 200  # in one column. scikit-learn's boosting takes 255
_RARE_SHARE, _RARE_ROWS = 0.002, (2, 10)  # a word is rare in under that share, within these bounds
# A date is often mere bookkeeping, so it weighs as an even split in two does, not as a number.
_DATE_SPREAD = 0.5
_BLOCK_ROWS = 1024  # a call to scikit-learn costs as much as encoding this many


class Encoder:
    """Fills and marks gaps, gives each common word a feature, and scales. It holds no rows.

    The features are the numbers and dates, then the marks of their gaps, then the words.

    plain: whether the pool holds nothing but numbers, with no gap.
    origins: for each feature, the position of its column. None for principal components.
    """

    def __init__(
        self,
        x: NDArray[Any],
        pool: Indices,
        kinds: Kinds | None = None,
        scale: str = "none",
        center: bool = False,
        full_scale: float = 1.0,
    ) -> None:
        """x is `kinds.numbers` of the table, or finite numbers where there are no kinds."""
        width = x.shape[1]
        self._kinds = kinds or Kinds(pd.RangeIndex(width))
        gaps = np.zeros(width)
        if kinds and has_gaps(x):
            gaps += sum(np.isnan(x[rows]).sum(axis=0) for rows in blocks(pool, width))
        self._common = {j: _common(x[pool, j]) for j in self._kinds.words}
        self._numeric = np.setdiff1d(np.flatnonzero(gaps < len(pool)), list(self._common))
        self._marked = self._numeric[gaps[self._numeric] > 0]
        self._worded = [j for j in self._common if len(np.unique(self._pooled(x[pool, j], j))) > 1]
        if not len(self._numeric) and not self._worded:
            cause = "is empty, constant or different in every training row"
            raise KrbenchError(f"No feature is left: each of {listed(self._kinds.labels)} {cause}.")

        self._steps = self._fit_steps(x, pool) if self._common or gaps.any() else []
        self.plain = not self._steps and not self._kinds.dates
        words = [j for j, states in self._states().items() for _ in states]
        origins = np.concatenate([self._numeric, self._marked, words]).astype(np.intp)
        self.origins: Indices | None = origins
        self.d, self._axes = len(origins), np.empty((0, 0))

        in_blocks = list(blocks(pool, self.d, _BLOCK_ROWS if self._steps else 1))
        self._scaling = Scaling(partial(self._expanded, x), in_blocks, scale, center, full_scale)
        numbers, indicators = np.split(self._scaling.divisor, [len(self._numeric)])
        if scale == "standard":  # by the deviation of the known values, which filling has shrunk
            numbers /= np.sqrt(1 - gaps[self._numeric] / len(pool))
            numbers[np.isin(self._numeric, list(self._kinds.dates))] /= _DATE_SPREAD
        indicators[:] = 1  # standardised, a rare one would outweigh every number
        names = self.feature_columns if is_named(self._kinds.labels) else None
        self.notes = [*self._described(), *self._scaling.notes(names)]

    @classmethod
    def fit(cls, given: Any, scale: str = "standard") -> Self:
        """From all the rows of an array or a frame."""
        frame = as_frame("x", given)
        kinds = Kinds.of(frame, Notation())
        settled = kinds.settled(frame, Notation(), "x", "leave the column out")
        kinds.learn_words(settled)
        kinds.fills = True
        return cls(kinds.numbers(settled), np.arange(len(frame)), kinds, scale, center=True)

    def __call__(self, given: Any) -> Array:
        """The features of new rows, in an array or a frame."""
        return self.encode(x := self._numbers(given), np.arange(len(x)))

    def encode(self, x: NDArray[Any], rows: Indices) -> Array:
        """The features of these rows of the x that it was made with."""
        result, width = np.empty((len(rows), self.d)), len(self._scaling.divisor)
        least = _BLOCK_ROWS if self._steps else 128
        for some, out in zip(blocks(rows, width, least), blocks(result, width, least), strict=True):
            block = self._scaling(self._expanded(x, some))
            out[:] = product(block, self._axes) if self._axes.size else block
        return result

    def frame(self, given: Any) -> pd.DataFrame:
        """New rows in the columns of the training rows, and otherwise as they are."""
        frame, labels = as_frame("x", given), self._kinds.labels
        paired = matching(labels, frame.columns, range(len(labels)), "x")
        frame = take(frame, paired).set_axis(labels, axis=1)
        return self._settled(frame) if self._kinds.from_file else frame

    def as_given(self, frame: pd.DataFrame) -> pd.DataFrame | Array:
        """A frame that holds only numbers, as an array."""
        return frame if self._kinds.words or self._kinds.dates else self._numbers(frame)

    def categorical(self, given: Any) -> pd.DataFrame:
        """For trees: numbers and dates as floats, words as numbered categories, gaps as NaN."""
        x = self._numbers(given)
        columns: dict[int, Any] = {j: x[:, j] for j in self._numeric}
        for j in self._worded:
            codes = np.nan_to_num(self._pooled(x[:, j], j), nan=-1).astype(int)
            columns[j] = pd.Categorical.from_codes(codes, pd.RangeIndex(len(self._common[j]) + 1))
        frame = pd.DataFrame(dict(sorted(columns.items())))
        return frame.set_axis(self._kinds.labels[sorted(columns)].map(str), axis=1)

    def keep_components(self, x: NDArray[Any], pool: Indices, kept: int, room: Workspace) -> None:
        self._scaling.offset = self._scaling.mean
        self._axes = principal_axes(partial(self.encode, x), pool, self.d, kept, room)
        self.d, self.origins = kept, None

    @property
    def feature_columns(self) -> list[str]:
        """The column behind each feature. Those without a name are x1, x2 and so on."""
        if self.origins is None:
            return [f"component {number + 1}" for number in range(self.d)]
        labels, named = self._kinds.labels.tolist(), is_named(self._kinds.labels)
        return [str(labels[j]).strip() if named else f"x{j + 1}" for j in self.origins]

    def _settled(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._kinds.settled(frame, Notation(), "x", "leave that row out")

    def _numbers(self, given: Any) -> Array:
        frame = self.frame(given)
        x = self._kinds.numbers(frame if self._kinds.from_file else self._settled(frame))
        if not self._kinds.fills and (gaps := np.argwhere(np.isnan(x))).size:
            raise KrbenchError(f"x: {place(frame, *gaps[0])} is missing or infinite. Correct it.")
        return x

    def _fit_steps(self, x: Array, pool: Indices) -> list[tuple[Any, Any]]:
        """Each of scikit-learn's transformers, and its columns."""
        from sklearn.impute import MissingIndicator, SimpleImputer
        from sklearn.preprocessing import OneHotEncoder

        rows = self._with_pooled_words(x[pool])
        steps = (
            (SimpleImputer(), self._numeric),
            (MissingIndicator(features="all"), self._marked),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), self._worded),
        )
        return [(step.fit(rows[:, columns]), columns) for step, columns in steps if len(columns)]

    def _expanded(self, x: NDArray[Any], rows: Indices) -> Array:
        """The features before they are scaled, in an array of their own."""
        block = self._with_pooled_words(x[rows].astype(np.float64, copy=False))
        parts = [step.transform(block[:, columns]) for step, columns in self._steps]
        return np.hstack(parts, dtype=np.float64) if parts else block

    def _with_pooled_words(self, block: Array) -> Array:
        for column in self._worded:
            block[:, column] = self._pooled(block[:, column], column)
        return block

    def _pooled(self, codes: Array, column: int) -> Array:
        """Each word's place among the common ones. All others come after them."""
        common = self._common[column]
        places = np.where(np.isin(codes, common), common.searchsorted(codes), len(common))
        return np.where(np.isnan(codes), np.nan, places)

    def _states(self) -> dict[int, Array]:
        """For each column of words, the values of `_pooled` that have a feature."""
        states = self._steps[-1][0].categories_ if self._worded else []
        return dict(zip(self._worded, states, strict=True))

    def _described(self) -> list[Note]:
        labels, states = self._kinds.labels, self._states()
        unused = np.setdiff1d(np.arange(len(labels)), np.append(self._numeric, self._worded))
        done: dict[str, Any] = {
            "Gaps are filled with the mean, and marked, in {}.": self._marked,
            "Each word gets a feature in {}.": self._worded,
            "Rare words share one in {}.": [j for j in states if len(self._common[j]) in states[j]],
            "Dates become days in {}.": list(self._kinds.dates),
            "Left out, since they are empty, constant or all different: {}.": unused,
        }
        steps = [text.format(listed(labels[list(js)])) for text, js in done.items() if len(js)]
        return [Note(f"{' '.join(steps)} That makes {count(self.d, 'feature')}.")] * bool(steps)


def _common(codes: Array) -> Indices:
    """The words that are frequent enough for a feature of their own."""
    counts = np.bincount(codes[codes >= 0].astype(np.intp))
    frequent = np.argsort(-counts, kind="stable")[:_MOST_WORDS]
    return np.sort(frequent[counts[frequent] >= np.clip(_RARE_SHARE * len(codes), *_RARE_ROWS)])
