"""Each model's best ridge on a data set, by the test rows and by leave-one-out."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np
import pandas as pd

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import grouped
from krbench._analysis.models import shared_sizes
from krbench._results.columns import CHOSEN, REPEATS

RIDGE = ("ridge", "ridge_decay")


@dataclass
class Family:
    """Curves that differ in their ridge alone. `n` is None where nothing is chosen."""

    curves: list[Curve]
    risk: str
    means: pd.DataFrame  # a row for each n, and a column for each curve
    n: int | None = None

    @property
    def tunes(self) -> bool:
        return self.curves[0].settings["ridge"] is None and any(map(self.curves[0].has, CHOSEN))

    @property
    def sizes_with_a_choice(self) -> pd.Index:
        return self.means.index[self.means.count(axis=1) > (not self.tunes)]

    @property
    def best(self) -> Curve:
        """By its mean, as in `compare`."""
        return self.curves[np.nanargmin(self.means.reindex([self.n]))]


def families(data: DataSet, risk: str) -> list[Family]:
    """Each chooses at the largest n at which all have a choice, or else at its own largest."""
    result = []
    for curves in grouped(
        data.curves, lambda curve: tuple(v for k, v in curve.settings.items() if k not in RIDGE)
    ):
        if having := [curve for curve in curves if curve.has(risk)]:
            means = pd.concat([curve.means(risk) for curve in having], axis=1).sort_index()
            result.append(Family(having, risk, means))
    choosing = [family for family in result if len(family.sizes_with_a_choice)]
    shared = shared_sizes(family.sizes_with_a_choice for family in choosing)
    for family in choosing:
        family.n = shared[-1] if shared else family.sizes_with_a_choice[-1]
    return result


@dataclass
class Pick:
    """The ridge that leave-one-out picks in most trials, and the median test MSE of their picks."""

    curve: Curve
    votes: int
    trials: int
    test_mse: float
    optimistic: bool  # a trial of several fits has seen more than n labels


def leave_one_out(curves: Sequence[Curve], n: int) -> Pick | None:
    cells = {
        i: c.rows.loc[n] for i, c in enumerate(curves) if c.has("loo_mse") and n in c.rows.index
    }
    if len(cells) < 2:
        return None
    trials = pd.concat(cells).dropna(subset=["loo_mse", "test_mse"]).sort_values("loo_mse")
    trials = trials[trials.groupby(list(REPEATS))["loo_mse"].transform("size") > 1]
    if (picks := trials.groupby(list(REPEATS)).head(1)).empty:
        return None
    chosen = sorted(picks.index.get_level_values(0))
    usual, risk, several = mode(chosen), picks["test_mse"].median(), picks["fits"].max() > 1
    return Pick(curves[usual], chosen.count(usual), len(chosen), risk, bool(several))
