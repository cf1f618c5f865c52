"""`krbench.compare`: which model is best on each data set at each n, and how surely."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.contest import Contest
from krbench._analysis.curves import data_sets
from krbench._analysis.labels import counted, grouped, joined
from krbench._analysis.metrics import with_metric
from krbench._analysis.models import Cells, Model, distinct_in, models, shared_sizes
from krbench._analysis.repeats import INTERPOLATING
from krbench._analysis.spread import coverages
from krbench._analysis.table import tidy
from krbench._analysis.text import at_sizes, listed
from krbench._base.checks import integer
from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.notes import Note, say
from krbench._results.columns import GRID

COLUMNS = [
    *("data", "model", "n", "mean", "stderr", "difference", "low", "high", "p_value", "rank"),
    *("ratio", "ratio_low", "ratio_high", "verdict", "imprecise"),
]
_MORE = ["winner", "reference", "coverage", "trials", "seconds"]
_BEST_RIDGE = (
    "Each ridge is a model here, and the best is picked with the test rows, so its error is "
    "optimistic. estimator=tuned picks without them."
)
_SAME_DATA = "Run them with the same data settings, n_test and seed."
_Entry = tuple[Model, dict[int, Cells]]


class Comparison:
    """Models side by side. What cannot be paired is left out, and the notes say why.

    Args:
        n: A size; "all" or None for all or the largest that a data set's models share; or "any"
            for every size, with the models that ran at it.
    """

    def __init__(
        self,
        all_models: Sequence[Model],
        metric: str = "test_mse",
        n: int | str | None = None,
        reference: str | None = None,
    ) -> None:
        self.all_models, self.metric = all_models, metric
        self.notes = [Note(text) for model in all_models for text in model.data_set.counted_once]
        entries = self._entries()
        self.entrants = [model for model, _ in entries]
        self.reference = reference and _named(reference, [model.name for model in self.entrants])
        self.refusals, self.contests = list[str](), list[Contest]()
        for alike in grouped(entries, lambda entry: entry[0].data):
            try:
                self.contests += [self._contest(alike, size) for size in _sizes(n, alike)]
            except KrbenchError as error:
                self.refusals.append(f"{alike[0][0].data} is not compared. {error}")
        self.paired = any(len(contest.entries) > 1 for contest in self.contests)
        self._refuse_lone_models()
        ridged = [m for m in self.entrants if m.curve.settings.get("ridge") is not None]
        kinds = grouped(ridged, lambda m: (m.data, joined(m.curve.label, GRID)))
        self.cautions = [Note(_BEST_RIDGE)] * (len(kinds) < len(ridged)) + list(self._flaws())
        warnings = (Note(text, warning=True) for text in (*self._overlap(), *self.refusals))
        self.notes += [*self.cautions, *warnings, *self._of_two_releases()]

    def _entries(self) -> list[_Entry]:
        """A model whose sound fits never give the metric is absent, also where its fits failed."""
        distinct = distinct_in(self.all_models, self.metric)
        entries = [(model, model.cells(self.metric)) for model in distinct]
        fitted = {m.name for m in distinct if 0 in m.curve.rows["left_out"].to_numpy()}
        scored = {m.name for m in distinct if m.curve.has(self.metric)}
        kept = [(m, cells) for m, cells in entries if cells and m.name not in fitted - scored]
        if lacking := [m.name for m, cells in entries if not cells or m.name in fitted - scored]:
            self.notes.append(
                Note(f"Left out where they have no {self.metric}: {listed(lacking)}.")
            )
        return kept

    def _contest(self, entries: Sequence[_Entry], n: int) -> Contest:
        at_n = {model.name: cells[n] for model, cells in entries if n in cells}
        contest = Contest(entries[0][0], n, at_n, self.metric)
        if contest.finished and not contest.trials:
            cause = "Its models share no seed and trial, so they did not meet the same rows."
            raise KrbenchError(f"{cause} {_SAME_DATA}")
        every = set().union(*(at_n[name] for name in contest.finished))
        if short := listed(name for name in contest.finished if len(at_n[name]) < len(every)):
            used = f"only the {counted([contest.trials], 'trial')} that all its models share"
            text = f"On {contest.data} the comparison uses {used}. Some are missing for {short}."
            self.notes.append(Note(text, warning=True))
        return contest

    def _refuse_lone_models(self) -> None:
        """Rows that stand alone, where the user must have expected a rival beside them."""
        lone = [same[0] for same in grouped(self.entrants, lambda m: m.data) if len(same) == 1]
        crowded = grouped(self.entrants, lambda model: model.data_set.title)
        apart = {model.data for same in crowded if len(same) > 1 for model in same}
        no_pairs = len(lone) == len(self.entrants) and len({model.name for model in lone}) > 1
        if lone := [model for model in lone if no_pairs or model.data in apart]:
            names = listed(map(str, lone))
            self.refusals.append(f"Not paired, as no other model met the same data: {names}.")
            self.refusals[-1] += f" {_SAME_DATA}"
            self.contests = [c for c in self.contests if all(c.data != m.data for m in lone)]

    def _flaws(self) -> Iterable[Note]:
        places = [(contest, name) for contest in self.contests for name in contest.entries]
        flawed = {
            f"Last, as a trial failed or gave no finite {self.metric}": [
                (f"{name} on {c.data}", c.n) for c, name in places if name not in c.finished
            ],
            "Imprecise, as rounding may have left under four digits": [
                (f"{name} on {c.data}", c.n) for c, name in places if c.imprecise(name)
            ],
        }
        return (Note(f"{what}: {at_sizes(at)}.", warning=True) for what, at in flawed.items() if at)

    def _of_two_releases(self) -> Iterable[Note]:
        """Older rows are those without `data.copies`, which no setting of today can match."""
        for same in grouped(self.entrants, lambda model: model.data_set.title):
            older = [str(m) for m in same if not m.curve.settings.get("data.copies")]
            if 0 < len(older) < len(same):
                cause = "split copies and centred labels another way, so its rows are not compared"
                text = f"An older krbench {cause} with newer ones. Run again: {listed(older)}."
                yield Note(text, warning=True)

    def _overlap(self) -> Iterable[str]:
        shares: dict[str, float] = {}
        for contest in self.contests:
            for name in contest.finished:
                if (share := np.mean(contest.values(name, "test_overlap"))) > 0:
                    shares[contest.data] = share
        if shares:
            each = "; ".join(f"{100 * share:.3g}% on {data}" for data, share in shares.items())
            yield f"Some test rows also train, which favours models that memorise: {each}."

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The public columns, and these.

        `winner` marks the first place; `reference` is the model that the tests are against;
        `coverage` says what the interval covers; then the `trials`, and the `seconds` of a fit.
        """
        lines = [row for contest in self.contests for row in contest.rows(self.reference)]
        return pd.DataFrame(lines, columns=[*COLUMNS, *_MORE])

    def by_place(self) -> list[list[Any]]:
        """The rows of each data set and size, the best first."""
        return grouped(self.rows.itertuples(), lambda row: (row.data, row.n))

    def _loose_ties(self) -> list[Note]:
        """A tie reads as "about as good", which one wild trial can make far from true."""
        names = listed(
            f"{row.model} on {row.data}"
            for rows in self.by_place()
            for base in (row for row in rows if row.model == row.reference)
            for row in rows
            if row.verdict == "tied" and row.ratio > 0 and row.mean > 2 * base.mean
        )
        text = (
            f"Not told apart from {self.reference or 'the best'}, though with over twice its "
            f"error: {names}. The trials are too few or too scattered to decide. Raise trials."
        )
        return [Note(text)] * bool(names)

    def remarks(self) -> list[Note]:
        """What the intervals cover, then what was left out."""
        known = self.rows[["data", "coverage"]].dropna().drop_duplicates()
        covered = coverages(zip(known["data"], known["coverage"], strict=True))
        return [*map(Note, covered), *self._loose_ties(), *dict.fromkeys(self.notes)]

    def require_contests(self) -> None:
        if not self.contests:
            raise KrbenchError("\n".join(self.refusals) or f"No model has a finite {self.metric}.")


def _parts(name: str) -> set[str]:
    return {part.strip() for part in name.split(",")}


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+(?:\.\d+)?", name.casefold()))


def _named(reference: str, candidates: Iterable[str]) -> str:
    """The model with this name; or the only one whose name has all its parts, or all its words."""
    names, wanted = list(dict.fromkeys(candidates)), _parts(reference)
    found = [name for name in names if wanted == _parts(name)]
    found = found or [name for name in names if wanted <= _parts(name)]
    if not found and "interpolant" in wanted:  # it counts once, under another of its names
        rest = wanted - {"interpolant"} | {"ridge=0"}
        found = [n for n in names if rest <= _parts(n) and _parts(n) & set(INTERPOLATING)]
    found = found or [name for name in names if set() < _words(reference) <= _words(name)]
    if len(found) == 1:
        return found[0]
    quoted = [f'"{name}"' for name in found or names]
    cause = "it fits several models." if found else "no model has this name."
    raise bad_value("reference", reference, f"{cause} {suggest(reference, quoted)}")


def _sizes(n: int | str | None, entries: Sequence[_Entry]) -> list[int]:
    shared = shared_sizes(cells for _, cells in entries)
    if n == "any":
        return sorted({size for _, cells in entries for size in cells})
    if not shared:
        raise KrbenchError("Its models share no size. Run them at one n, or filter the table.")
    if n is None or n == "all":
        return shared if n else shared[-1:]
    if n not in shared:
        lacking = listed(model.name for model, cells in entries if n not in cells)
        sizes = ", ".join(map(str, shared))
        raise bad_value("n", n, f"it was not run for {lacking}. All models share {sizes}.")
    return [int(n)]


def models_with(table: pd.DataFrame, metric: object) -> list[Model]:
    """Of a user's table, which must have the metric."""
    table = with_metric(tidy(table), "metric", metric)
    return models(data_sets(table), table)


def comparison(
    table: pd.DataFrame, n: object = None, metric: str = "test_mse", reference: object = None
) -> Comparison:
    """From a user's arguments."""
    if isinstance(n, str) and n != "all":
        raise bad_value("n", n, 'give one size, or "all".')
    size = n if n is None or isinstance(n, str) else integer("n", n)
    name = None if reference is None else str(reference)
    result = Comparison(models_with(table, metric), metric, size, name)
    result.require_contests()
    return result


def compare(
    table: pd.DataFrame,
    n: int | str | None = None,
    metric: str = "test_mse",
    reference: str | None = None,
) -> pd.DataFrame:
    """Compare each data set's models trial by trial, with a row for each data set and model.

    `ratio` is the model's score over the reference's, as a geometric mean, and `difference` is its
    mean less the reference's. Both have 95% intervals. `p_value` tests the log ratios, with Holm's
    correction for the other models, and `verdict` says the same in a word. A note says what the
    intervals cover.

    Args:
        n: A size, or "all". By default the largest that all of a data set's models share.
        metric: A column in which lower is better, or "coverage", in which nearest to 90% is.
        reference: A model's name, or a part of it such as "boosting". By default the best model.
    """
    result = comparison(table, n, metric, reference)
    say(*result.remarks())
    return result.rows[COLUMNS]
