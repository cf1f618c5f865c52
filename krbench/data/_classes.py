"""Class labels as regression targets: one-hot, or one ±1 output for two classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench.data._base import Indices
from krbench.data._keys import Label
from krbench.data._limits import check_memory
from krbench.data._pool import Part


def labelled_part(
    x: NDArray[Any], labels: NDArray[Any], classes: Sequence[Label], groups: Indices | None = None
) -> Part:
    """The rows whose label is among `classes`, with that label encoded."""
    size = 9 * len(labels) * len(classes)
    check_memory(f"Encoding {len(classes):,} classes", size, "List fewer in data.classes.")
    members = np.stack([labels == label for label in classes], axis=1)
    kept = members.any(axis=1)
    if not kept.all():
        x, members = x[kept], members[kept]
        groups = None if groups is None else groups[kept]
    y = members.astype(np.float64)
    return Part(x, y[:, 1:] - y[:, :1] if len(classes) == 2 else y, groups)


def describe(classes: Sequence[Label]) -> str:
    if len(classes) == 2:
        return f"classes {classes[0]} (−1) and {classes[1]} (+1)"
    return f"{len(classes):,} one-hot classes ({shown(classes)})"


def shown(classes: Sequence[Label]) -> str:
    return ", ".join(map(str, classes[:20])) + ", ..." * (len(classes) > 20)
