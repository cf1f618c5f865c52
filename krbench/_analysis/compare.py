"""`krbench.compare` and `krbench.ranks`: which model is best at each n, and how surely."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from krbench._analysis.curves import data_sets
from krbench._analysis.labels import counted, grouped, joined
from krbench._analysis.models import Model, check_metric, distinct_in, models, shared_sizes
from krbench._analysis.spread import Spread, coverages
from krbench._analysis.table import tidy
from krbench._analysis.text import listed
from krbench._base.checks import integer
from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.notes import Note, say
from krbench._results.columns import GRID

COLUMNS = ["data", "model", "n", "mean", "stderr", "difference", "low", "high", "p_value", "rank"]
_MORE = ["tied", "reference", "coverage", "trials", "seconds"]
_ROUNDING = 1e-9  # one model, solved by two routes, differs from itself by less
_BEST_RIDGE = (
    "Each ridge is a model here, and the best is picked with the test rows, so its error is "
    "optimistic. estimator=tuned picks without them."
)
_SAME_DATA = "Run them with the same data settings, n_test and seed."


@dataclass
class Comparison:
    """Models side by side. What cannot be paired is left out, and the notes say why.

    `rows` has the public columns and these: `tied`, for the best and the models not told apart
    from it; the `reference`'s name; the `coverage` of the interval; the number of `trials`;
    and the `seconds` that a fit took.
    """

    all_models: Sequence[Model]
    metric: str = "test_mse"
    n: int | str | None = None
    reference: str | None = None
    notes: list[Note] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        entries = [(m, m.values(self.metric)) for m in distinct_in(self.all_models, self.metric)]
        if lacking := [model.name for model, values in entries if values.empty]:
            self.notes.append(
                Note(f"Left out where they have no {self.metric}: {listed(lacking)}.")
            )
        entries = [entry for entry in entries if not entry[1].empty]
        self.entrants = [model for model, _ in entries]
        self.refusals, lines = list[str](), list[dict[str, Any]]()
        for alike in grouped(entries, lambda entry: entry[0].data):
            try:
                lines += self._on_one_data_set(alike)
            except KrbenchError as error:
                self.refusals.append(f"{alike[0][0].data} is not compared. {error}")
        self.rows = pd.DataFrame(lines, columns=[*COLUMNS, *_MORE])
        self.paired = bool(self.rows.duplicated(["data", "n"]).any())
        self._refuse_lone_models()
        ridged = [m for m in self.entrants if m.curve.settings.get("ridge") is not None]
        kinds = grouped(ridged, lambda m: (m.data, joined(m.curve.label, GRID)))
        self.notes += [Note(_BEST_RIDGE)] * (len(kinds) < len(ridged))
        self.notes += self._loose_ties()
        self.notes += [Note(text, warning=True) for text in self.refusals]

    def _loose_ties(self) -> list[Note]:
        """A tie reads as "about as good", which one wild trial can make far from true."""
        best = self.rows.groupby(["data", "n"])["mean"].transform("min")
        loose = self.rows[self.rows["tied"].eq(True) & (best > 0) & (self.rows["mean"] > 2 * best)]
        loose = loose.iloc[np.argsort(-loose["mean"] / best[loose.index])]
        names = dict.fromkeys(f"{row.model} on {row.data}" for row in loose.itertuples())
        text = (
            "Not told apart from the best, though with over twice its error: "
            f"{listed(names)}. The trials are too few or too scattered to decide. Raise trials."
        )
        return [Note(text)] * bool(names)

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
            self.rows = self.rows[~self.rows["data"].isin([model.data for model in lone])]

    def _on_one_data_set(self, entries: list[tuple[Model, pd.DataFrame]]) -> list[dict[str, Any]]:
        reference = self.reference and _named(self.reference, [model for model, _ in entries])
        sizes, data, lines = _sizes(self.n, entries), entries[0][0].data, []
        for model, values in entries:
            self.notes += model.gaps(self.metric, values[sizes])
        for n in sizes:
            sound, results = {m.name: v[n].dropna() for m, v in entries if v[n].notna().any()}, {}
            if sound:
                values = self._paired(sound, data)
                rows = next(model.rows for model, _ in entries if model.name in sound)
                results = _contest(values, Spread(values, rows, n), reference).to_dict("index")
            at_n: list[Any] = [
                {"data": data, "model": model.name, "n": int(n), "seconds": model.seconds(n)}
                | results.get(model.name, {})
                for model, _ in entries
            ]
            lines += sorted(at_n, key=lambda line: line.get("rank", np.inf))
        return lines

    def _paired(self, by_model: dict[str, pd.Series], data: str) -> pd.DataFrame:
        values = pd.concat(by_model, axis=1)
        shared = values.dropna()
        if shared.empty:
            cause = "Its models share no seed and trial, so they did not meet the same rows."
            raise KrbenchError(f"{cause} {_SAME_DATA}")
        if len(shared) < len(values):
            used = f"only the {counted([len(shared)], 'trial')} that all its models share"
            short = listed(values.columns[values.isna().any()])
            text = f"On {data} the comparison uses {used}. Some are missing for {short}."
            self.notes.append(Note(text, warning=True))
        return shared

    def by_place(self) -> list[list[Any]]:
        """The rows of each data set and size, the best first."""
        return grouped(self.rows.itertuples(), lambda row: (row.data, row.n))

    def remarks(self) -> list[Note]:
        """What the intervals cover, then what was left out."""
        known = self.rows[["data", "coverage"]].dropna().drop_duplicates()
        covered = coverages(zip(known["data"], known["coverage"], strict=True))
        return [*map(Note, covered), *dict.fromkeys(self.notes)]

    def require_rows(self) -> None:
        if self.rows.empty:
            raise KrbenchError("\n".join(self.refusals) or f"No model has a finite {self.metric}.")

    def ranks(self) -> pd.DataFrame:
        """Over the data sets on which every model has a value at that n."""
        rows = self.rows.dropna(subset="mean")
        places = [rows["n"], rows["data"]]
        means = rows["mean"].groupby(places)
        best = means.transform("min")
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log((rows["mean"] / best).mask(rows["rank"] == 1, 1).where(best >= 0))
        rows = rows.assign(rank=rows["rank"].groupby(places).rank(), ratio=log_ratio)
        whole = rows[means.transform("size") == len({model.name for model in self.entrants})]
        result = whole.groupby(["n", "model"], as_index=False).agg(
            rank=("rank", "mean"),
            ratio=("ratio", lambda logs: np.exp(logs.mean(skipna=False))),
            sets=("data", "size"),
        )
        return result.sort_values(["n", "rank"], kind="stable", ignore_index=True)


def _named(reference: str, candidates: Iterable[Model]) -> str:
    """The model with this name, or the only one whose name has all its parts."""
    names = [model.name for model in candidates]
    parts = {part.strip() for part in str(reference).split(",")}
    found = [name for name in names if parts <= set(name.split(", "))]
    found = [name for name in found if parts == set(name.split(", "))] or found
    if len(found) == 1:
        return found[0]
    quoted = [f'"{name}"' for name in found or names]
    cause = "it fits several models." if found else "no model has this name."
    raise bad_value("reference", reference, f"{cause} {suggest(reference, quoted)}")


def _sizes(n: int | str | None, entries: Sequence[tuple[Model, pd.DataFrame]]) -> list[int]:
    shared = shared_sizes(values.columns for _, values in entries)
    if not shared:
        raise KrbenchError("Its models share no size. Run them at one n, or filter the table.")
    if n is None or n == "all":
        return shared if n else shared[-1:]
    if n not in shared:
        lacking = listed(model.name for model, values in entries if n not in values)
        sizes = ", ".join(map(str, shared))
        raise bad_value("n", n, f"it was not run for {lacking}. All models share {sizes}.")
    return [int(n)]


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _contest(values: pd.DataFrame, spread: Spread, reference: str | None) -> pd.DataFrame:
    """A row for each column of `values`."""
    draws, count = spread.draws, values.shape[1]
    differences = draws[:, :, None] - draws[:, None, :]  # by draw, model and rival
    differences[:, (np.abs(differences) <= _ROUNDING * np.abs(draws[:, None])).all(axis=0)] = 0
    mean, raw = differences.mean(axis=0), spread.p_value(differences)
    rank = 1 + (mean > _ROUNDING * np.abs(draws.mean(axis=0))).sum(axis=1)
    best = int(rank.argmin())
    # The best is picked after the fact, so any pair might have been the one shown.
    p_values, pairs = np.full((count, count), np.nan), np.triu_indices(count, 1)
    p_values[pairs] = p_values[pairs[::-1]] = holm(raw[pairs])
    result = pd.DataFrame(
        {"mean": draws.mean(axis=0), "stderr": spread.stderr(draws), "rank": rank},
        index=values.columns,
    ).assign(tied=(rank == 1) | (p_values[best] >= 0.05), coverage=spread.coverage)
    result = result.assign(reference=reference or values.columns[best], trials=len(values))
    if reference and reference not in values:  # it failed at this size
        return result
    base = list(values).index(reference) if reference else best
    if reference:
        others = np.arange(count) != base
        p_values[base, others] = holm(raw[base, others])
    difference, margin = mean[:, base], spread.margin(differences[:, :, base])
    return result.assign(
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        p_value=p_values[base],
    )


def comparison(
    table: pd.DataFrame, n: object = None, metric: object = "test_mse", reference: object = None
) -> Comparison:
    """From a user's arguments."""
    table = tidy(table)
    if isinstance(n, str) and n != "all":
        raise bad_value("n", n, 'give one size, or "all".')
    size = n if n is None or isinstance(n, str) else integer("n", n)
    name = None if reference is None else str(reference)
    all_models = models(data_sets(table), table)
    result = Comparison(all_models, check_metric("metric", metric, table), size, name)
    result.require_rows()
    return result


def compare(
    table: pd.DataFrame,
    n: int | str | None = None,
    metric: str = "test_mse",
    reference: str | None = None,
) -> pd.DataFrame:
    """Compare each data set's models trial by trial, with a row for each data set and model.

    `difference` is the model's mean less the reference's, and `low` and `high` bound it at 95%.
    `p_value` has Holm's correction. A note says what the intervals cover.

    Args:
        n: A size, or "all". By default the largest that all of a data set's models share.
        metric: A column in which lower is better.
        reference: A model's name, or a part of it such as "boosting". By default the best model.
    """
    result = comparison(table, n, metric, reference)
    say(*result.remarks())
    return result.rows[COLUMNS].reset_index(drop=True)


NO_RANKS = "No data set has every model at one n, so there are no ranks. Filter the table."


def ranks(table: pd.DataFrame, metric: str = "test_mse") -> pd.DataFrame:
    """For each n and model: its mean `rank` over data sets, and its `ratio` to the best model.

    The ratio is a geometric mean. `sets` counts the data sets on which every model ran at that n,
    and no other enters.
    """
    compared = comparison(table, "all", metric)
    say(*dict.fromkeys(compared.notes))
    if (result := compared.ranks()).empty:
        raise KrbenchError(NO_RANKS)
    return result
