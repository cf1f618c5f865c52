"""Forecasts and their intervals beside measured means: the figures of docs/forecast.md.

    python benchmarks/forecast.py [PART ...] [--out DIR] [--fashion DIR]

It exits 1 if a goal is missed. With --out, finished trials are stored and not run again.
"""

import argparse
import logging
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn import datasets

import krbench as kb

# The tail's constants were set on the first six, and the interval's weights on all twelve.
FIRST = ["yacht", "concrete", "wine", "pol", "bike", "protein"]
SECOND = ["energy", "airfoil", "skillcraft", "elevators", "kin40k", "keggdirected"]
SETS = {
    "first six": {name: kb.data.UCI(name) for name in FIRST},
    "second six": {name: kb.data.UCI(name) for name in SECOND},
    "other": {
        "diabetes": kb.data.Arrays(*datasets.load_diabetes(return_X_y=True), scale="standard"),
        "cancer": kb.data.Arrays(*datasets.load_breast_cancer(return_X_y=True), scale="standard"),
        "digits": kb.data.Digits(),
        "mnist": kb.data.MNIST(),
        "yearmsd": kb.data.YearMSD(scale="standard"),
    },
}
KERNELS = [kb.kernels.RBF(), kb.kernels.Matern(), kb.kernels.Laplace()]
PILOTS, MULTIPLES = [30, 100, 300], [1, 3, 10]
LEAST_HELD, MOST_WIDTH = 0.7, 3
CURVE_POINT = ["kernel", "ridge", "n"]


def show(table: pd.DataFrame, style: str = "{:.3g}") -> None:
    print(f"\n{table.to_string(float_format=style.format, na_rep='')}")


def cases_of(data, out: str | None) -> pd.DataFrame:
    """A row for each forecast from one pilot, with the mean that was measured at its cell."""
    base = kb.Experiment(data, n_test=1000, decomposition="none")
    pool = kb.forecast(replace(base, n="all", ridge=1, trials=1, pilot=10)).n[0]
    sizes = {pilot: [pilot * m for m in MULTIPLES if pilot * m <= pool] for pilot in PILOTS}
    every = {n for each in sizes.values() for n in each}
    trials = {10: [n for n in every if n <= 1000], 3: [n for n in every if n > 1000]}
    fitted = [
        replace(base, kernel=k, n=n, trials=t) for k in KERNELS for t, n in trials.items() if n
    ]
    piloted = [
        replace(base, kernel=k, n=n, pilot=p) for k in KERNELS for p, n in sizes.items() if n
    ]
    measured = kb.run(fitted, out).groupby(CURVE_POINT).test_mse.mean()
    return kb.forecast(piloted, out).join(measured, on=CURVE_POINT)


def scores(cases: pd.DataFrame, *by: str) -> pd.DataFrame:
    cases = cases.assign(
        held=cases.test_mse.between(cases.forecast_low, cases.forecast_high),
        width=cases.forecast_high / cases.forecast_low,
        factor=np.exp(np.log(cases.forecast_mse / cases.test_mse).abs()),
    )
    return cases.groupby(list(by)).agg(
        cases=("held", "size"),
        held=("held", "mean"),
        median_width=("width", "median"),
        median_factor=("factor", "median"),
        within_40_percent=("factor", lambda factor: (factor <= 1.4).mean()),
    )


def intervals(arguments: argparse.Namespace) -> list[str]:
    cases = pd.concat(
        cases_of(data, arguments.out).assign(sets=group, set=name)
        for group, named in SETS.items()
        for name, data in named.items()
    )
    print(f"\n{cases.forecast_mse.isna().sum()} of {len(cases)} forecasts are empty")
    cases = cases.dropna(subset="forecast_mse").assign(multiple=lambda rows: rows.n // rows.pilot)
    overall, past = scores(cases, "sets", "multiple"), cases[cases.multiple > 1]
    show(overall)
    for by in (["sets", "set"], ["multiple", "pilot"], ["kernel", "ridge"]):
        show(scores(past, *by))
    other = overall.loc["other"]
    goals = {f"coverage at {m} times the pilot": other.held[m] >= LEAST_HELD for m in (3, 10)}
    goals["width at 10 times the pilot"] = other.median_width[10] <= MOST_WIDTH
    return [goal for goal, met in goals.items() if not met]


def errors(measured: pd.DataFrame, forecast: pd.DataFrame) -> pd.DataFrame:
    """The relative error of the mean forecast of the test MSE, the bias and the variance."""
    pairs = {"test_mse": "forecast_mse", "bias": "forecast_bias", "variance": "forecast_variance"}
    means = measured.groupby(CURVE_POINT)[list(pairs)].mean()
    predicted = forecast.groupby(CURVE_POINT)[list(pairs.values())].mean()
    return predicted.set_axis(list(pairs), axis=1) / means - 1


def sphere(arguments: argparse.Namespace) -> list[str]:
    data = kb.data.Synthetic(d=24, decay="isotropic", design="sphere", target="harmonics")
    base = kb.Experiment(data, n=[10, 60, 150, 700, 1500], ridge=[0, 1e-3], trials=10)
    kernels = [*KERNELS, kb.kernels.Polynomial(), kb.kernels.NTK()]
    table = kb.run([replace(base, kernel=k, extras=["forecast"]) for k in kernels], arguments.out)
    worst = errors(table, table).abs().groupby("kernel").max()
    show(worst, "{:.1%}")
    goals = {"variance": 0.05, "bias": 0.15}
    return [f"{name} on the sphere" for name, most in goals.items() if worst[name].max() > most]


def large(arguments: argparse.Namespace) -> list[str]:
    """Data with many features, at sizes within the default pilot."""
    images, misses = kb.kernels.RBF(lengthscale=5), []
    chosen = [(kb.data.MNIST(), images), (kb.data.YearMSD(scale="standard"), kb.kernels.RBF())]
    if arguments.fashion:
        chosen.append((kb.data.FashionMNIST(path=arguments.fashion), images))
    for data, kernel in chosen:
        experiment = kb.Experiment(data, kernel, n=[50, 100, 200, 500, 1000])
        table = errors(kb.run(experiment, arguments.out), kb.forecast(experiment, arguments.out))
        show(table.rename_axis(columns=data.name), "{:+.1%}")
        misses += [f"test MSE on {data.name}"] * bool(table.test_mse.abs().max() > 0.1)
    return misses


def hard(arguments: argparse.Namespace) -> list[str]:
    """Interpolants on which the forecast is known to be poor."""
    data, kernels = kb.data, kb.kernels
    cases = {
        "YearPredictionMSD, scale=range": (data.YearMSD(), kernels.RBF(), 500),
        "digits, linear kernel": (data.Digits(), kernels.Linear(), 300),
        "synthetic, d=2": (data.Synthetic(d=2), kernels.RBF(), 30),
        "synthetic, exponential decay": (data.Synthetic(decay="exponential"), kernels.Linear(), 25),
        "synthetic, default": (data.Synthetic(), kernels.RBF(), 4000),
    }
    rows, shown = {}, ["n", "test_mse", "forecast_mse", "forecast_low", "forecast_high"]
    for name, (chosen, kernel, n) in cases.items():
        experiment = kb.Experiment(chosen, kernel, n=n, ridge=0, extras=["forecast"], pilot=1000)
        rows[name] = kb.run(experiment, arguments.out)[shown].mean()
    show(pd.DataFrame(rows).T, "{:.4g}")
    return []


PARTS = {part.__name__: part for part in (intervals, sphere, large, hard)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--out", help="a folder that keeps finished trials")
    parser.add_argument("--fashion", help="Fashion-MNIST's folder, to add it to `large`")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}, not {', '.join(unknown)}")
    logging.getLogger("krbench").setLevel(logging.ERROR)
    misses = [miss for name in arguments.parts or PARTS for miss in PARTS[name](arguments)]
    for miss in misses:
        print(f"missed: {miss}")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
