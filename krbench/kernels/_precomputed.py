"""A kernel that is looked up in the data's own matrix."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import gpytorch
import torch
from torch import Tensor

from krbench._base.rows import Array, Inputs
from krbench.kernels._base import Kernel


class _LookupModule(gpytorch.kernels.Kernel):
    def __init__(self, gram: Array) -> None:
        super().__init__()
        self.gram = gram  # it stays in main memory: only blocks go to the device

    def forward(self, x1: Tensor, x2: Tensor, **_: Any) -> Tensor:
        rows, columns = (x[:, 0].long().cpu().numpy() for x in (x1, x2))
        return torch.from_numpy(self.gram[rows[:, None], columns]).to(x1.device)


@dataclass(frozen=True, eq=False)
class Precomputed(Kernel):
    """Each input is the number of a row of the source's `gram`."""

    _semidefinite = False
    gram: Any = field(default=None, repr=False)

    def _resolve(self, source: Inputs) -> Self:
        return replace(self, gram=source.gram)

    def _module(self, d: int) -> gpytorch.kernels.Kernel:
        return _LookupModule(self.gram)

    def _settings(self) -> dict[str, Any]:
        return {}

    @property
    def _described(self) -> str:
        return f"{self.name}, which comes without features,"
