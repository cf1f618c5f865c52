"""Data sets. Each class holds settings only; nothing is read until a run opens it."""

from krbench.data._base import Data as _Data
from krbench.data._gram import Gram
from krbench.data._images import MNIST, Digits, FashionMNIST
from krbench.data._own import Arrays, File
from krbench.data._synthetic import Synthetic
from krbench.data._table import Table
from krbench.data._uci import UCI
from krbench.data._yearmsd import YearMSD

__all__ = [
    "MNIST",
    "UCI",
    "Arrays",
    "Digits",
    "FashionMNIST",
    "File",
    "Gram",
    "Synthetic",
    "Table",
    "YearMSD",
]

_REGISTRY: dict[str, type[_Data]] = {
    data.name: data
    for data in (Synthetic, YearMSD, Table, UCI, MNIST, FashionMNIST, Digits, File, Gram)
}
