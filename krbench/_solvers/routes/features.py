"""Fits in feature space, from one QR factor that is carried from each size to the next.

K is never formed, which would square the condition number, and rows pass through in blocks.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from krbench._solvers.blas import SHORT_FLOPS, Torch, fastest
from krbench._solvers.eigh import MOST_SVD_ROWS, svd_driver
from krbench._solvers.matrices import Matrices, blocks, stream_rows
from krbench._solvers.problem import Cells, Features, Fit, Problem, Shape, System, grouped
from krbench._solvers.rank import EPS, cutoff
from krbench._solvers.route import CALL, EIGH, QR, SVD, Route, Step
from krbench._solvers.routes.prefix import WELL_CONDITIONED
from krbench._solvers.routes.spectral import spectral_bytes, spectral_fits
from krbench._solvers.spectrum import Spectrum

# The least eigenvalue that the columns' correlation matrix may have, if sums are to be used.
_INDEPENDENT = 1e-5


def qr_rows(columns: int) -> int:
    """Rows to absorb at once: few enough for the cache, but several times the factor's own."""
    return max(2**19 // columns, 8 * columns)


class FeatureSpace(Route):
    name = "features"
    any_rank = True
    holds_gram = False

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        if (features := system.features) is None or min(
            cells[-1].n, features.count
        ) > MOST_SVD_ROWS:
            return []
        n, count, groups = cells[-1].n, features.count, grouped(cells, "n")
        columns = count + shape.columns
        flops = n * (features.row_flops + (QR * columns + 400) * columns) * (1 + shape.leverage)
        for group in groups:
            rank = min(group[0].n, count)
            cubic = SVD if group[0].shift <= 0 or shape.leverage else EIGH
            flops += CALL + (cubic * rank + 6 * count) * rank**2
            flops += shape.n_test * (features.row_flops + shape.gain * 2 * count * rank)
        need = 8.0 * columns * (min(n, qr_rows(columns)) + 10 * min(n, count))
        need += spectral_bytes(n, count, max(map(len, groups)), shape)
        return [[Step(self, cells, flops, need)]]

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        features = matrices.system.features
        assert features is not None
        columns = features.count + problem.labels.columns.shape[1]
        factor, done = problem.x.new_empty(0, columns), 0  # R in [Φ, y] = QR
        for group in grouped(step.cells, "n"):
            n = group[0].n
            x, targets = problem.x[done:n], problem.labels.columns[done:n]
            for rows in blocks(n - done, qr_rows(columns)):
                factor = _absorb(factor, features, x[rows], targets[rows])
            done = n
            spectrum = _spectrum(features, problem, factor, n, group[0].shift)
            yield from spectral_fits(spectrum, matrices.system, problem, group)


def _absorb(factor: Tensor, features: Features, x: Tensor, targets: Tensor) -> Tensor:
    columns = factor.shape[1]
    stack = x.new_empty(len(factor) + len(x), columns)
    stack[: len(factor)] = factor
    fresh = stack[len(factor) :]
    # Small blocks keep Φ's temporaries in the cache.
    for rows in blocks(len(x), max(256, 2**16 // columns)):
        fresh[rows, : features.count] = features(x[rows])
    fresh[:, features.count :] = targets
    if len(stack) <= features.count:
        return stack  # Q = I serves while there are no more rows than features
    if len(x) > 4 * columns and _looks_independent(factor[:, : features.count]):
        with fastest(stack.numel() * columns, stack.is_cpu, SHORT_FLOPS) as blas:
            from_sums = _factor_from_sums(blas, stack, features.count)
        if from_sums is not None:
            return from_sums
    return torch.geqrf(stack)[0][:columns].triu()


def _looks_independent(factor: Tensor) -> bool:
    """A cheap guess from the rows so far, which saves forming sums that would be refused."""
    if len(factor) < factor.shape[1]:
        return True
    return bool((factor.diagonal().square() > 4 * _INDEPENDENT * factor.square().sum(0)).all())


def _factor_from_sums(blas: Torch, stack: Tensor, count: int) -> Tensor | None:
    """R by a Cholesky factor of stackᵀstack, if the `count` features are far from dependent.

    That is three times faster than reflections, and then loses at most five digits.
    """
    sums = stack.new_zeros(stack.shape[1], stack.shape[1])
    blas.subtract_square_(sums, stack.T)
    own = sums.neg_()[:count, :count]
    if torch.linalg.cholesky_ex(own - torch.diag(_INDEPENDENT * own.diagonal())).info:
        return None
    root, factor = torch.linalg.cholesky(own), torch.zeros_like(sums)
    projected = solve_triangular(root, sums[count:, :count].T, upper=False)
    factor[:count] = torch.cat([root.T, projected], 1)
    # The labels may lie in the features' span, where sums would lose what is left of them.
    left, weights = stack[:, count:].clone(), solve_triangular(root.T, projected, upper=True)
    blas.add_product_(left, stack[:, :count], weights, -1)
    factor[count:, count:] = torch.linalg.qr(left, mode="r").R
    return factor


def _spectrum(
    features: Features, problem: Problem, factor: Tensor, n: int, least_shift: float
) -> Spectrum:
    count = features.count
    core = features.mix(factor[:count, :count])  # K = Q core diag(signs) coreᵀ Qᵀ
    # A large shift hides what squaring loses, except from leave-one-out, which needs U itself.
    may_square = least_shift > WELL_CONDITIONED * core.square().sum() and not problem.shape.leverage
    values, vectors, rotated = _decompose(features, core, bool(may_square))
    labels = problem.labels.centre(factor[:, count:], n)
    projected = labels[:count]
    coordinates = vectors.T @ projected
    outside = labels[count:].square().sum(0)
    if len(values) < len(core):
        outside += (projected - vectors @ coordinates).square().sum(0)
    to_basis = features.signed(rotated).T
    largest = max(values.abs().tolist(), default=0)
    # KU = U diag(values). A column whose eigenvalue is rounding error has no weight in a fit.
    to_rows = torch.where(values.abs() > cutoff(1, largest), 1 / values, 0)
    # An SVD rounds the root of K, which halves the digits lost.
    root = rotated.norm(dim=1)
    scale = root.new_tensor(largest) if may_square or features.whitened else root * core.norm()

    def test_blocks() -> Iterator[tuple[slice, Tensor]]:
        for rows in blocks(len(problem.x_test), stream_rows(count)):
            yield rows, features.mixed(problem.x_test[rows])

    def basis_rows(rows: Tensor) -> Tensor:
        if len(values) == n and n <= count:
            return vectors[rows]
        return (features.mixed(problem.x[rows]) @ to_basis).mul_(to_rows)

    return Spectrum(
        n,
        values,
        coordinates,
        outside,
        features.mixed,
        to_basis,
        test_blocks,
        basis_rows,
        rounding=EPS * scale,
        truncated=features.truncated,
    )


def _decompose(features: Features, core: Tensor, may_square: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The eigenvalues and eigenvectors V of core·diag(signs)·coreᵀ, and Vᵀ·core."""
    if may_square:  # three times faster than an SVD
        values, vectors = torch.linalg.eigh(features.signed(core) @ core.T)
        return values, vectors, vectors.T @ core
    left, singular_values, right = torch.linalg.svd(
        core, full_matrices=False, driver=svd_driver(core)
    )
    scaled = singular_values[:, None] * right
    if features.signs is None:
        return singular_values.square(), left, scaled
    # Graded from large to small, this matrix keeps the digits of its small eigenvalues.
    values, rotation = torch.linalg.eigh(features.signed(scaled) @ scaled.T)
    return values, left @ rotation, rotation.T @ scaled
