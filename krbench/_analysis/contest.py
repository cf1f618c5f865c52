"""The models of one data set at one size: their places, and the verdict that all outputs give."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from krbench._analysis.metrics import ADDITIVE, TARGETS, rounding_level
from krbench._analysis.models import Cells, Model, sound
from krbench._analysis.spread import Spread

LEVEL = 0.05
_ROUNDING = 1e-9  # one model, solved by two routes, differs from itself by less


def holm(p_values: np.ndarray) -> np.ndarray:
    """An empty p-value stays empty, and counts as a test that rejects nothing."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def verdict(p_value: float, excess: float) -> str:
    """Of a model whose loss is higher than the reference's by `excess`."""
    if np.isnan(p_value):
        return "untested"
    return "tied" if p_value >= LEVEL else "worse" if excess > 0 else "better"


def excess_over(losses: Any, base: Any) -> Any:
    """The difference, which is 0 where it is rounding, or where both are infinite."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(losses, base, rtol=_ROUNDING, atol=0), 0.0, losses - base)


class Contest:
    """`entries` has the cells of each model that ran at this size, and `model` is any of them."""

    def __init__(self, model: Model, n: int, entries: Mapping[str, Cells], metric: str) -> None:
        self.data, self.n, self.entries, self.metric = model.data, n, entries, metric
        self.finished = [name for name, cells in entries.items() if sound(cells, metric)]
        self.losses = dict.fromkeys(entries, np.inf)  # lower is better, and a failure is last
        columns = [entries[name] for name in self.finished]
        self.trials = len(set(columns[0]).intersection(*columns)) if columns else 0
        if self.trials:
            # The time of a fit does not depend on the test rows.
            self._spread = Spread(columns, metric, model, n, needs_parts=metric != "seconds")
            self._exact = rounding_level(metric, [c for row in self._spread.cells for c in row])
            means = self._losses(self._spread.draws).mean(axis=0)
            means = means.round(12) if metric in TARGETS else means
            self.losses |= zip(self.finished, means, strict=True)

    def _losses(self, scores: np.ndarray) -> np.ndarray:
        if self.metric in TARGETS:  # their mean is how far the mean score is from the target
            target = TARGETS[self.metric]
            return (scores - target) * np.where(self._spread.draws.mean(axis=0) < target, -1, 1)
        return np.where(np.abs(scores) < self._exact, 0, scores)

    def values(self, name: str, column: str) -> list[Any]:
        """One model's, in each of its trials."""
        return [cell.get(column, np.nan) for cell in self.entries[name].values()]

    def imprecise(self, name: str) -> bool:
        return 1 in self.values(name, "imprecise")

    def rows(self, reference: str | None) -> list[dict[str, Any]]:
        """One for each model, the best first. Tests are against the reference, or the best."""
        losses = np.array([self.losses[name] for name in self.finished])
        places = 1 + (excess_over(losses[:, None], losses) > 0).sum(axis=1)
        results: Any = {name: {"verdict": "failed", "winner": False} for name in self.entries}
        if self.finished:
            base = reference or self.finished[places.argmin()]
            scores = self._spread.estimate()
            columns = {"mean": scores.mean, "stderr": scores.stderr, "rank": places}
            columns |= self._against(self.finished.index(base)) if base in self.finished else {}
            for place, name in enumerate(self.finished):
                row = {key: values[place] for key, values in columns.items()}
                row |= {"winner": row["rank"] == 1, "coverage": self._spread.coverage}
                row["verdict"] = verdict(row.get("p_value", np.nan), row.get("difference", 0))
                if name == reference or (row["winner"] and not reference):
                    row["verdict"] = "reference" if reference else "best"
                results[name] = row | {"reference": base, "trials": self.trials}
        for name, row in results.items():
            row |= {"data": self.data, "n": self.n, "model": name}
            row["imprecise"] = self.imprecise(name)
            row["seconds"] = np.median(self.values(name, "seconds"))
        return sorted(results.values(), key=lambda row: row.get("rank", np.inf))

    def _against(self, base: int) -> dict[str, np.ndarray]:
        """Paired tests: of log ratios where they exist, since a fold's errors scale together."""

        def differences(scores: np.ndarray) -> np.ndarray:
            losses = self._losses(scores)
            return excess_over(losses, losses[..., [base]])

        def log_ratios(scores: np.ndarray) -> np.ndarray:
            return np.where(differences(scores) == 0, 0, np.log(scores / scores[..., [base]]))

        spread = self._spread
        gap = tested = spread.estimate(differences)
        columns = {"difference": gap.mean, "low": gap.mean - gap.margin}
        columns["high"] = gap.mean + gap.margin
        positive = not any((self._losses(each) <= 0).any() for each in (spread.draws, spread.parts))
        if positive and self.metric not in ADDITIVE:
            tested = spread.estimate(log_ratios)
            # A model that mostly wins but is worse on average is neither better nor worse.
            edges = tested.mean + np.array([[-1], [1]]) * tested.margin
            split = tested.mean * gap.mean < 0
            edges = np.where(split, [np.minimum(edges[0], 0), np.maximum(edges[1], 0)], edges)
            ratios = np.exp([tested.mean, *edges])
            columns |= zip(("ratio", "ratio_low", "ratio_high"), ratios, strict=True)
        raw = tested.p_value
        if self.metric in TARGETS:  # the nearer one may truly lie on the target's other side
            both = spread.estimate(lambda s: self._losses(s) + self._losses(s)[..., [base]])
            raw = np.maximum(raw, both.p_value)
        raw = np.where((tested.mean * gap.mean < 0) & ~np.isnan(raw), 1, raw)
        return columns | {"p_value": np.insert(holm(np.delete(raw, base)), base, np.nan)}
