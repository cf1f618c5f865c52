"""A (I + gA)⁻¹y for many gaps g from one Lanczos basis, and for many y side by side."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from krbench._solvers.panels import allocate

# Of the residual, beside the fit's training errors, which may be far smaller than y.
TOLERANCE = 1e-9


def steps_needed(condition: float) -> int:
    """Chebyshev's bound for an I + gA with this condition number, with a digit to spare."""
    root = math.sqrt(max(condition, 1.01))
    return math.ceil(math.log(20 / TOLERANCE) / math.log((root + 1) / (root - 1)))


class Lanczos:
    """Each row of `starts` is a y with an A of its own, and each row of `gaps` holds its g.

    `apply(vectors, which)` multiplies the vectors by the A of the rows `which`.
    """

    def __init__(
        self, apply: Callable[[Tensor, list[int]], Tensor], starts: Tensor, gaps: Tensor, most: int
    ) -> None:
        self._basis = basis = allocate(starts, most + 1, *starts.shape)
        alphas, betas = starts.new_zeros(2, most + 1, len(starts), 1)
        size = starts.norm(dim=1, keepdim=True)
        basis[0] = current = starts / size.where(size > 0, 1)
        # Gaussian elimination on I + gT, for the tridiagonal T of the alphas and betas.
        pivot, link, right = torch.ones_like(gaps), torch.zeros_like(gaps), size.expand_as(gaps)
        eliminated, previous = [], current
        which, live = list(range(len(starts))), size[:, 0] > 0
        for k in range(most):
            if not (kept := live[which]).all():
                which, current, previous = (
                    live.nonzero()[:, 0].tolist(),
                    current[kept],
                    previous[kept],
                )
            if not which:
                break
            vectors = apply(current, which)
            if k == 0:
                errors = size.clone()  # at most ‖(1 + g) A (I + gA)⁻¹y‖, for g ≥ 0
                errors[which] *= vectors.norm(dim=1, keepdim=True)
                allowed = TOLERANCE * errors * (1 + gaps).clamp(max=1)
            else:
                vectors.addcmul_(previous, betas[k - 1, which], value=-1)
            alphas[k, which] = alpha = torch.linalg.vecdot(vectors, current)[:, None]
            vectors.addcmul_(current, alpha, value=-1)
            betas[k, which] = beta = vectors.norm(dim=1, keepdim=True)
            previous, current = current, vectors.div_(beta.where(beta > 0, 1))
            basis[k + 1].zero_()[which] = current

            pivot = 1 + gaps * alphas[k] - link**2 / pivot
            link = gaps * betas[k]
            live = ~((link * right / pivot).abs() <= allowed).all(1)  # that is the residual
            link = link * live[:, None]
            eliminated.append((right / pivot, link / pivot))
            right = -link * right / pivot
        self.converged = ~live

        steps = len(eliminated)
        solution = gaps.new_zeros(steps + 1, *gaps.shape)
        for k, (own, share) in reversed(list(enumerate(eliminated))):
            solution[k] = own - share * solution[k + 1]
        # A acts on the basis as T does, so the last product with A costs nothing.
        coefficients = alphas[: steps + 1] * solution
        coefficients[1:] += betas[:steps] * solution[:-1]
        coefficients[:-1] += betas[:steps] * solution[1:]
        self._coefficients = coefficients.permute(1, 2, 0)

    def products(self, rows: slice, gaps: list[int], length: int) -> Tensor:
        """The first entries of A (I + gA)⁻¹y, for each of these rows and these of its gaps."""
        coefficients = self._coefficients[rows, gaps]
        return coefficients @ self._basis[: coefficients.shape[2], rows, :length].transpose(0, 1)
