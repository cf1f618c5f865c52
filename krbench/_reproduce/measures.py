"""The few measurements that the rules are made of. A missing value never passes a rule."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis import peaks

PEAK = "A peak is the highest local maximum that is 10% above the lowest point on each side."


def split(rows: pd.DataFrame, key: str) -> Iterator[tuple[Any, pd.DataFrame]]:
    yield from rows.groupby(key)


def medians(rows: pd.DataFrame, metric: str, x: str = "n") -> pd.Series:
    """One curve, pooled over seeds and trials and over nothing else."""
    assert not rows.duplicated([x, "seed", "trial"]).any()
    return rows.groupby(x)[metric].agg(lambda values: values.median(skipna=False))


def peak(curve: pd.Series) -> int | None:
    """Of the medians alone, as if many trials agreed on them."""
    assert np.isfinite(curve).all()
    return peaks.peak(curve.to_frame("median").assign(low=curve, high=curve, trials=np.inf))


def peaks_within(curve: pd.Series, low: float, high: float, axis: str = "n") -> tuple[bool, str]:
    top = peak(curve)
    if top is None:
        return False, "no peak"
    return low <= top <= high, f"peak at {axis} = {top}"


def slope(curve: pd.Series) -> float:
    """Of the least-squares line on logarithmic axes."""
    if len(curve) < 2 or not (curve > 0).all():
        return np.nan
    return float(np.polyfit(np.log(curve.index.to_numpy(float)), np.log(curve), 1)[0])


def fitted_scale(target: pd.Series, curve: pd.Series) -> float:
    """The median ratio, which is the constant that `plot` fits too."""
    return float((target / curve).median())


def worst_factor(ratios: pd.Series) -> float:
    """How far the ratios get from 1, in either direction."""
    return float(pd.concat([ratios, 1 / ratios]).abs().max(skipna=False))


def spread(ratios: pd.Series) -> float:
    return float(ratios.max(skipna=False) / ratios.min(skipna=False))


def theta(ridge_decay: float) -> str:
    return f"ϑ = {Fraction(ridge_decay).limit_denominator(100)}"
