"""Kernel ridge regression with an intercept, naively. Nothing here comes from krbench."""

import numpy as np


def with_intercept(gram, cross, y, shift):
    """Predictions from the bordered system: the weights sum to zero."""
    n = len(y)
    system = np.block([[gram + shift * np.eye(n), np.ones((n, 1))], [np.ones(n), 0]])
    solution = np.linalg.solve(system, np.vstack([y, np.zeros(y.shape[1])]))
    return cross @ solution[:n] + solution[n]


def left_out(gram, y, shift, groups):
    """The mean squared error over one refit for each group."""
    total = 0
    for group in set(groups):
        out, kept = groups == group, groups != group
        predictions = with_intercept(gram[kept][:, kept], gram[out][:, kept], y[kept], shift)
        total += ((predictions - y[out]) ** 2).sum()
    return total / len(y)


def unscaled_variance(gram, cross, own, shift):
    """Of the function at new rows where k(x, x) is `own`, in units of σ²: universal kriging's."""
    n = len(gram)
    system = np.block([[gram + shift * np.eye(n), np.ones((n, 1))], [np.ones(n), 0]])
    sides = np.vstack([cross.T, np.ones(len(cross))])
    return own - (sides * np.linalg.solve(system, sides)).sum(0)


def restricted(gram, y, shift):
    """Minus twice the log density of the labels' contrasts, for a row and less a constant."""
    n = len(y)
    contrasts = np.hstack([-np.ones((n - 1, 1)), np.eye(n - 1)])
    covariance, z = contrasts @ (gram + shift * np.eye(n)) @ contrasts.T, contrasts @ y
    scales = (z * np.linalg.solve(covariance, z)).mean(0)
    return ((n - 1) * np.log(scales).mean() + np.linalg.slogdet(covariance)[1]) / n
