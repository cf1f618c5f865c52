"""Records with made-up curves, so that the store and the figures are tested without solving."""

import itertools

import numpy as np
import pandas as pd
import xxhash

from krbench._results.record import Record
from krbench._results.store import table

SIZES = (10, 20, 35, 50, 70, 100, 200, 400)


def record(trial=0, *, settings=None, columns=None, height=1.0, **fields):
    """A trial whose variance peaks at n = d = 50, and less so as the ridge grows.

    `settings` are by command-line key. `columns` are values, or functions of the rows.
    """
    settings = {
        "data": "synthetic",
        "kernel": "rbf",
        "estimator": "krr",
        "n": list(SIZES),
        "ridge": [0.0, 1e-3],
        "ridge_decay": [0.0],
        "n_test": 100,
        "seed": 0,
        "decomposition": "noise",
        "resamples": 4,
        "extras": [],
        "spectrum": None,
        "pilot": 3000,
    } | (settings or {})
    digest = fields.setdefault("data_digest", "")
    hashed = xxhash.xxh32_hexdigest(repr((settings, digest, fields.get("verb"))).encode())
    experiment = f"{settings['data']}-{settings['kernel']}-{settings['estimator']}-{hashed}"
    grid = ["n", "ridge", "ridge_decay"]
    rows = pd.DataFrame(itertools.product(*(settings[key] for key in grid)), columns=grid)
    d = settings.get("data.d", 50)
    luck = np.random.default_rng([settings["seed"], trial]).uniform(0.8, 1.25)
    bias = height * luck * (10 / rows.n + 30 * rows.ridge)
    variance = height * luck / (np.log(rows.n / d) ** 2 + 0.05 + 1e4 * rows.ridge)
    shared = ["data", "kernel", "estimator", "seed", "decomposition", "n_test"]
    rows = rows.assign(
        **{key: value for key, value in settings.items() if key in shared or "." in key},
        experiment=experiment,
        trial=trial,
        d=d,
        lam=rows.ridge * rows.n**-rows.ridge_decay,
        test_mse=bias + variance + 1,
        train_mse=rows.ridge,
        bias=bias,
        variance=variance,
        fits=1,
        status="ok",
        rank=rows.n,
        route="prefix",
        data_digest=digest,
    ).assign(**(columns or {}))
    defaults = {
        "experiment": experiment,
        "data_rows": None,
        "units": "",
        "verb": "",
        "seconds": 1.5,
        "versions": {"krbench": "0.1.0", "device": "cpu"},
    }
    return Record(trial=trial, rows=rows, settings=settings, **(defaults | fields))


def trials(count=3, **options):
    return [record(trial, **options) for trial in range(count)]


def sweep(*all_settings, count=3, **options):
    """The table of several experiments."""
    return table(each for one in all_settings for each in trials(count, settings=one, **options))
