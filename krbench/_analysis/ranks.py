"""`krbench.ranks`: which model is best across data sets at each n, and how surely."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads its slow `stats` on first use

from krbench._analysis.compare import Comparison, models_with
from krbench._analysis.contest import LEVEL, Contest, excess_over, holm, verdict
from krbench._analysis.labels import counted, grouped, span
from krbench._analysis.metrics import ADDITIVE
from krbench._analysis.models import Model
from krbench._analysis.text import at_sizes
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note, say

COLUMNS = [
    *("n", "model", "rank", "ratio", "sets", "rank_low", "rank_high", "ratio_low", "ratio_high"),
    *("wins", "p_value", "verdict", "failed", "imprecise"),
]
NO_RANKS = "No data set has every model at one n, so there are no ranks. Filter the table."
_RESAMPLES = 4000
LEAST_SETS = 6  # with fewer, winning on every one is no rarer than 5%


def _interval(values: np.ndarray, step: float) -> np.ndarray:
    """The low and high edge for the mean of each column, over its rows.

    The bootstrap of the t statistic follows a skew. It is never narrower than Student's interval.
    Rows that all agree show no spread, though a share of others may differ, by at least a `step`.
    """
    if (count := len(values)) < 2:
        return np.full((2, values.shape[1]), np.nan)
    mean, stderr = values.mean(axis=0), values.std(axis=0) / np.sqrt(count - 1)
    student = scipy.special.stdtrit(count - 1, 0.975)
    # A resample of equal rows has no spread to divide by.
    least = np.fmax(step * (1 - 0.05 ** (1 / count)) / student, stderr / 10)
    weights = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES) / count
    shifts = weights @ (values - mean)
    variances = np.maximum(weights @ (values - mean) ** 2 - shifts**2, 0) / (count - 1)
    ts = np.quantile(shifts / np.maximum(np.sqrt(variances), least), [0.975, 0.025], axis=0)
    margins = np.fmax(ts * [[1], [-1]] * stderr, student * np.maximum(stderr, least))
    return mean + [[-1], [1]] * np.nan_to_num(margins)


def _signed_rank_test(gaps: np.ndarray) -> tuple[float, float]:
    """Wilcoxon's p-value, and a number whose sign is that of the gaps' tendency."""
    if len(gaps) < LEAST_SETS or not gaps.any():
        return 1.0 if len(gaps) >= LEAST_SETS else np.nan, 0.0
    gaps = np.nan_to_num(gaps)  # a failure is the largest gap, and SciPy wants it finite
    signed = np.sign(gaps[gaps != 0]) @ scipy.stats.rankdata(np.abs(gaps[gaps != 0]))
    return scipy.stats.wilcoxon(gaps).pvalue, signed


def _against(losses: np.ndarray, base: int, *, additive: bool) -> dict[str, Any]:
    gaps = excess_over(losses, losses[:, [base]])
    wins = (gaps < 0).mean(axis=0)
    if not additive and (losses > 0).all():
        gaps = np.where(gaps == 0, 0, np.log(losses / losses[:, [base]]))
    raw, signs = np.transpose([_signed_rank_test(column) for column in gaps.T])
    p_values = np.insert(holm(np.delete(raw, base)), base, np.nan)
    return {"wins": wins, "p_value": p_values, "verdict": list(map(verdict, p_values, signs))}


def _at_one_size(contests: Sequence[Contest], reference: str | None) -> pd.DataFrame:
    """Of contests between the same models."""
    names, additive = list(contests[0].entries), contests[0].metric in ADDITIVE
    losses = np.array([[contest.losses[name] for name in names] for contest in contests])
    signs = np.sign(excess_over(losses[:, :, None], losses[:, None, :]))
    places, best = (len(names) + 1 + signs.sum(axis=2)) / 2, losses.min(axis=1, keepdims=True)
    logs = np.where(excess_over(losses, best) == 0, 0, np.log(losses / best))
    logs[(best[:, 0] < 0) | additive] = np.nan
    lead = np.nan_to_num(np.median(np.sort(logs)[:, :2].max(axis=1)), posinf=0)  # over the second
    rows = pd.DataFrame({"n": contests[0].n, "model": names, "sets": len(contests)})
    rows["rank"], rows["ratio"] = places.mean(axis=0), np.exp(logs.mean(axis=0))
    rows["rank_low"], rows["rank_high"] = _interval(places, 1).clip(1, len(names))
    rows["ratio_low"], rows["ratio_high"] = np.exp(_interval(logs, lead)).clip(1)
    rows["failed"] = np.isinf(losses).sum(axis=0)
    rows["imprecise"] = [any(contest.imprecise(name) for contest in contests) for name in names]
    order = rows.sort_values(["rank", "ratio"], kind="stable").index
    base = reference or names[order[0]]
    rows["winner"], rows["verdict"] = rows["rank"] == rows["rank"].min(), "untested"
    if base in names:
        rows = rows.assign(**_against(losses, names.index(base), additive=additive))
    if reference:
        rows.loc[rows["model"] == base, "verdict"] = "reference"
    else:  # a model may share the best rank and still be told apart
        rows["winner"] &= rows["verdict"] != "worse"
        rows.loc[rows["winner"], "verdict"] = "best"
    return rows.loc[order]


class Ranks:
    """At each n, the models that ran at it, over the data sets on which they all did.

    `rows` has the public columns, and `winner` for the best mean rank.
    """

    def __init__(
        self, all_models: Sequence[Model], metric: str = "test_mse", reference: str | None = None
    ) -> None:
        self.compared = Comparison(all_models, metric, "any", reference)
        self.metric, self.reference = metric, self.compared.reference
        self.notes, tables = list(dict.fromkeys(self.compared.notes)), []
        contests = [each for each in self.compared.contests if each.finished]
        everyone = dict.fromkeys(name for each in contests for name in each.entries)
        absent, partial = list[tuple[str, int]](), list[tuple[str, int]]()
        for at_n in grouped(sorted(contests, key=lambda each: each.n), lambda each: each.n):
            ran = {name for each in at_n for name in each.entries}
            whole = [each for each in at_n if len(each.entries) == len(ran)]
            partial += [(each.data, each.n) for each in at_n if each not in whole]
            if whole and len(ran) >= min(2, len(everyone)):
                absent += [(name, at_n[0].n) for name in everyone if name not in ran]
                with np.errstate(divide="ignore", invalid="ignore"):
                    tables.append(_at_one_size(whole, self.reference))
        self.rows = pd.concat(tables or [pd.DataFrame()], ignore_index=True)
        self.rows = self.rows.reindex(columns=[*COLUMNS, "winner"])
        self.notes += [Note(f"Not ranked, as not run: {at_sizes(absent)}.")] * bool(absent)
        text = f"Left out of the ranks, as some model was not run there: {at_sizes(partial)}."
        self.notes += [Note(text, warning=True)] * bool(partial)
        self._note_few_sets()

    def _note_few_sets(self) -> None:
        rivals = self.rows.groupby("n")["model"].transform("size") - 1
        few = self.rows[rivals * 2.0 ** (1 - self.rows["sets"]) >= LEVEL]
        if len(few):
            least = int(np.log2(rivals[few.index].max() / LEVEL)) + 2
            text = (
                f"With {counted(few['sets'], 'data set')} at n = {span(few['n'])}, there are too "
                f"few for a test across them, which takes {least}, and the intervals are rough."
            )
            self.notes.append(Note(text))

    @property
    def shown(self) -> pd.DataFrame:
        """The rows at which several models met on several data sets. Others would put in kinks."""
        return self.rows[(self.rows["sets"] > 1) & self.compared.paired]

    @property
    def order(self) -> list[str]:
        """The models that are shown, by their rank at the largest size that each has."""
        last = self.shown.drop_duplicates("model", keep="last")
        return list(last.sort_values("rank", kind="stable")["model"])


def ranks(
    table: pd.DataFrame, metric: str = "test_mse", reference: str | None = None
) -> pd.DataFrame:
    """For each n and model: its mean `rank` over data sets, and its `ratio` to each set's best.

    The ratio is a geometric mean. Both have 95% intervals, from resampling whole data sets. `wins`
    is the share of sets on which the model beats the reference, and `p_value` is Wilcoxon's, with
    Holm's correction. A model is last on a set where it failed.

    Args:
        metric: A column in which lower is better, or "coverage", in which nearest to 90% is.
        reference: A model's name, or a part of it. By default the best mean rank at that n.
    """
    name = None if reference is None else str(reference)
    ranked = Ranks(models_with(table, metric), metric, name)
    ranked.compared.require_contests()
    say(*ranked.notes)
    if ranked.rows.empty:
        raise KrbenchError(NO_RANKS)
    return ranked.rows[COLUMNS]
