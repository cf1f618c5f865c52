"""Fits from an eigendecomposition of K. It serves every shift and filter, at any rank."""

from collections.abc import Iterator
from functools import partial

import torch

from krbench._base.notes import Note
from krbench._solvers.eigh import most_rows
from krbench._solvers.matrices import Matrices, evaluate
from krbench._solvers.problem import Cell, Cells, Fit, Problem, Shape, System
from krbench._solvers.rank import EPS
from krbench._solvers.refits import batch_rows, refit_mse
from krbench._solvers.route import (
    CALL,
    EIGH,
    Route,
    Step,
    prediction_bytes,
    prediction_flops,
    predictor,
)
from krbench._solvers.spectrum import Filtered, Spectrum

_DIVERGED = Note(
    "Gradient flow diverges along a negative eigenvalue of the kernel matrix, so some rows have "
    "status=failed. Use a positive definite kernel, or a larger ridge.",
    warning=True,
)


class Eigen(Route):
    name = "path"
    one_size = any_rank = True

    def offers(self, system: System, cells: Cells, shape: Shape) -> list[list[Step]]:
        if self.refusal(system, cells[0], shape):
            return []
        n, count = cells[0].n, len(cells)
        flops = CALL * (1 + count / 4) + (EIGH * n + 8000) * n**2
        flops += prediction_flops(n, count, shape) + shape.gain * 2 * n**2 * shape.n_test
        need = 32 * n**2 + spectral_bytes(n, n, count, shape)
        return [[Step(self, cells, flops, need)]]

    def refusal(self, system: System, cell: Cell, shape: Shape) -> str:
        most = most_rows(shape.device)
        remedy = "Use a smaller n, or estimator=krr or nystrom with a larger ridge."
        return f"an eigendecomposition takes at most {most:,} rows. {remedy}" * (cell.n > most)

    def fits(self, step: Step, problem: Problem, matrices: Matrices) -> Iterator[Fit]:
        n, gram = step.n, matrices.gram(step.n).dense()
        typical_entry = gram.diagonal().abs().median().item()
        values, basis = torch.linalg.eigh(gram)
        del gram
        labels = problem.labels.at(n)
        spectrum = Spectrum(
            n,
            values,
            coordinates=basis.T @ labels,
            outside=basis.new_zeros(labels.shape[1]),
            evaluate=partial(evaluate, matrices.system.kernel, x2=problem.x[:n]),
            to_basis=basis,
            test_blocks=lambda: ((rows, cross.T) for rows, cross in matrices.cross(n)),
            basis_rows=lambda rows: basis[rows],
            rounding=EPS * values.abs().max(),
            typical_entry=typical_entry,
            distinct_rows=len(problem.x[:n].unique(dim=0)),
        )
        return spectral_fits(spectrum, matrices.system, problem, step.cells)


def spectral_bytes(n: int, width: int, fits: int, shape: Shape) -> float:
    """For `spectral_fits`, where each row is evaluated as `width` numbers."""
    r, group = min(n, width), min(n, shape.group_rows)
    left_out = min(n, max(batch_rows(r), group)) * (6 * r + 5 * min(r, group)) + 6 * n
    return prediction_bytes(width, fits, shape) + 8 * (fits * (5 * r + 400) + shape.loo * left_out)


def spectral_fits(
    spectrum: Spectrum, system: System, problem: Problem, cells: Cells
) -> Iterator[Fit]:
    n_test, shape = len(problem.x_test), problem.shape
    fits = [Filtered(spectrum, cell.shift, system.filter) for cell in cells]
    inverses = torch.stack([each.inverse for each in fits], 1)
    weights = spectrum.to_basis @ (inverses[:, :, None] * spectrum.coordinates[:, None]).flatten(1)
    predictions = weights.new_empty(n_test, weights.shape[1])
    test_mass = torch.zeros_like(spectrum.values)
    for rows, block in spectrum.test_blocks():
        torch.mm(block, weights, out=predictions[rows])
        if shape.gain:
            test_mass += (block @ spectrum.to_basis).square_().sum(0)
    by_shift = predictions.view(n_test, len(cells), -1).cpu().numpy()
    weights = weights.unflatten(1, (len(cells), -1))
    gains = (test_mass @ inverses.square() / n_test).tolist()
    left_out = refit_mse(spectrum, fits, problem) if shape.loo else None

    for index, (cell, each) in enumerate(zip(cells, fits, strict=True)):
        known = {"rank": each.rank, "train_mse": problem.total(each.train_mse())}
        known["imprecise"] = each.imprecise
        if shape.gain:
            known["noise_gain"] = gains[index]
        if shape.leverage:
            known["dof"] = each.dof(problem.labels.ones)
            known["gcv_mse"] = _gcv_mse(each, known["dof"], problem)
        if left_out is not None:
            known["loo_mse"] = problem.total(left_out[index])
        predict = predictor(spectrum.evaluate, weights[:, index], problem, cell.n)
        notes = (_DIVERGED,) if each.status == "failed" else ()
        yield Fit(cell, by_shift[:, index], known, each.status, predict, notes)


def _gcv_mse(fit: Filtered, dof: float, problem: Problem) -> float:
    """Empty if the fit passes through every row, and only copies are left to judge it by."""
    n = fit.spectrum.n
    drops = fit.rank < n or (not fit.is_ridge and (fit.spare or fit.unfitted.max() > 0.5))
    exact = drops and problem.total(fit.train_mse()) <= problem.total(fit.rounding_mse())
    if exact and dof > len(problem.x[:n].unique(dim=0)) - 0.5:
        return torch.nan
    return problem.total(fit.gcv_mse(problem.labels.ones))
