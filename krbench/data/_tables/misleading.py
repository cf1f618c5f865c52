"""What would make a table's results mislead: one refusal for all of it, and lesser doubts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note
from krbench._base.rows import Array
from krbench._base.spelling import typed
from krbench.data._tables import giveaways
from krbench.data._tables.kinds import Kinds
from krbench.data._tables.reading import listed

_MANY_VALUES = 20
_MOST_OUTPUTS = 10  # that are looked at


@dataclass(frozen=True)
class Guard:
    """What the user has already said about a table."""

    strict: bool  # plain arrays are often made up, and get warnings alone
    drop: Sequence[object]
    keep: Sequence[object]  # labels
    split: object  # None where the user gives a test set
    dated_index: bool
    grouped: bool

    def check(self, x: Array, y: Array, labelled: bool, kinds: Kinds, origin: str) -> list[Note]:
        """x is `kinds.numbers`, and y has one number for each output or class label."""
        labels = kinds.labels
        counters = [j for j in giveaways.row_numbers(x) if j not in {*kinds.words, *kinds.dates}]
        causes: dict[int, str] = {}
        for output in y.T[:_MOST_OUTPUTS]:
            causes = self._giveaways(x, output, kinds, counters) | causes
            copies = [j for j in giveaways.equal(x, output) if labelled or j not in kinds.words]
            causes |= dict.fromkeys(copies, "it equals the target")
        causes = {j: cause for j, cause in sorted(causes.items()) if labels[j] not in self.keep}
        findings = [
            f"{listed(labels[[j for j in causes if causes[j] == cause]], 30)}: {cause}."
            for cause in dict.fromkeys(causes.values())
        ]
        if not self.strict:
            return [Note(f"Column {finding}", warning=True) for finding in findings]
        varying = [j for j in kinds.dates if pd.Series(x[:, j]).nunique() > 1]
        in_order = not varying or any(_ends_late(pd.Series(x[:, j])) for j in varying)
        dated = [*labels[varying], *["the index"] * self.dated_index] * (self.split == "auto")
        if dated:
            cause = "dates. A random split tests on times between those that train"
            findings.append(f"{listed(dated, 30)}: {cause}, which is easier than the future.")
        if findings:
            split = ("last" if in_order else "fixed") * bool(dated)
            raise KrbenchError(self._refusal(origin, findings, [*labels[list(causes)]], split))
        text = "Column {} seems to number the rows, and is taken as a feature. {} leaves it out."
        doubts = [labels[j] for j in counters if labels[j] not in self.keep and len(labels) > 1]
        notes = [Note(text.format(label, self._dropping([label])), True) for label in doubts[:3]]
        if self.split == "last" and not in_order:
            text = f"The rows are not in the order of {listed(labels[varying])}, so data.split=last"
            notes.append(Note(f"{text} does not test on the latest. Sort them first.", True))
        return notes + ([] if self.grouped else _possible_groups(x, kinds))

    def _giveaways(self, x: Array, y: Array, kinds: Kinds, counters: list[int]) -> dict[int, str]:
        if not self.strict:
            return {}
        terms = giveaways.linear(x, y, np.setdiff1d(np.arange(x.shape[1]), list(kinds.words)))
        found = dict.fromkeys(terms, "the target is a linear function of that, up to rounding")
        for column in counters:
            if giveaways.sorts(x[:, column], y):
                found[column] = "it numbers the rows, which are sorted by the target"
        return found

    def _refusal(self, origin: str, findings: list[str], named: list[object], split: str) -> str:
        command = [self._dropping(named)] * bool(named) + [f"data.split={split}"] * bool(split)
        lines = [f"{origin}: with these columns the results would mislead."]
        lines += [f"  {finding}" for finding in findings]
        lines.append(f"To go on, set: {' '.join(command)}")
        if named:
            kept = typed("data.keep", [*self.keep, *named])
            lines.append(
                f"If they are known before the target is, set {kept} and do not drop them."
            )
        if split == "last":
            lines.append(
                "That tests on the last fifth. If time does not matter, set fixed or rotate."
            )
        elif split:
            lines.append("That ignores time. To test on the latest rows, sort them and set last.")
        return "\n".join(lines)

    def _dropping(self, labels: Sequence[object]) -> str:
        return typed("data.drop", [*self.drop, *labels])


def _ends_late(days: pd.Series) -> bool:
    """Whether the last fifth of the rows is later than most of the others."""
    return bool(days.tail(max(1, len(days) // 5)).quantile(0.1) >= days.quantile(0.7))


def _possible_groups(x: Array, kinds: Kinds) -> list[Note]:
    """Columns of many words that each repeat, such as countries or patients."""
    many = {
        kinds.labels[column]: len(words)
        for column, words in kinds.words.items()
        if len(words) >= _MANY_VALUES and np.mean(x[:, column] >= 0) > 0.9
    }
    if not many:
        return []
    names = pd.Series(many).sort_values(ascending=False, kind="stable").index
    text = (
        f"Many values each repeat in {listed(names)}, so the test rows have values that also "
        f"train. For the error on a new one, set {typed('data.group', names[0])}."
    )
    return [Note(text)]
