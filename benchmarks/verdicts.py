"""How often `compare` tells equal models apart, and how often the intervals of `ranks` hold.

    python benchmarks/verdicts.py [pairs] [eight] [ranks] [runs]

Fits are NumPy's, in tables like those of a run, and the verdicts are krbench's own. `runs` repeats
the first check with `kb.run`, on fewer data sets.
"""

import json
import logging
import sys
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import krbench as kb

ROWS, TESTED, TRIALS, PARTS = 300, 60, 5, 10
SPLITS = ("fixed", "last", "rotate")
SHARED = {"data": "arrays", "kernel": "none", "seed": 0, "d": 2, "status": "ok"}
Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def lines(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """A column of predictions for each feature, from that feature alone."""
    centred = x - x.mean(0)
    return y.mean() + (new - x.mean(0)) * (y @ centred) / (centred**2).sum(0)


def neighbours(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As `lines`, by the nearest row. Such a fit depends much more on its training rows."""
    return y[np.abs(new[:, None] - x).argmin(1)]


def draw(seed: int, weights: Sequence[float], split: str, heavy: bool) -> tuple[np.ndarray, ...]:
    """y = x·weights + ε. Heavy tails are Student's t₃. For `last`, rows are autocorrelated."""
    rng, shape = np.random.default_rng(seed), (ROWS, len(weights) + 1)
    values = rng.standard_t(3, shape) if heavy else rng.normal(size=shape)
    if split == "last":
        values = lfilter([0.75**0.5], [1, -0.5], values, axis=0)
    return values[:, 1:], values[:, 1:] @ weights + values[:, 0]


def table(
    sets: int, weights: Sequence[float], split: str, heavy: bool, n: int = 100, fit: Fit = lines
) -> pd.DataFrame:
    """A model for each feature. Those of features with equal weights are equally good."""
    rows, others = [], np.arange(TESTED) * PARTS // TESTED != np.arange(PARTS)[:, None]
    for seed in range(sets):
        x, y = draw(seed, weights, split, heavy)
        for trial in range(TRIALS):
            fold = trial if split == "rotate" else TRIALS - 1
            test = np.arange(ROWS) // TESTED == fold
            train = np.random.default_rng([seed, trial, 1]).permutation(np.flatnonzero(~test))[:n]
            errors = (fit(x[train], y[train], x[test]) - y[test, None]) ** 2
            for model, squares in enumerate(errors.T):
                row = {"data_digest": f"set{seed}", "estimator": f"x{model}", "trial": trial}
                row |= {"experiment": f"{seed}-{model}", "test_mse": squares.mean()}
                parts = json.dumps((others @ squares / others.sum(1)).tolist())
                row |= {"test_fold": fold} if split == "rotate" else {"test_mse_jackknife": parts}
                rows.append(row)
    protocol = {"n": n, "n_test": TESTED, "pool_rows": ROWS - TESTED, "data.split": split}
    return pd.DataFrame(rows).assign(**SHARED, **protocol)


def told_apart(results: pd.DataFrame) -> float:
    return (kb.compare(results).groupby("data")["p_value"].min() < 0.05).mean()


def beaten(results: pd.DataFrame) -> float:
    """The models are alike, so each stands for a given one."""
    return (kb.compare(results)["verdict"] == "worse").mean()


def held(
    repeats: int, sets: int, models: int = 5, heavy: bool = False, gap: float = 0.15
) -> dict[str, float]:
    """The share of intervals that hold the mean over all sets of the kind. Each n is a repeat."""

    def logs(seed: int, count: int) -> np.ndarray:
        rng, shape = np.random.default_rng(seed), (count, models)
        noise = rng.standard_t(3, shape) if heavy else rng.normal(size=shape)
        return gap * np.arange(models) + 0.3 * noise

    every = logs(0, 500_000)
    truth = {
        "rank": 1 + every.argsort(1).argsort(1).mean(0),
        "ratio": np.exp((every - every.min(1, keepdims=True)).mean(0)),
    }
    names = [[f"set{each}" for each in range(sets)], [f"x{each}" for each in range(models)]]
    index = [range(1, repeats + 1), *names]
    rows = pd.MultiIndex.from_product(index, names=["n", "data_digest", "estimator"]).to_frame(
        False
    )
    errors = np.exp(logs(1, repeats * sets)).ravel()
    result = kb.ranks(rows.assign(**SHARED, test_mse=errors, trial=0, experiment="made up"))
    model = result["model"].str[1:].astype(int)
    return {
        name: (
            (result[f"{name}_low"] <= true[model]) & (true[model] <= result[f"{name}_high"])
        ).mean()
        for name, true in truth.items()
    }


def pairs() -> None:
    print("Told apart, of 400 data sets, with normal and with heavy tails")
    cases = [(split, 100, lines) for split in SPLITS]
    for split, n, fit in [*cases, *(("fixed", 240, fit) for fit in (lines, neighbours))]:
        for name, weights in {"equal": [1, 1], "unequal": [1, 0.7]}.items():
            shares = (told_apart(table(400, weights, split, h, n, fit)) for h in (False, True))
            print(f"  {split}, n={n}, {name} {fit.__name__}:", *map("{:.1%}".format, shares))


def eight() -> None:
    print("One of eight equal models is marked as worse, of 400 data sets; normal and heavy tails")
    for split in SPLITS:
        shares = (beaten(table(400, [1] * 8, split, heavy)) for heavy in (False, True))
        print(f"  {split}:", *map("{:.1%}".format, shares))


def ranks() -> None:
    print("The 95% intervals of five models hold, in 400 repeats")
    for sets in (6, 12, 27):
        kinds = {"close": (False, 0.15), "heavy tails": (True, 0.15), "far apart": (False, 0.7)}
        for kind, arguments in kinds.items():
            found = held(400, sets, 5, *arguments)
            print(f"  {sets} sets, {kind}:", *(f"{key} {found[key]:.1%}" for key in found))


def runs() -> None:
    print("Equal lines told apart, of 60 data sets through kb.run, half with heavy tails")
    picks = [make_column_transformer(("passthrough", [column])) for column in (0, 1)]
    models = [
        kb.estimators.Sklearn(make_pipeline(pick, LinearRegression()), f"x{column}")
        for column, pick in enumerate(picks)
    ]
    for split in SPLITS:
        sets = [kb.data.Arrays(*draw(s, [1, 1], split, s < 30), split=split) for s in range(60)]
        grid = {"n": 100, "decomposition": "none"}
        made = [kb.Experiment(data, estimator=model, **grid) for data in sets for model in models]
        print(f"  {split}: {told_apart(kb.run(made)):.1%}")


if __name__ == "__main__":
    logging.getLogger("krbench").setLevel(logging.ERROR)
    checks = {check.__name__: check for check in (pairs, eight, ranks, runs)}
    for name in sys.argv[1:] or checks:
        checks[name]()
