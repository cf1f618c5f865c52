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
