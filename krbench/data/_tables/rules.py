"""The settings that say which of a table's columns and rows are used."""

from collections.abc import Sequence
from dataclasses import dataclass

from krbench.data._keys import Column, Label


@dataclass(frozen=True, eq=False, kw_only=True)
class Rules:
    """As in `File`."""

    drop: Column | Sequence[Column] = ()
    keep: Column | Sequence[Column] = ()
    missing: str = "impute"
    classes: str | Sequence[Label] = "auto"
    categorical: str = "onehot"
    group: object = None

    @property
    def _has_group_vector(self) -> bool:
        return hasattr(self.group, "__len__") and not isinstance(self.group, str)
