"""`krbench.rates`: the exponent of each curve."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from krbench._analysis.curves import data_sets
from krbench._analysis.labels import span
from krbench._analysis.metrics import with_metric
from krbench._analysis.models import Model, models
from krbench._analysis.spread import Spread, coverages
from krbench._analysis.table import tidy
from krbench._base.checks import integer
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note, say

_EXPONENTS = ("capacity", "source")
# How far log y may stray from its line, as a share of its range. A slope that drifts from −1 to
# −0.7 along the curve strays this far.
_MOST_BEND = 0.03


def _bends(logs: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the curve leaves its line by more than matters, and more than its trials scatter."""
    bend = residuals.mean(axis=0)
    if np.abs(bend).max() <= _MOST_BEND * np.ptp(logs.mean(axis=0)) + 1e-9:
        return False
    if (count := len(logs)) == 1:
        return True
    # An F test with the fewest degrees of freedom, which holds however the sizes are correlated.
    scatter = residuals.var(axis=0, ddof=1).sum()
    return bool(count * bend @ bend > stdtrit(count - 1, 0.975) ** 2 * scatter)


def _slope(model: Model, y: str, values: pd.DataFrame, notes: list[Note]) -> dict[str, Any]:
    """Each trial gives one slope, since its sizes share rows and are no separate evidence."""
    notes += model.gaps(y, values)
    values = values.dropna(axis=1, how="all").dropna(how="all")
    usable = ((values > 0) & np.isfinite(values)).all()
    if not usable.all():
        where = f"n = {span(values.columns[~usable])}, where some trial has no positive {y}"
        notes.append(Note(f"The slope of {model} leaves out {where}.", warning=True))
    if usable.sum() < 2:
        notes.append(Note(f"{model} has no slope, which takes two sizes.", warning=True))
        return {}
    sizes = values.columns[usable]
    spread, x = Spread.along(model, y, sizes, sizes[0]), np.log(sizes.to_numpy(float))
    x, logs = x - x.mean(), np.log(spread.draws)
    slopes = logs @ x / (x @ x)
    if _bends(logs, logs - logs.mean(axis=1, keepdims=True) - np.outer(slopes, x)):
        steps = np.diff(logs.mean(axis=0)) / np.diff(x)
        text = (
            f"{model} is not a power law from n = {span(sizes)}: from one size to the next its "
            f"slope ranges from {steps.min():.2f} to {steps.max():.2f}. Raise n_min past any "
            "peak; near a noise floor, use y=excess_risk."
        )
        notes.append(Note(text, warning=True))
    found = spread.estimate(lambda scores: np.log(scores) @ x / (x @ x))
    slope, margin = found.mean, found.margin if np.ptp(logs, axis=0).any() else np.nan
    return {
        "slope": slope,
        "low": slope - margin,
        "high": slope + margin,
        "coverage": spread.coverage,
    }


def _exponents(model: Model, notes: list[Note]) -> dict[str, float]:
    if "capacity" not in model.rows:
        return {}
    trials = model.rows.dropna(subset="capacity").drop_duplicates(["seed", "trial"])
    if (trials["spectrum_decay"] == "exponential").mean() > 0.5:
        text = f"The spectrum of {model} falls exponentially, so capacity and source describe it"
        notes.append(Note(f"{text} poorly.", warning=True))
    return {name: trials[name].astype(float).mean() for name in _EXPONENTS}


def rates(table: pd.DataFrame, y: str = "test_mse", n_min: int | None = None) -> pd.DataFrame:
    """For each curve, the `slope` of log y against log n, and its 95% `low` and `high`.

    It warns where a curve is not a power law. Rows from a run with `spectrum` add the exponents
    `capacity` and `source`.

    Args:
        n_min: Smaller sizes are left out.
    """
    table = with_metric(tidy(table), "y", y)
    least = 0 if n_min is None else integer("n_min", n_min, least=0)
    rows, notes = [], list[Note]()
    for model in models(data_sets(table), table):
        if not (values := model.values(y)).empty:
            slope = _slope(model, y, values.truncate(before=least, axis=1), notes)
            rows.append({"data": model.data, "model": model.name, **slope})
            rows[-1] |= _exponents(model, notes)
    covered = [(row["data"], row["coverage"]) for row in rows if "coverage" in row]
    say(*map(Note, coverages(covered)), *notes)
    if not covered:
        raise KrbenchError(f"No curve has {y} at two sizes. Run more sizes, or lower n_min.")
    exponents = [name for name in _EXPONENTS if name in table]
    return pd.DataFrame(rows, columns=["data", "model", "slope", "low", "high", *exponents])
