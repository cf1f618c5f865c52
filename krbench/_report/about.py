"""What the report says of each data set's rows."""

import re
from collections.abc import Sequence

import pandas as pd

from krbench._results.record import Record

_NAMED = ("data", "data.set", "data.classes")  # data sets that differ in these are plainly two


def description(records: Sequence[Record]) -> pd.DataFrame:
    """A line for each fact. Where a data set's experiments differ in one, it has several."""
    facts = list(dict.fromkeys(fact for record in records for fact in _facts(record).items()))
    order = [name for name, _ in facts]
    facts.sort(key=lambda fact: order.index(fact[0]))
    return pd.DataFrame(facts, columns=["the data", ""])


def _facts(record: Record) -> dict[str, str]:
    if record.about:
        return dict(record.about)
    facts = {"source": record.settings["data"], "rows": record.data_rows}  # in every header
    facts |= {"features": record.rows["d"][0], "target": record.settings.get("data.target")}
    facts["scaling"] = record.settings.get("data.scale")
    return {name: str(value) for name, value in facts.items() if value is not None}


def _words(text: str) -> list[str]:
    return sorted(re.findall(r"\w+", text))


def difference(record: Record, others: dict[str, Record]) -> str:
    """Why a data set is counted apart from the first of the `others` that looks like it."""
    for title, other in others.items():
        if any(record.settings.get(key) != other.settings.get(key) for key in _NAMED):
            continue
        ours, theirs = _facts(record), _facts(other)
        features = [facts.get("features", "") for facts in (ours, theirs)]
        same_file = ours.get("source") == theirs.get("source") and "data.path" in record.settings
        if not record.data_digest or not (_words(features[0]) == _words(features[1]) or same_file):
            continue
        names = [name for name in ours if name != "source" and ours[name] != theirs.get(name)]
        if features[0] != features[1] and _words(features[0]) == _words(features[1]):
            how = "It has the same features in another order, and the order counts"
        elif names:
            how = f"They differ in their {' and '.join(names)}"
        else:
            how = "They differ in their values, or in the order of their rows or columns"
        return f"This is another data set than {title}. {how}, so their models are not compared."
    return ""
