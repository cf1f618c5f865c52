"""Experiments on given rows: in their order, unscaled and uncentred."""

import numpy as np

import krbench as kb


def rows(n, d, outputs=1, seed=0, n_test=30):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n + n_test, d))
    y = np.sin(x @ rng.standard_normal((d, outputs))) + 0.1 * rng.standard_normal((len(x), outputs))
    return x[:n], y[:n], x[n:], y[n:]


def arrays(x, y, x_test, y_test, **settings):
    x, x_test = (np.reshape(part, (len(part), -1)) for part in (x, x_test))
    settings = {"scale": "none", "center": False, "shuffle": False} | settings
    return kb.data.Arrays(x, y, x_test, y_test, **settings)


def run(data, kernel="rbf", out=None, **settings):
    if isinstance(kernel, str):
        kernel = kb.kernels._REGISTRY[kernel]()
    if isinstance(data, tuple):
        data = arrays(*data)
    settings = {"n": "all", "ridge": 0, "trials": 1, "decomposition": "none"} | settings
    return kb.run(kb.Experiment(data, kernel, **settings), out=out)


def shift(row):
    return row.ridge * row.n ** (1 - row.ridge_decay)
