"""The suite's shipped rows, and those of a folder that follow its protocol, ranked at each n."""

from pathlib import Path

import pandas as pd

from krbench._analysis.compare import models_with
from krbench._analysis.labels import counted, grouped
from krbench._analysis.ranks import COLUMNS, Ranks
from krbench._analysis.text import at_sizes, listed
from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._results import store, suite
from krbench._results.columns import settings_among
from krbench._results.identity import REVISION

_MET = ["data", "data_digest", "n_test", "seed", "decomposition"]


class Leaderboard:
    """`ranks` has those over all sets, and then those over the measured and the simulated ones."""

    def __init__(
        self, folder: Path | None, metric: str = "test_mse", reference: str | None = None
    ) -> None:
        self.shipped, self.notes = suite.reference(), list[Note]()
        self.table = suite.joined(self.shipped, self._admitted(folder))
        # The machine that most times are from.
        machines = self.shipped.groupby(["processor", "threads"]).size()
        self.processor, self.threads = max(machines.index, key=machines.__getitem__)
        here = self.table["processor"].eq(self.processor) & self.table["threads"].eq(self.threads)
        self.table["elsewhere"] = ~here.fillna(False).astype(bool)

        models = models_with(self.table, metric)
        for model in models:
            if model.curve.rows["entered"].any():
                model.curve.label["estimator"] += " (entered)"
        self.overall = Ranks(models, metric, reference)
        if self.overall.shown.empty:
            why = " ".join(note.text for note in self.overall.notes)
            raise KrbenchError(f"There are no ranks: no two sets have every model at one n. {why}")
        self.models = self.overall.compared.entrants
        self.entered = sorted({m.name for m in self.models if m.curve.rows["entered"].any()})
        self.ranks, self.notes = {"All sets": self.overall}, self.notes + self.overall.notes
        if metric == "seconds":
            self.notes += self._foreign_times()
        kinds = grouped(self.models, lambda model: model.data in suite.SIMULATED)
        for own in sorted(kinds, key=lambda own: own[0].data in suite.SIMULATED):
            title = "Simulated sets" if own[0].data in suite.SIMULATED else "Measured sets"
            if self.overall.reference in {None, *(model.name for model in own)}:
                ranks = Ranks(own, metric, self.overall.reference)
                self.ranks |= {title: ranks} if len(ranks.shown) else {}

    @property
    def rows(self) -> pd.DataFrame:
        parts = [ranks.shown.assign(over=title) for title, ranks in self.ranks.items()]
        return pd.concat(parts)[["over", *COLUMNS]]

    def _foreign_times(self) -> list[Note]:
        marks = [(model.name, model.values("elsewhere").any()) for model in self.models]
        found = [(name, n) for name, marked in marks for n in marked.index[marked]]
        text = f"Not known to be timed on the same machine as the others: {at_sizes(found)}."
        return [Note(text, warning=True)] * bool(found)

    def _admitted(self, folder: Path | None) -> pd.DataFrame:
        """The folder's cells whose every trial met the very rows that the shipped models met."""
        if folder is None:
            return self.shipped[:0]
        records = store.read_all(folder)
        own = store.table(records)
        current = {
            each.experiment for each in records if each.revision == REVISION and not each.verb
        }
        both = pd.concat([self.shipped.assign(own=False), own.assign(own=True)], ignore_index=True)
        data = [key for key in settings_among(both) if key.startswith("data.")]
        keys = [key for key in (*_MET, *data, "n", "trial") if key != "data.label"]
        met = ~both.groupby(keys, dropna=False)["own"].transform("all")[both["own"]].to_numpy()
        kept = own[met & own["experiment"].isin(current)].drop(
            columns="data.label", errors="ignore"
        )
        kept = kept[
            kept.groupby(["experiment", "n"])["trial"].transform("nunique")
            == suite.PROTOCOL["trials"]
        ]
        if len(left := own.drop(index=kept.index)):
            text = (
                f"Left out: {counted([len(left)], 'row')} of {listed(left['estimator'])}. "
                "Their data, seed, sizes or release differ from those of the shipped rows, or "
                "they lack trials. experiment=suite and kb.benchmark follow the protocol."
            )
            self.notes.append(Note(text, warning=True))
        return kept
