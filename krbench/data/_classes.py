"""Class labels as regression targets: one-hot, or one ±1 output for two classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from krbench._base.rows import Array
from krbench.data._keys import Label
from krbench.data._limits import check_memory


def encoded(labels: NDArray[Any], classes: Sequence[Label]) -> Array:
    size = 9 * len(labels) * len(classes)
    check_memory(f"Encoding {len(classes):,} classes", size, "List fewer in data.classes.")
    y = np.stack([labels == label for label in classes], axis=1).astype(np.float64)
    return y[:, 1:] - y[:, :1] if len(classes) == 2 else y


def describe(classes: Sequence[Label]) -> str:
    if len(classes) == 2:
        return f"classes {classes[0]} (−1) and {classes[1]} (+1)"
    return f"{len(classes):,} one-hot classes ({shown(classes)})"


def shown(classes: Sequence[Label]) -> str:
    return ", ".join(map(str, classes[:20])) + ", ..." * (len(classes) > 20)
