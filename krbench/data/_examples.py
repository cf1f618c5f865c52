"""What a loader of real data hands over."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from krbench._base.notes import Note
from krbench._base.rows import Array, Indices
from krbench.data._splits import Mask

if TYPE_CHECKING:
    import pandas as pd

    from krbench.data._tables.kinds import Kinds


@dataclass(frozen=True)
class Part:
    """Rows as they were read. x is uint8 for images, and for a table is `Kinds.numbers`."""

    x: NDArray[Any]  # (rows, columns)
    y: Array  # (rows, outputs)
    groups: Indices | None = None  # numbered as they first appear, in training and then test rows
    frame: "pd.DataFrame | None" = None  # a table's features, as the user has them


@dataclass(frozen=True)
class Examples:
    train: Part
    test: Part | None = None
    notes: tuple[Note, ...] = ()
    labelled: bool = False  # y encodes classes
    full_scale: float = 1.0  # the raw value that stands for 1, such as 255 for pixels
    units: str = ""
    about: Mapping[str, str] = field(default_factory=dict)  # adds to `Source.about`, or replaces
    copies: bool = False  # the groups are copies of a row, and not the user's own
    folds: Mask | None = None  # (rows, folds): the test rows of each published fold
    gram: Array | None = None  # a precomputed kernel matrix. x then numbers its rows
    kinds: "Kinds | None" = None  # of a table's columns
    spelling: bytes = b""  # a table's words and which columns are dates, since x has only numbers
