"""The labels as each fit sees them. A centred fit takes off ȳ, the mean of its own n labels.

With S the uncentred smoother it predicts S(y − ȳ1) + ȳ. That is linear in y and in a column of
ones, so whatever a route computes from those columns serves every n.
"""

from collections.abc import Callable

import torch
from torch import Tensor


class Labels:
    """Labels as given. Routes solve for `columns`, or for `at` each size."""

    ones = False  # whether each fit has a last column for the labels 1, 1, 1, ...

    def __init__(self, targets: Tensor) -> None:
        self.columns = targets

    def at(self, n: int) -> Tensor:
        """What the fit to the first n rows solves for."""
        return self.centre(self.columns[:n], n)

    def mean(self, n: int | list[int]) -> Tensor:
        """What that took off the labels, at one size or at each of some."""
        return self.columns.new_zeros(())

    def centre(self, image: Tensor, n: int) -> Tensor:
        """From a linear image of `columns`, the same image of `at(n)`."""
        return image

    def refits(self, n: int) -> Callable[[Tensor, Tensor | slice], Tensor]:
        """Takes some rows of an image of `at(n)` to what refits without their groups solve for."""
        return lambda image, rows: image


class CentredLabels(Labels):
    def __init__(self, targets: Tensor, groups: Tensor | None, ones: bool) -> None:
        self.ones, self._groups = ones, groups
        # Every fit has the first label. Measuring from it keeps the digits of a distant origin.
        self._origin = targets[0]
        steps = targets - self._origin
        self.columns = torch.nn.functional.pad(steps, (0, 1), value=1)
        sums = self.columns.cumsum(0)
        self._means = sums[:, :-1] / sums[:, -1:]

    def centre(self, image: Tensor, n: int) -> Tensor:
        centred = image[..., :-1] - image[..., -1:] * self._means[n - 1]
        return torch.cat([centred, image[..., -1:]], -1) if self.ones else centred

    def refits(self, n: int) -> Callable[[Tensor, Tensor | slice], Tensor]:
        sums = self.at(n)
        if self._groups is not None:
            codes = self._groups[:n].unique(return_inverse=True)[1]
            sums = torch.zeros_like(sums).index_add_(0, codes, sums)[codes]
        others = n - sums[:, -1:]
        falls = sums[:, :-1] / others.where(others > 0, torch.nan)  # of ȳ, without the group
        return lambda image, rows: image[..., :-1] + image[..., -1:] * falls[rows]

    def mean(self, n: int | list[int]) -> Tensor:
        return self._origin + self._means[torch.tensor(n, device="cpu") - 1]
