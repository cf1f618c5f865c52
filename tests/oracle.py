"""Naive float64 formulas in NumPy. Nothing here comes from krbench."""

import numpy as np
from scipy.spatial.distance import cdist

EPS = np.finfo(float).eps


def _ntk(a, b):
    norms = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    units = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in (a, b)]
    angle = 2 * np.arcsin(cdist(*units) / 2)
    sigma = norms * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
    return (a @ b.T * (np.pi - angle) / np.pi + sigma) / a.shape[1]


# Profiles at the default settings. The radial ones take r²/d, where ℓ² = d/2.
RADIAL = {
    "rbf": lambda t: np.exp(-t),
    "laplace": lambda t: np.exp(-np.sqrt(2 * t)),
    "matern": lambda t: (1 + np.sqrt(6 * t)) * np.exp(-np.sqrt(6 * t)),
    "rq": lambda t: 1 / (1 + t),
}
INNER = {"linear": lambda t: t, "poly": lambda t: (1 + t) ** 3, "exp": np.exp}


def kernel(name):
    if name in RADIAL:
        return lambda a, b: RADIAL[name](cdist(a, b, "sqeuclidean") / a.shape[1])
    if name in INNER:
        return lambda a, b: INNER[name](a @ b.T / a.shape[1])
    return {"ntk": _ntk}[name]


def derivative(h, at, order):
    """By Cauchy's integral formula, which is exact to rounding for these profiles."""
    radius, roots = (at / 2 if at else 0.5), np.exp(2j * np.pi * np.arange(128) / 128)
    return max(order, 1) * (h(at + radius * roots) / roots**order).mean().real / radius**order


def linearized(name, pool):
    """K_lin − γI as a function, and (α, β, γ)."""
    d = pool.shape[1]
    sigma = pool.T @ pool / len(pool)
    tau, q = np.trace(sigma) / d, np.trace(sigma @ sigma) / d**2
    if name in INNER:
        h, h1, h2 = INNER[name], 0, 0
        alpha, beta = h(0.0) + derivative(h, 0, 2) * q / 2, derivative(h, 0, 1)
        gamma = h(tau) - h(0.0) - tau * beta
    else:
        h = RADIAL[name]
        h1, h2 = derivative(h, 2 * tau, 1), derivative(h, 2 * tau, 2)
        alpha, beta, gamma = h(2 * tau) + 2 * h2 * q, -2 * h1, h(0.0) + 2 * tau * h1 - h(2 * tau)

    def matrix(a, b):
        psi = np.add.outer((a**2).sum(1) / d - tau, (b**2).sum(1) / d - tau)
        return alpha + beta * a @ b.T / d + h1 * psi + h2 * psi**2 / 2

    return matrix, (alpha, beta, gamma)


def pinv(matrix):
    return np.linalg.pinv(matrix, rcond=len(matrix) * EPS, hermitian=True)


def nystrom(k, centres):
    middle = pinv(k(centres, centres))
    return lambda a, b: k(a, centres) @ middle @ k(centres, b)


def smoother(k, x, x_new, shift, centred=False):
    """S, with predictions Sy."""
    plain = k(x_new, x) @ pinv(k(x, x) + shift * np.eye(len(x)))
    return centring(plain) if centred else plain


def centring(plain):
    """The smoother that takes the labels' mean off, and adds it back."""
    n = plain.shape[1]
    return plain @ (np.eye(n) - 1 / n) + 1 / n


def mse(predictions, truth):
    return ((predictions - truth) ** 2).sum() / len(truth)


def leave_one_out(k, x, y, shift, centred=False, groups=None):
    """By a refit without each row, or each group."""
    groups = np.arange(len(x)) if groups is None else groups
    if len(set(groups)) == 1 and (centred or len(x) > 1):
        return np.nan
    gram, total = k(x, x), 0
    for out in groups == np.unique(groups)[:, None]:
        mean = y[~out].mean(0) if centred else 0
        inverse = pinv(gram[~out][:, ~out] + shift * np.eye((~out).sum()))
        total += ((gram[out][:, ~out] @ inverse @ (y[~out] - mean) + mean - y[out]) ** 2).sum()
    return total / len(x)


def scores(k, x, y, x_test, y_test, shift, centred=False):
    test, train = (smoother(k, x, rows, shift, centred) for rows in (x_test, x))
    return {
        "test_mse": mse(test @ y, y_test),
        "train_mse": mse(train @ y, y),
        "noise_gain": (test**2).sum() / len(x_test),
        "dof": np.trace(train),
    }
