"""Measure `blend` on the suite's sets, beside CatBoost, `tuned` and `ard`, with an ablation.

    OMP_NUM_THREADS=1 python benchmarks/blend.py --out runs/blend.jsonl

It needs catboost, and downloads the data if they are missing. Each result joins the file as soon
as it is known, and is not computed again, so delete the file after changing a model. Times are
the processor's on one thread, and the wall clock's on more. For those alone:

    python benchmarks/blend.py --out runs/times.jsonl --trials 1 --models blend catboost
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
import torch
from catboost import CatBoostRegressor
from scipy.stats import gmean, norm

import krbench as kb
from krbench._results import suite
from krbench.data._table import SETS as TABLES
from krbench.estimators._blend import mixture
from krbench.estimators._blend.recipes import RECIPES

SETS = sorted(suite.SETS)
SET_ASIDE = SETS[1::3]  # these were first run when the recipe was fixed
SIZES, REFIT_SIZES, TEST_ROWS = (30, 100, 300, 1000), (100, 300), 1000
THREADS = torch.get_num_threads()
clock = time.process_time if THREADS == 1 else time.perf_counter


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


def scores(y, mean, deviation=None):
    found = {"rmse": np.sqrt(np.mean((mean - y) ** 2))}
    if deviation is not None:
        found["nlpd"] = -norm.logpdf(y, mean, deviation).mean()
        found["coverage"] = np.mean(np.abs(mean - y) <= norm.ppf(0.95) * deviation)
    return found


def catboost(train, test, _):
    """Its defaults, on the table's own columns and categories."""
    old, new = train.frame.rename(columns=str), test.frame.rename(columns=str)
    words = list(old.select_dtypes("category"))
    for frame in (old, new):
        frame[words] = frame[words].astype(object).fillna("missing")
    model = CatBoostRegressor(verbose=0, allow_writing_files=False, thread_count=THREADS)
    start = clock()
    mean = model.fit(old, train.y[:, 0], cat_features=words).predict(new, thread_count=THREADS)
    return {"catboost": scores(test.y[:, 0], mean) | {"seconds": clock() - start}}


def blend(train, test, _):
    """With each member's time, and the same fit weighed again without that member."""
    seconds, rows, fit_member = [], [], mixture.fit_member

    def timed(recipe, given):
        start = clock()
        member = fit_member(recipe, given)
        seconds.append(clock() - start)
        rows.append(given)
        return member

    with patch.object(mixture, "fit_member", timed):
        start = clock()
        fitted = kb.estimators.Blend().fit(train)
    mean = fitted.predict(test.x)
    total = clock() - start
    found = {"blend": scores(test.y, mean, fitted.deviation(test.x)) | {"seconds": total}}
    members = fitted.mixture.members
    for name, own in zip(RECIPES, [*seconds, 0], strict=False):
        others = mixture.Mixture.of({k: v for k, v in members.items() if k != name}, rows[0])
        mean = replace(fitted, mixture=others).predict(test.x)
        found[f"without {name}"] = scores(test.y, mean) | {"seconds": total - own}
    return found


def refitted(train, test, name):
    return {name: scores(test.y, REFITTED[name].fit(train).predict(test.x))}


def kernel_model(train, test, name):
    estimator = kb.estimators.Tuned() if name == "tuned" else kb.estimators.ARD()
    fitted = estimator.fit(replace(train, kernel=kb.kernels.Matern()))
    return {name: scores(test.y, fitted.predict(test.x), fitted.deviation(test.x))}


MODELS = {"blend": blend, "catboost": catboost, "tuned": kernel_model, "ard": kernel_model}
MODELS |= dict.fromkeys(REFITTED, refitted)


def draws(name, trials):
    """The rows that a run with these settings has."""
    data = kb.data.Table(name) if name in TABLES else kb.data.UCI(name)
    source = data._open(Path(os.environ.get("KRBENCH_DATA", "datasets")))
    for trial, n in product(range(trials), SIZES):
        if n <= source.pool:
            fold = source.for_trial(trial)
            rows, columns = fold.train(0, trial, n), fold.feature_columns
            train = kb.estimators.Training(rows.x, rows.y, rows.groups, rows.frame, columns=columns)
            yield trial, train, fold.test(0, trial, TEST_ROWS)


def measure(out, sets, models, trials):
    lines = out.read_text().splitlines() if out.exists() else []
    done = {tuple(json.loads(line).values())[:4] for line in lines}
    for name in sets if models else ():
        for (trial, train, test), model in product(draws(name, trials), models):
            cell = {"set": name, "trial": trial, "n": train.n}
            if (*cell.values(), model) in done or (
                model in REFITTED and train.n not in REFIT_SIZES
            ):
                continue
            found = MODELS[model](train, test, model)
            with out.open("a") as file:
                file.writelines(
                    json.dumps(cell | {"model": k} | v) + "\n" for k, v in found.items()
                )


def summary(table):
    """Each set counts once, by its geometric mean over the trials."""
    logs = table.assign(rmse=np.log(table.rmse), seconds=np.log(table.seconds))
    means = logs.groupby(["n", "set", "model"]).mean().unstack()
    models = sorted({*MODELS, *table.model})
    means = means.reindex(columns=pd.MultiIndex.from_product([means.columns.levels[0], models]))
    ratios = np.exp(means.rmse.rsub(means.rmse.blend, axis=0))
    rival, coverage = ratios.catboost.groupby("n"), means.coverage.blend.groupby("n")
    times = np.exp(means.seconds.blend - means.seconds.catboost).groupby("n")
    checks = {
        "sets": rival.count(),
        "RMSE over catboost's: median": rival.median(),
        "  geometric mean": rival.agg(gmean),
        "  share of sets won": rival.agg(lambda each: (each < 1).mean()),
        "  worst": rival.max(),
        "over tuned's: geometric mean": ratios.tuned.groupby("n").agg(gmean),
        "over ard's: geometric mean": ratios.ard.groupby("n").agg(gmean),
        "coverage: mean": coverage.mean(),
        "  least": coverage.min(),
        "NLPD less ard's: median": (means.nlpd.blend - means.nlpd.ard).groupby("n").median(),
        "time over catboost's: median": times.median(),
        "  most": times.max(),
    }
    return pd.DataFrame(checks).T, ratios, means


def report(out):
    table = pd.read_json(out, lines=True)
    aside = table.set.isin(SET_ASIDE)
    for title, part in {"Set aside": table[aside], "The others": table[~aside]}.items():
        if len(part):
            print(f"\n{title}\n{summary(part)[0]}")
    checks, ratios, means = summary(table)
    print(f"\nAll\n{checks}\n\nRMSE over catboost's\n{ratios.catboost.unstack('n')}")
    ablated = 1 / ratios.drop(columns=["blend", "catboost", "tuned", "ard"])
    print(f"\nRMSE over the blend's: geometric mean\n{ablated.groupby('n').agg(gmean).T}")
    print(f"\nThe same, on the worst set\n{ablated.groupby('n').max().T}")
    times = np.exp(means.seconds.sub(means.seconds.blend, axis=0)).filter(like="without")
    print(f"\nTime over the blend's\n{times.groupby('n').mean().T}")
    seconds = np.exp(means.seconds[["blend", "catboost"]])
    print(f"\nSeconds: median\n{seconds.groupby('n').median().T}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/blend.jsonl"))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--trials", type=int, default=2)
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    pd.options.display.float_format = "{:.3f}".format
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    measure(arguments.out, arguments.sets, arguments.models, arguments.trials)
    report(arguments.out)
