"""The paper's matrices for two kernels, written out in NumPy. Nothing here comes from krbench."""

import numpy as np


def coefficients(kernel, pool):
    """α, β, γ and τ."""
    d = pool.shape[1]
    sigma = pool.T @ pool / len(pool)
    tau, q = np.trace(sigma) / d, np.trace(sigma @ sigma) / d**2
    if kernel == "poly":
        return 1 + 3 * q, 3.0, (1 + tau) ** 3 - 1 - 3 * tau, tau
    h = np.exp(-2 * tau)
    return h * (1 + 2 * q), 2 * h, 1 - (1 + 2 * tau) * h, tau


def matrices(kernel, pool, x):
    (n, d), (alpha, beta, gamma, tau) = x.shape, coefficients(kernel, pool)
    linear = beta * x @ x.T / d
    if kernel == "poly":
        exact, correction = (1 + x @ x.T / d) ** 3, 0
    else:
        exact = np.exp(-((x[:, None] - x[None]) ** 2).sum(2) / d)
        psi = (x**2).sum(1) / d - tau
        a = psi[:, None] + psi[None]
        correction = np.exp(-2 * tau) * (a * a / 2 - a)
    return {
        "K": exact,
        "K_lin": alpha + linear + gamma * np.eye(n) + correction,
        "X_tilde": alpha + linear,
        "linear": linear,
    }


def unit_bound(kernel, pool, x, shift, gamma=None):
    """(β/d) tr X̃(X̃ + bI)⁻², with no eigenvalue in sight."""
    _, beta, own_gamma, _ = coefficients(kernel, pool)
    tilde = matrices(kernel, pool, x)["X_tilde"]
    inverse = np.linalg.inv(
        tilde + (shift + (own_gamma if gamma is None else gamma)) * np.eye(len(x))
    )
    return beta / x.shape[1] * np.trace(tilde @ inverse @ inverse)
