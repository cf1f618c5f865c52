"""Forecasts beside measured means, and four ways to go past the pilot.

    python benchmarks/forecast.py [NAME ...] [--out DIR] [--fashion DIR] [--figure FILE] [--hard]

It exits 1 if a forecast on MNIST or YearPredictionMSD misses its goal. Fashion-MNIST played no
part in choosing the method. With --out, finished trials are stored and not run again.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import nnls

import krbench as kb

PILOT = 3000
SMALL, LARGE = [50, 100, 200, 500, 1000], [PILOT, 10_000]
LAST_DECADE = [round(n) for n in np.geomspace(PILOT / 10, PILOT, 12)]
GOALS = {**dict.fromkeys(SMALL, 0.1), 10_000: 0.2}
WITH_GOALS = ("mnist", "yearmsd")
PAIRS = {"test_mse": "forecast_mse", "bias": "forecast_bias", "variance": "forecast_variance"}


def experiments(fashion: str | None) -> dict[str, kb.Experiment]:
    images = kb.kernels.RBF(lengthscale=5)
    chosen = {
        "mnist": (kb.data.MNIST(), images),
        "yearmsd": (kb.data.YearMSD(scale="standard"), kb.kernels.RBF()),
        "fashion": (kb.data.FashionMNIST(path=fashion), images),
    }
    return {
        name: kb.Experiment(data=data, kernel=kernel, n=SMALL, pilot=PILOT)
        for name, (data, kernel) in chosen.items()
    }


def hard_cases(out: str | None) -> pd.DataFrame:
    """Interpolants on which the forecast is known to be poor."""
    data, kernels = kb.data, kb.kernels
    cases = {
        "YearPredictionMSD, scale=range": (data.YearMSD(), kernels.RBF(), 500),
        "digits, linear kernel": (data.Digits(), kernels.Linear(), 300),
        "synthetic, d=2": (data.Synthetic(d=2), kernels.RBF(), 30),
        "synthetic, exponential decay": (data.Synthetic(decay="exponential"), kernels.Linear(), 25),
        "synthetic, default": (data.Synthetic(), kernels.RBF(), 4000),
    }
    rows = {}
    for name, (chosen, kernel, n) in cases.items():
        experiment = kb.Experiment(chosen, kernel, n=n, ridge=0, extras=["forecast"], pilot=1000)
        rows[name] = kb.run(experiment, out)[["n", "test_mse", "forecast_mse"]].mean()
    return pd.DataFrame(rows).T


def held(curve: pd.Series, n: int) -> float:
    return curve[PILOT]


def power_law(curve: pd.Series, n: int) -> float:
    power = np.polyfit(np.log(curve.index), np.log(curve), 1)[0]
    return curve[PILOT] * (n / PILOT) ** power


def power_law_with_floor(curve: pd.Series, n: int) -> float:
    def fitted(power: float) -> tuple[float, float]:
        terms = np.column_stack([np.ones(len(curve)), (curve.index / PILOT) ** -power])
        (floor, excess), error = nnls(terms / curve.to_numpy()[:, None], np.ones(len(curve)))
        return error, curve[PILOT] * (floor + excess * (n / PILOT) ** -power) / (floor + excess)

    return min(map(fitted, np.geomspace(0.02, 4, 100)))[1]


def other_ways(forecast: pd.DataFrame, n: int) -> pd.DataFrame:
    """Each continues a trial's forecast curve, from the pilot's last decade."""
    curves = forecast.pivot_table("forecast_mse", "n", ["ridge", "trial"])
    ways = {
        way.__name__: curves.loc[LAST_DECADE].apply(way, n=n)
        for way in (held, power_law, power_law_with_floor)
    }
    return pd.DataFrame({"spectrum_tail": curves.loc[n], **ways}).groupby("ridge").mean()


def compare(experiment: kb.Experiment, out: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The means side by side, and each way's relative error at the largest size."""
    large = replace(experiment, n=LARGE, trials=3, decomposition="none")
    measured = kb.run([experiment, large], out).groupby(["ridge", "n"])[list(PAIRS)].mean()
    forecast = kb.forecast(replace(experiment, n=[*SMALL, *LAST_DECADE, *LARGE]), out)
    by_cell = forecast.groupby(["ridge", "n"])
    table = measured[["test_mse"]].assign(forecast_mse=by_cell.forecast_mse.mean())
    for name, predicted in PAIRS.items():
        table[f"{name} error"] = by_cell[predicted].mean() / measured[name] - 1
    table["one pilot's deviation"] = by_cell.forecast_mse.std() / measured.test_mse
    largest = measured.test_mse.xs(LARGE[-1], level="n")
    return table, other_ways(forecast, LARGE[-1]).div(largest, axis=0) - 1


def draw(experiment: kb.Experiment, out: str | None, path: str) -> None:
    """A small pilot, so that most of the curve is extrapolated."""
    shown = replace(experiment, n="log:20:4000:10", ridge=[0, 1e-3], trials=3, pilot=500)
    kb.plot(kb.run(replace(shown, extras=["forecast"]), out)).savefig(path, dpi=90)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="mnist, yearmsd or fashion; by default all")
    parser.add_argument("--out", help="a folder that keeps finished trials")
    parser.add_argument("--fashion", help="Fashion-MNIST's folder, in place of a download")
    parser.add_argument("--figure", help="draw MNIST's curves to this file")
    parser.add_argument("--hard", action="store_true", help="add cases where forecasts fail")
    arguments = parser.parse_args()
    known, misses = experiments(arguments.fashion), []
    if unknown := set(arguments.names) - set(known):
        parser.error(f"choose from {', '.join(known)}, not {', '.join(unknown)}")

    for name in arguments.names or known:
        table, ways = compare(known[name], arguments.out)
        plain = {"test_mse": "{:.4g}".format, "forecast_mse": "{:.4g}".format}
        percent = "{:+.1%}".format
        print(f"\n{name}\n{table.to_string(formatters=plain, float_format=percent, na_rep='')}")
        print(f"\nerror at n = {LARGE[-1]:,}\n{ways.to_string(float_format=percent)}")
        for (ridge, n), error in table["test_mse error"].items():
            if name in WITH_GOALS and n in GOALS and not abs(error) <= GOALS[n]:
                misses.append(f"missed: {name}, ridge={ridge:g}, n={n}: {error:+.1%}")
    if arguments.hard:
        print(hard_cases(arguments.out).to_string(float_format="{:.4g}".format))
    if arguments.figure:
        draw(known["mnist"], arguments.out, arguments.figure)
    print(*misses, sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
