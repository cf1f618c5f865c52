"""Estimated against measured peak memory, for every route, estimator and data option.

    python benchmarks/memory.py [WORD ...]

The words choose cases by name. Each case runs in a process of its own, and fails if its peak is
above 1.5 times the estimate plus 100 MB. The peak is what the run adds to the loaded libraries and
the rows that it was given. It needs Linux or macOS.
"""

import logging
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import psutil

import krbench as kb
from krbench._run.cost import Estimate
from krbench._run.measuring import Measuring
from krbench._run.runner import open_jobs
from krbench.data import Arrays, Gram, Synthetic
from krbench.estimators import (
    ARD,
    Blend,
    Boosting,
    Forest,
    GradientFlow,
    Linearized,
    Mean,
    Nystrom,
    RandomFeatures,
    RidgeCV,
    Truncated,
    Tuned,
)
from krbench.kernels import NTK, RBF, Laplace, Linear

BASE = kb.Experiment(Synthetic(d=50), n=3000, ridge=1e-3, n_test=1000, trials=1)
PLAIN = {"decomposition": "none"}
MANY = "log:1e-6:1:60"


def table(rows, d, **settings):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, d))
    return Arrays(x, np.sin(x[:, 0]) if "flip" not in settings else x[:, 0] > 0, **settings)


def gram(rows):
    x = np.random.default_rng(0).standard_normal((rows, 20))
    return Gram(x @ x.T, x[:, 0])


# The changes to BASE. Data that is large is made only in the process that needs it.
CASES = {
    "route cholesky": {"n": 6000, **PLAIN},
    "route prefix": {"n": "lin:100:4000:20", "ridge_decay": 1, "extras": ["loo_mse"]},
    "route path": {"n": 2000, "ridge": MANY},
    "route path, predictions alone": {"n": 2500, "ridge": "log:1e-12:1:300", **PLAIN},
    "route path, singular": {"n": 2000, "ridge": 0, "data": Synthetic(d=2)},
    "route features": {"n": 100_000, "kernel": Linear(), "data": Synthetic(d=200)},
    "route anchors": {"n": "lin:100:4000:40", "ridge": "log:1e-4:0.1:10", **PLAIN},
    "route iterative": {"n": 8000, "solver": "iterative", **PLAIN},
    "route batch": {"n": "log:10:1000:25", "ridge": [0, 1e-3], "decomposition": "resample"},
    "50,000 cells": {"n": "lin:2:101:100", "ridge": "log:1e-4:1:500", "n_test": 200},
    "resample": {"n": "lin:2:101:100", "ridge": MANY, "n_test": 4000, "decomposition": "resample"},
    "kernel ntk": {"kernel": NTK(3)},
    "kernel norm=1": {"kernel": Laplace(norm=1)},
    "kernel median": {"kernel": RBF("median"), "data": Synthetic(d=20_000), "n": 20, "n_test": 20},
    "linearized": {"estimator": Linearized(), "data": Synthetic(d=30_000), "n": 20, "n_test": 20},
    "nystrom": {"estimator": Nystrom(800), "n": 20_000, "extras": ["loo_mse"]},
    "rff": {"estimator": RandomFeatures(1500), "n": 10_000},
    "gradient_flow": {"estimator": GradientFlow(), "n": 2000},
    "truncated": {"estimator": Truncated(), "n": 2000},
    "tuned": {"estimator": Tuned([1, 2], [1e-3, 0.1]), **PLAIN},
    "ard": {"estimator": ARD(rows=1200), "data": Synthetic(d=4), **PLAIN},
    "blend": {"estimator": Blend(), "data": Synthetic(d=4), "n": 3000, **PLAIN},
    "mean": {"estimator": Mean(), "n": 500_000, **PLAIN},
    "ridge_cv": {"estimator": RidgeCV(), "n": 100_000, **PLAIN},
    "forest": {"estimator": Forest(), "data": Synthetic(d=2), "n": 20_000, **PLAIN},
    "boosting": {"estimator": Boosting(), "n": 50_000, **PLAIN},
    "extra forecast": {"n": 50, "extras": ["forecast"], "pilot": 2000},
    "extra spectrum": {"n": 50, "spectrum": 1500},
    "extra variance_bound": {"data": Synthetic(d=1500), "n": 1500, "extras": ["variance_bound"]},
    "data standardize_rows": {"data": Synthetic(d=4000, standardize_rows=True), "n": 20},
    "data standardize_rows, linearized": {
        "data": Synthetic(d=4000, standardize_rows=True),
        "estimator": Linearized(),
        "n": 20,
    },
    "data orthogonal": {"data": Synthetic(d=1000, design="orthogonal", pool=10_000), "n": 20},
    "data harmonics": {
        "data": Synthetic(d=24, decay="isotropic", design="sphere", target="harmonics")
    },
    "data covariance": {"data": lambda: Synthetic(d=2000, covariance=np.eye(2000) + 1), "n": 20},
    "data rotate": {"data": lambda: table(200_000, 100, split="rotate"), "n": 20, "trials": 2},
    "data components": {"data": lambda: table(6000, 2000, components=10), "n": 20},
    "data flip": {"data": lambda: table(200_000, 50, flip=0.1, classes="all"), "n": 20},
    "data group": {
        "data": lambda: table(4000, 20, group=np.arange(4000) // 50),
        "extras": ["loo_mse"],
        **PLAIN,
    },
    "data gram": {"data": lambda: gram(4000), **PLAIN},
}


def measure(name):
    logging.getLogger("krbench").setLevel(logging.ERROR)
    changes = {key: value() if callable(value) else value for key, value in CASES[name].items()}
    solver = changes.pop("solver", "auto")
    experiment = replace(BASE, **changes)
    kb.run(replace(BASE, n=20))  # loads what the libraries load on first use
    before = psutil.Process().memory_info().rss
    routes = kb.run(experiment, solver=solver).get("route", [""])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (sys.platform == "darwin" or 1024)
    (job,) = open_jobs(Measuring, experiment, None, "cpu", solver)
    return Estimate(job, job.sets).bytes, peak - before, "+".join(sorted(set(routes)))


def main(words):
    print(f"{'case':36}{'estimate':>12}{'peak':>10}{'of limit':>10}  routes")
    spawn, worst = multiprocessing.get_context("spawn"), 0
    for name in (name for name in CASES if not words or any(word in name for word in words)):
        with ProcessPoolExecutor(1, spawn) as process:
            estimate, peak, routes = process.submit(measure, name).result()
        share = peak / (1.5 * estimate + 100e6)
        worst = max(worst, share)
        sizes = f"{estimate / 1e6:9,.0f} MB{peak / 1e6:7,.0f} MB"
        print(f"{name:36}{sizes}{share:10.0%}  {routes}", flush=True)
    return worst > 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
