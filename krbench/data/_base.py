"""The contract between data sets and the rest of the package."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from krbench._base.component import Component
from krbench._base.errors import bad_value
from krbench._base.notes import Note
from krbench._base.rows import Array, Indices, Moments

if TYPE_CHECKING:
    import pandas as pd

    from krbench.data._encoder import Encoder

_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Rows:
    """Finite float64 rows as the kernel sees them. Callers do not write to them."""

    x: Array  # (rows, d)
    y: Array  # (rows, outputs): f plus noise
    f: Array  # (rows, outputs): the true function, or real data's own labels
    groups: Indices | None = None  # of grouped training rows: numbered as they first appear
    read_frame: "Callable[[], pd.DataFrame] | None" = None

    @cached_property
    def frame(self) -> "pd.DataFrame":
        """The inputs as the user has them. Columns without names are labelled by position."""
        import pandas as pd

        return self.read_frame() if self.read_frame else pd.DataFrame(self.x)


@dataclass(frozen=True)
class Population:
    """Inputs with mean zero and Σ = diag(variances), and the target f = ⟨weights, x⟩."""

    variances: Array  # (d,)
    weights: Array | None  # (d,), or None where the target is not linear


class Source(ABC):
    """An opened data set. It hands out rows, and a smaller n is a prefix of a larger one.

    Where the test fold rotates, whatever is asked without a trial is the first fold's, `pool` is
    the smallest and `test_pool` the largest. `for_trial` gives each trial its own.
    """

    d: int
    outputs: int
    pool: int | None  # training rows; None where rows are drawn as needed
    test_pool: int | None  # test rows; None where rows are drawn as needed
    noise: float  # the deviation of y − f
    knows_f: bool  # true for synthetic data
    digest: str  # of the content, not of the path or the format; "" for synthetic data
    notes: tuple[Note, ...] = ()  # what was read, and warnings about it
    units: str = ""  # of the squared error, such as "years²"
    labelled: bool = False  # y holds classes: one-hot, or ±1 in one column
    centred: bool = False  # a linear smoother takes the mean of its own n labels off y
    population: Population | None = None  # where it is known exactly
    sphere: bool = False  # all rows are uniform on the sphere of radius √d
    energies: Array | None = None  # there, the target's mean square by degree, if it is known
    about: Mapping[str, str]  # for the report, which is passed on: it holds no folder's name
    columns: Mapping[str, float] = {}  # `pool_rows`, `test_overlap`, and `test_fold` if numbered
    gram: Array | None = None  # a precomputed kernel matrix, whose rows x then only numbers
    encoder: "Encoder"  # takes new inputs, in the data's own form, to those of `Rows.x`
    held_bytes: int = 0  # of the rows that were read
    shuffled: bool = True
    grouped: bool = False
    copied: bool = False  # the groups are copies of a row, and not the user's own
    flip: float = 0.0  # the share of training labels, in y and in f, that have another class

    @property
    def has_features(self) -> bool:
        return self.gram is None

    @property
    def feature_columns(self) -> Sequence[str]:
        return self.encoder.feature_columns

    @abstractmethod
    def train(self, seed: int, trial: int, n: int, resample: int = 0) -> Rows:
        """The first n rows of the trial's training set number `resample`."""

    @abstractmethod
    def test(self, seed: int, trial: int, n: int) -> Rows:
        """The trial's first n test rows, or all of them if it has fewer."""

    @abstractmethod
    def reference(self, n: int) -> Array:
        """At most n training inputs, the same for every seed and trial."""

    @abstractmethod
    def moments(self) -> Moments:
        """Of the training pool, or of the population. Computed on first use."""

    @abstractmethod
    def feature_rank(self, n: int) -> int:
        """The rank of the inputs if it is found to be below d, or else d. n is the largest size."""

    @abstractmethod
    def work_bytes(self, n: int) -> float:
        """The peak of the data's own work so far, and of handing out n rows."""

    def first(self, seed: int, trial: int, n: int, resample: int) -> Array:
        return self.train(seed, trial, min(n, self.pool or n), resample).x

    def test_parts(self, seed: int, trial: int, n: int) -> tuple[Indices, int] | None:
        """Which fixed part of the one test set each row of `test` is in, and how many there are."""
        return None

    def for_trial(self, trial: int) -> "Source":
        """The trial's own fold, encoded from its own pool. Its d may differ from another's."""
        return self

    def set_start(self, resample: int) -> int:
        """Where a training set starts in the trial's ordering: 0, P/2, P/4, 3P/4, ..."""
        assert self.pool is not None
        bits = resample.bit_length()
        return self.pool * int(f"{resample:b}"[::-1], 2) >> bits

    def disjoint_sets(self, n: int, most: int) -> int:
        """How many of the first `most` training sets hold n rows without overlapping."""
        if self.pool is None:
            return most
        edges = [0, self.pool]
        for resample in range(1, most):
            edges.append(self.set_start(resample))
            if min(end - self._latest(start) for start, end in pairwise(sorted(edges))) < n:
                return resample
        return most

    def _latest(self, start: int) -> int:
        """The furthest that any trial moves a training set's start."""
        return start


@dataclass(frozen=True, eq=False, kw_only=True)
class Data(Component, ABC):
    """The settings of a data set. Nothing is read until a run opens it.

    label: a name for tables and figures. It changes no number and no id.
    """

    _prefix: ClassVar[str] = "data."
    _kernel: ClassVar[str | None] = None  # the name of a kernel that replaces the experiment's

    label: str | None = None

    def __post_init__(self) -> None:
        self._check("label", _label)

    @abstractmethod
    def _open(self, data_dir: Path) -> Source:
        """Read, check, split and scale."""


def _label(key: str, value: object) -> str | None:
    if value is None:
        return None
    # The command line hands over a name such as 2024 as a number.
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if not 0 < len(text) <= _LONGEST_LABEL or len(text.splitlines()) > 1:
        raise bad_value(key, value, f"give one line of at most {_LONGEST_LABEL} characters.")
    return text
