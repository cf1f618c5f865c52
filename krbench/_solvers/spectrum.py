"""An eigendecomposition of K, and what one shift makes of it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from krbench._solvers import filters, rank

# Dropped eigenvalues are true zeros if every kept one is this far above the cutoff.
_CLEAR_GAP = 100


class Spectrum(NamedTuple):
    """K = U diag(values) Uᵀ, where U has n rows and r ≤ n orthonormal columns."""

    n: int
    values: Tensor  # (r,)
    coordinates: Tensor  # Uᵀy
    outside: Tensor  # ‖y − UUᵀy‖² for each column
    evaluate: Callable[[Tensor], Tensor]  # evaluate(x) @ to_basis is k(x, X)·U
    to_basis: Tensor
    test_blocks: Callable[[], Iterable[tuple[slice, Tensor]]]  # of evaluate(X_test)
    # Some rows of U. If r < n, only the columns of nonzero eigenvalues need be right.
    basis_rows: Callable[[Tensor], Tensor]
    rounding: Tensor  # about how far off each value may be
    truncated: bool = False
    # Where K itself was decomposed, these tell its true zeros from eigenvalues lost to rounding.
    typical_entry: float = 0.0  # of its diagonal
    distinct_rows: int = 0


class Filtered:
    """G = (K + shift·I)⁺, or another filter of K, in the eigenbasis and under the rank rule."""

    def __init__(self, spectrum: Spectrum, shift: float, other: filters.Filter | None) -> None:
        self.spectrum, self.shift = spectrum, shift
        n, shifted = spectrum.n, spectrum.values + shift
        self.spare = n - len(shifted)  # directions outside U, whose eigenvalue is the shift
        distinct = np.append(shifted.cpu().numpy(), [shift] if self.spare else [])
        sizes = np.abs(distinct)
        self.largest = sizes.max()
        self.limit = rank.cutoff(n, self.largest)
        self.kept = shifted.abs() > self.limit
        self.rank = int(self.kept.sum()) + self.spare * (abs(shift) > self.limit)
        near = (sizes > self.limit) & (sizes < _CLEAR_GAP * self.limit)
        self.clear_cut = self.rank == n or not near.any()
        self.largest_dropped = sizes[sizes <= self.limit].max(initial=0)

        self.is_ridge = other is None or shift == 0  # every filter ends at the interpolant
        response = (other if other and shift else filters.ridge)(spectrum.values, shift)
        self.inverse = torch.where(self.kept, response.inverse, 0)
        self.unfitted = torch.where(self.kept, response.unfitted, 1)
        self.imprecise = self._imprecise(response.margin)
        if self.inverse.isnan().any():
            self.status = "failed"
        elif distinct.min() - (0 if self.is_ridge else shift) < -self.limit:
            self.status = "indefinite"
        else:
            self.status = "rank_deficient" if self.rank < n or spectrum.truncated else "ok"

    def _imprecise(self, margin: Tensor) -> bool:
        """Whether rounding moves the fit, or the rank rule dropped more than rounding."""
        spectrum, kept = self.spectrum, self.kept
        sizes = spectrum.values.abs()
        # Where the shift holds an eigenvalue up, even an SVD does no better than K would.
        held_up = (sizes < abs(self.shift)) * (rank.EPS * self.largest)
        if (rank.least_margin(spectrum.rounding.maximum(held_up)) > margin)[kept].any():
            return True
        fading = (sizes[kept] < rank.EPS**0.5 * self.largest).any()
        if spectrum.truncated and fading:  # only a shift well above what the map lost hides it
            return bool(abs(self.shift) < rank.least_margin(rank.cutoff(len(sizes), self.largest)))
        if self.rank == spectrum.n:
            return False
        genuine = (sizes > _CLEAR_GAP * spectrum.n * spectrum.rounding)[~kept].any()
        whole_rows = self.limit > spectrum.typical_entry / _CLEAR_GAP > 0
        unexplained = self.rank < spectrum.distinct_rows and (whole_rows or fading)
        return bool(not self.clear_cut or genuine or unexplained)

    def train_mse(self) -> Tensor:
        inside = self.unfitted.square() @ self.spectrum.coordinates.square()
        return (inside + self.spectrum.outside) / self.spectrum.n

    def rounding_mse(self) -> Tensor:
        """What rounding in U may leave of labels that are fitted exactly."""
        condition = self.largest * max(self.inverse.abs().tolist(), default=0)
        share = max(rank.EPS, (rank.EPS * condition) ** 2)
        return share * self.spectrum.coordinates.square().sum(0) / self.spectrum.n

    def dof(self, centred: bool) -> float:
        """A centred fit's last column is of ones. The mean fits what the filter leaves of them."""
        mean = self._of_ones(self.unfitted) if centred else 0
        return float(self.spectrum.values @ self.inverse + mean)

    def gcv_mse(self, centred: bool) -> Tensor:
        # A ridge's shift cancels from the ratio, which then holds at shift 0 too.
        whole = not self.spare and self.rank == self.spectrum.n
        shares = self.inverse if whole and self.is_ridge else self.unfitted
        left = shares.sum() + self.spare - (self._of_ones(shares) if centred else 0)
        inside = (shares / left).square() @ self.spectrum.coordinates.square()
        return self.spectrum.n * (inside if whole else inside + self.spectrum.outside / left**2)

    def _of_ones(self, shares: Tensor) -> Tensor:
        """1ᵀA1/n, where A has these eigenvalues along U, and 1 outside it."""
        spectrum = self.spectrum
        return (shares @ spectrum.coordinates[:, -1].square() + spectrum.outside[-1]) / spectrum.n
