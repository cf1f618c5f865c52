"""What would count twice in a table: a model under two names, and rows that were replaced."""

import pandas as pd

from krbench._analysis.labels import counted

# Without a ridge, each of these is the minimum-norm interpolant.
INTERPOLATING = ["krr", "gradient_flow", "truncated", "interpolant"]


def one_interpolant(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Where a kernel interpolates under several names, its rows take the first of them."""
    places = table["estimator"].map({name: i for i, name in enumerate(INTERPOLATING)})
    places = places.where(table["ridge"] == 0)
    first = places.groupby(table["kernel"]).transform("min")
    names = first[places > first].map(dict(enumerate(INTERPOLATING)))
    pairs = sorted(set(zip(table["estimator"][names.index], names, strict=True)))
    remarks = [
        f"At ridge=0, {old} is the same model as {new}, and counts once." for old, new in pairs
    ]
    return table.assign(estimator=table["estimator"].mask(places > first, names)), remarks


def outdated(table: pd.DataFrame) -> pd.Series:
    """For each row whose replacement is in the table too: its data digest or its experiment."""
    known = table.reindex(columns=["replaced_by", "data_digest", "experiment"])
    newer = known["replaced_by"].dropna()
    return newer[newer.isin(known["data_digest"]) | newer.isin(known["experiment"])]


def replacements(old: pd.Series, title: str, digest: object, experiments: set[str]) -> list[str]:
    """A word on the outdated rows that one data set's rows replace."""
    causes = {
        "from before its file was changed": (old == digest).sum(),
        "from an older krbench, whose models were run again": old.isin(experiments).sum(),
    }
    return [
        f"Left out: {counted([count], 'older row')} of {title}, {cause} (column replaced_by)."
        for cause, count in causes.items()
        if count
    ]
