"""The figures of docs/blend.md: `blend` in the suite's shipped rows, and what each part earns.

    python benchmarks/blend.py
    OMP_NUM_THREADS=1 python benchmarks/blend.py --ablate runs/blend.jsonl

The first computes nothing. The second downloads the data if they are missing. Each result joins
its file as soon as it is known, and is not computed again, so delete the file after a change.
"""

import argparse
import json
import logging
import os
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean

import krbench as kb
from krbench._results import suite
from krbench._run.benchmark import DATA
from krbench.estimators._blend import mixture
from krbench.estimators._blend.recipes import RECIPES

SETS = sorted(suite.SETS)
SET_ASIDE = SETS[1::3]  # these were first run when the recipe was fixed
SIZES, REFIT_SIZES, TRIALS, TEST_ROWS = (30, 100, 300, 1000), (100, 300), 2, 1000


def standing(rows):
    """Each set counts once, by its means over the trials."""
    rows = rows.assign(model=(rows.kernel + " " + rows.estimator).str.removeprefix("none "))
    scores = ["test_mse", "test_nlpd", "coverage", "seconds"]
    means = rows.groupby(["n", "data.set", "model"])[scores].mean().unstack()
    means = means[means.test_mse.blend.notna()]
    ratios = np.sqrt(means.test_mse.rdiv(means.test_mse.blend, axis=0)).drop(columns="blend")
    best, coverage = ratios.max(axis=1), means.coverage.blend.groupby("n")
    times = (means.seconds.blend / means.seconds.catboost).groupby("n")
    nlpd = means.test_nlpd.blend - means.test_nlpd["matern ard"]
    checks = {
        "sets": coverage.count(),
        **{f"RMSE over {name}'s: median": ratios[name].groupby("n").median() for name in ratios},
        "sets won against catboost": (ratios.catboost < 1).groupby("n").sum(),
        "the worst set against catboost": ratios.catboost.groupby("n").max(),
        "sets won against all": (best < 1).groupby("n").sum(),
        "coverage: mean": coverage.mean(),
        "  least": coverage.min(),
        "NLPD less ard's: median": nlpd.groupby("n").median(),
        "seconds: median": means.seconds.blend.groupby("n").median(),
        "time over catboost's: median": times.median(),
        "  most": times.max(),
    }
    losses = pd.DataFrame({"RMSE over": best, "that of": ratios.idxmax(axis=1)})[best > 1.03]
    return pd.DataFrame(checks).T, losses


def changed(change):
    recipes = {name: change(recipe) for name, recipe in RECIPES.items()}
    return type("Changed", (kb.estimators.Blend,), {"_recipes": recipes})()


def without_waves(recipe):
    return replace(recipe, curved={k: v for k, v in recipe.curved.items() if k != "waves"})


REFITTED = {
    "no logarithm": changed(lambda recipe: replace(recipe, warped=False)),
    "constant noise": changed(lambda recipe: replace(recipe, varied=False)),
    "no robust weights": changed(lambda recipe: replace(recipe, robust=False)),
    "no waves": changed(without_waves),
}


def scores(fitted, test):
    return {"rmse": np.sqrt(np.mean((fitted.predict(test.x) - test.y) ** 2))}


def blend(train, test):
    """The whole fit, and the same fit weighed again without each member, with that one's time."""
    seconds, rows, fit_member = [], [], mixture.fit_member

    def timed(recipe, given):
        start = time.process_time()
        member = fit_member(recipe, given)
        seconds.append(time.process_time() - start)
        rows.append(given)
        return member

    with patch.object(mixture, "fit_member", timed):
        start = time.process_time()
        fitted = kb.estimators.Blend().fit(train)
    found = {"blend": scores(fitted, test)}
    total, members = time.process_time() - start, fitted.mixture.members
    for name, own in zip(RECIPES, [*seconds, 0], strict=False):
        others = mixture.Mixture.of({k: v for k, v in members.items() if k != name}, rows[0])
        found[f"no {name}"] = scores(replace(fitted, mixture=others), test) | {"time": own / total}
    return found


def draws(name):
    """The rows that a run with these settings has."""
    source = DATA[name](name)._open(Path(os.environ.get("KRBENCH_DATA", "datasets")))
    for trial, n in product(range(TRIALS), SIZES):
        if n <= source.pool:
            fold = source.for_trial(trial)
            rows, columns = fold.train(0, trial, n), fold.feature_columns
            train = kb.estimators.Training(rows.x, rows.y, rows.groups, rows.frame, columns=columns)
            yield trial, train, fold.test(0, trial, TEST_ROWS)


def ablate(out):
    out.parent.mkdir(parents=True, exist_ok=True)
    out.touch()
    done = {tuple(json.loads(line).values())[:3] for line in out.read_text().splitlines()}
    for name in SETS:
        for trial, train, test in draws(name):
            cell = {"set": name, "trial": trial, "n": train.n}
            if tuple(cell.values()) in done:
                continue
            found = blend(train, test)
            if train.n in REFIT_SIZES:
                found |= {part: scores(model.fit(train), test) for part, model in REFITTED.items()}
            with out.open("a") as file:
                file.writelines(json.dumps(cell | {"part": k} | v) + "\n" for k, v in found.items())
    table = pd.read_json(out, lines=True)
    rmse = table.groupby(["n", "set", "part"]).rmse.agg(gmean).unstack()
    ratios = rmse.div(rmse.pop("blend"), axis=0).groupby("n")
    print(f"\nRMSE over the blend's: geometric mean\n{ratios.agg(gmean).T}")
    print(f"\nThe same, on the worst set\n{ratios.max().T}")
    print(f"\nThe part's share of the time\n{table.pivot_table('time', 'part', 'n')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ablate", type=Path, metavar="FILE")
    out = parser.parse_args().ablate
    logging.disable(logging.WARNING)
    pd.options.display.float_format = "{:.3f}".format
    if out:
        ablate(out)
    else:
        shipped = kb.reference()
        checks, losses = standing(shipped)
        aside, _ = standing(shipped[shipped["data.set"].isin(SET_ASIDE)])
        print(f"All sets\n{checks}\n\nSet aside\n{aside}\n\nWhere it loses\n{losses.to_string()}")
