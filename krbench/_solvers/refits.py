"""Leave-one-out errors from an eigendecomposition, at any rank. A row is a group of one.

With G = (K + shift·I)⁻¹, a fit without the group g has the residuals (G_gg)⁻¹(Gy)_g there. For a
singular matrix this is taken in the limit where the dropped eigenvalues go to zero.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from krbench._solvers import rank
from krbench._solvers.eigh import svd_driver
from krbench._solvers.leave_out import members
from krbench._solvers.matrices import blocks
from krbench._solvers.problem import Problem
from krbench._solvers.spectrum import Filtered, Spectrum

# Below this, 1 − leverage has lost too many digits to cancellation.
_LEAST_SLACK = 1e-3
# Within this factor of its cutoff, it is unknown whether a refit keeps an eigenvalue.
_TOO_CLOSE = 10


def batch_rows(columns: int) -> int:
    return max(512, 2**20 // max(columns, 1))


class _Groups(NamedTuple):
    """Some groups, split into their parts inside and outside the span of U's kept columns."""

    first: Tensor  # (groups, 1): a row of each
    basis: Tensor  # (groups, rows, r): their rows of U
    squares: Tensor  # the same, squared
    outer_mass: Tensor  # (groups, rows, rows): their blocks of I − UUᵀ
    outer_targets: Tensor  # (groups, rows, columns): their rows of (I − UUᵀ)y
    untouched: Tensor  # the same, along directions that no fit reaches


def refit_mse(spectrum: Spectrum, fits: list[Filtered], problem: Problem) -> Tensor:
    """The mean squared residual for each fit and column; NaN where no formula equals refitting."""
    sums = problem.targets.new_zeros(len(fits), problem.targets.shape[1])
    alone = problem.groups is not None and len(problem.groups[: spectrum.n].unique()) == 1
    by_span = defaultdict(list)
    for index, fit in enumerate(fits):
        if fit.clear_cut and not alone:
            by_span[fit.kept.cpu().numpy().tobytes()].append(index)
        else:
            sums[index] = torch.nan
    refitted = problem.labels.refits(spectrum.n)
    for indices in by_span.values():
        for part in _Span(spectrum, fits[indices[0]].kept, problem).groups():
            untouched = refitted(part.untouched, part.first).square().sum((0, 1))
            for index in indices:
                residuals = refitted(_residuals(fits[index], part), part.first)
                sums[index] += residuals.square().sum((0, 1)) + untouched
    return sums / spectrum.n


class _Span:
    """The training rows, as the kept columns of U see them."""

    def __init__(self, spectrum: Spectrum, kept: Tensor, problem: Problem) -> None:
        self.n, self._spectrum, self._kept, self._problem = spectrum.n, spectrum, kept, problem
        self.coordinates = spectrum.coordinates[kept]
        self._labels = problem.labels.at(self.n)

    def groups(self) -> Iterator[_Groups]:
        n, codes = self.n, self._problem.groups
        singles = torch.arange(n, device=self._kept.device)[:, None]
        for table in [singles] if codes is None else members(codes[:n]):
            size = table.shape[1]
            at_once = max(1, batch_rows(max(len(self._kept), size)) // size)
            yield from (self._split(rows) for rows in table.split(at_once))

    def _rows(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Rows of U and of (I − UUᵀ)y. Those that pad a group are zero."""
        places, inside = rows.clamp(max=self.n - 1), (rows < self.n)[..., None]
        basis = self._spectrum.basis_rows(places.flatten()).unflatten(0, rows.shape)
        basis = (basis if self._kept.all() else basis[..., self._kept]).mul_(inside)
        return basis, self._labels[places] * inside - basis @ self.coordinates

    def _split(self, rows: Tensor) -> _Groups:
        basis, outer = self._rows(rows)
        first, untouched = rows[:, :1], torch.zeros_like(outer)
        if len(self.coordinates) == self.n:  # only padding lies outside
            padding = torch.diag_embed(rows >= self.n).to(basis.dtype)
            return _Groups(first, basis, basis.square(), padding, untouched, untouched)
        turn = basis.new_ones(len(rows), 1, 1)
        if rows.shape[1] > 1:  # turn each group so that its block of I − UUᵀ is diagonal
            turn = torch.linalg.svd(basis, full_matrices=False, driver=svd_driver(basis)).U
            untouched = outer - turn @ (turn.mT @ outer)
            basis, outer = turn.mT @ basis, turn.mT @ outer
        squares = basis.square()
        slack = 1 - squares.sum(2)
        mass, hard = torch.diag_embed(slack), (slack < _LEAST_SLACK).any(1)
        if hard.any():
            mass[hard], outer[hard] = self._leftovers(rows[hard], turn[hard], basis[hard])
        return _Groups(first, basis, squares, mass, outer, untouched)

    def _leftovers(self, rows: Tensor, turn: Tensor, basis: Tensor) -> tuple[Tensor, Tensor]:
        """The outer parts again, as inner products of columns of I − UUᵀ, which keep their digits.

        Leverages sum to r, so about r groups at most need this.
        """
        mass = (turn * (rows >= self.n)[:, :, None]).mT @ turn
        outer = basis.new_zeros(*basis.shape[:2], self.coordinates.shape[1])
        flat = basis.flatten(0, 1)
        for block in blocks(self.n, batch_rows(max(flat.shape))):
            others, targets = self._rows(torch.arange(block.start, block.stop, device=rows.device))
            columns = (-flat @ others.T).unflatten(0, basis.shape[:2])
            group, place = ((rows >= block.start) & (rows < block.stop)).nonzero(as_tuple=True)
            columns[group, :, rows[group, place] - block.start] += turn[group, place]
            mass.baddbmm_(columns, columns.mT)
            outer += columns @ targets
        return mass, outer


def _residuals(fit: Filtered, part: _Groups) -> Tensor:
    spectrum, inverse = fit.spectrum, fit.inverse[fit.kept]
    single = part.basis.shape[1] == 1
    block = (part.squares @ inverse)[..., None] if single else part.basis * inverse @ part.basis.mT
    weights = part.basis @ (inverse[:, None] * spectrum.coordinates[fit.kept])
    slack = part.outer_mass + fit.shift * block
    # Leaving a direction out makes an eigenvalue near this, which the rank rule may drop.
    made = (slack.diagonal(dim1=1, dim2=2) / block.diagonal(dim1=1, dim2=2)).abs()
    limit = made.new_tensor(fit.limit)
    if fit.rank < spectrum.n:
        limit = _refit_cutoffs(fit, part)
        close = (made > limit / _TOO_CLOSE) & (made < limit * _TOO_CLOSE)
        if close.any() or (limit <= fit.largest_dropped).any():
            return torch.full_like(weights, torch.nan)
    interpolated = (made <= limit)[:, :, None]
    left = torch.where(interpolated, block, slack)
    right = torch.where(interpolated, weights, part.outer_targets + fit.shift * weights)
    if single:
        return right / left
    units = left.abs().amax(2, keepdim=True)
    return torch.linalg.solve_ex(left / units, right / units).result


def _refit_cutoffs(fit: Filtered, part: _Groups) -> Tensor:
    """At most each refit's own cutoff, which falls far when the group left out dominates K."""
    n = fit.spectrum.n
    others = 1 - part.squares.sum(1) - rank.cutoff(n, 1)
    largest = pad(fit.spectrum.values[fit.kept].abs() * others, (0, 1)).amax(1, keepdim=True)
    return n * rank.EPS * (largest + abs(fit.shift))
