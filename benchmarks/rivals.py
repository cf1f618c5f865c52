"""What a researcher would write without krbench. Each returns a test MSE for each cell."""

import numpy as np
import torch
from scipy.linalg import blas, cho_factor, cho_solve
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge


def _mse(predictions, truth):
    return float(((predictions - truth) ** 2).mean())


def scikit_learn(data, cells):
    x, y, x_test, y_test = data
    models = (
        KernelRidge(alpha=shift, kernel="rbf", gamma=1 / x.shape[1]).fit(x[:n], y[:n])
        for n, shift in cells
    )
    return [_mse(model.predict(x_test), y_test) for model in models]


def scipy_loop(data, cells):
    """Both kernel matrices once, by one product and one pass each. A lone fit copies nothing."""
    x, y, x_test, y_test = data
    x = x[: cells[-1][0]]

    def rbf(a, b):
        left = np.column_stack([a, (a * a).sum(1), np.ones(len(a))])
        right = np.column_stack([-2 * b, np.ones(len(b)), (b * b).sum(1)])
        exponents = blas.dgemm(-1 / a.shape[1], left.T, right.T, trans_a=True)
        return np.exp(exponents, out=exponents)

    gram, cross, errors = rbf(x, x), rbf(x_test, x), []
    for n, shift in cells:
        system = gram if len(cells) == 1 else gram[:n, :n].copy("F")
        system[np.diag_indices(n)] += shift
        factor = cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
        weights = cho_solve(factor, y[:n], check_finite=False)
        errors.append(_mse(blas.dgemv(1, cross[:, :n], weights), y_test))
    return errors


def torch_loop(data, cells):
    """Both kernel matrices once, then a Cholesky solve for each cell."""
    x, y, x_test, y_test = map(torch.from_numpy, data)
    x = x[: cells[-1][0]]

    def rbf(a, b):
        squares = torch.addmm(a.square().sum(1)[:, None], a, b.T, alpha=-2)
        return squares.add_(b.square().sum(1)).div_(-a.shape[1]).exp_()

    gram, cross, errors = rbf(x, x), rbf(x_test, x), []
    for n, shift in cells:
        system = gram[:n, :n].clone()
        system.diagonal().add_(shift)
        factor = torch.linalg.cholesky(system.T)
        half = torch.linalg.solve_triangular(factor, y[:n, None], upper=False)
        weights = torch.linalg.solve_triangular(factor.T, half, upper=True)
        errors.append(_mse(cross[:, :n] @ weights[:, 0], y_test))
    return errors


def himalaya(data, cells):
    """One eigendecomposition for all the ridges at a size, by giving each ridge a copy of y."""
    from himalaya.kernel_ridge import rbf_kernel, solve_kernel_ridge_eigenvalues

    x, y, x_test, y_test = data
    x, y, shifts = x[: cells[0][0]], y[: cells[0][0]], np.array([shift for _, shift in cells])
    gram, cross = (rbf_kernel(rows, x, gamma=1 / x.shape[1]) for rows in (x, x_test))
    # It builds an n × n matrix for each target of a batch, so batches of one are faster.
    targets = np.tile(y[:, None], len(cells))
    weights = solve_kernel_ridge_eigenvalues(gram, targets, shifts, n_targets_batch=1)
    return [_mse(column, y_test) for column in (cross @ weights).T]


def one_ridge_fit(data, cells):
    """A yardstick only: it fits another model, so there is no answer to compare."""
    x, y, x_test, _ = data
    Ridge(alpha=cells[-1][1]).fit(x, y).predict(x_test)


def nystroem_ridge(data, cells, centers):
    x, y, x_test, y_test = data
    features = Nystroem(gamma=1 / x.shape[1], n_components=centers).fit(x[:centers])
    model = Ridge(alpha=cells[-1][1], fit_intercept=False, copy_X=False)
    model.fit(features.transform(x), y)
    return [_mse(model.predict(features.transform(x_test)), y_test)]
