"""How much a fit leans on each column, by its slopes at training rows."""

from collections import Counter
from collections.abc import Iterable

import torch
from torch import Tensor

_MOST_NAMES = 30


def gradients(slopes: Tensor, at: Tensor, z: Tensor, weights: Tensor) -> Tensor:
    """Of Σ_i weights_i k(·, z_i), from k's derivatives in r²: (rows of `at`, features, outputs)."""
    pulls = (slopes * own for own in weights.T)
    return 2 * torch.stack([at * pull.sum(1, keepdim=True) - pull @ z for pull in pulls], 2)


def by_column(shares: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The largest sums of the features' shares, each of which comes with its column's name."""
    sums = Counter[str]()
    for name, share in shares:
        sums[name] += share  # type: ignore[assignment]
    return dict(sums.most_common(_MOST_NAMES))
