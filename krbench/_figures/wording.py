"""The words around a figure's panels."""

from collections.abc import Iterable, Sequence

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import Label, counted, joined, metric_name, span
from krbench._analysis.text import listed
from krbench._figures.traces import MEAN, QUANTILES, Trace, View

_DECOMPOSITIONS = {
    "noise": "over the label noise (decomposition=noise)",
    "resample": "over disjoint training sets (decomposition=resample), with any noise in the bias",
}


def axis_name(x: str) -> str:
    return {"n": "training rows n", "d": "features d", "data.d": "features d"}.get(
        x, metric_name(x)
    )


def heading(data: DataSet, shared: Label) -> str:
    """The data set, and what all the curves below the heading have in common."""
    sizes = sorted({d for curve in data.curves for d in curve.rows.reset_index()["d"].unique()})
    d = f" (d = {span(sizes)})" if len(sizes) == 1 and sizes[0] and "data.d" not in shared else ""
    return data.title + d + (f": {joined(shared)}" if shared else "")


def decomposition_note(curves: Iterable[Curve], metrics: Iterable[str]) -> str:
    used = {(c.settings.get("decomposition"), c.settings.get("estimator")) for c in curves}
    users = {name: sorted(str(e) for each, e in used if each == name) for name in _DECOMPOSITIONS}
    meanings = [
        (f"for {', '.join(users[name])} " if all(users.values()) else "") + meaning
        for name, meaning in _DECOMPOSITIONS.items()
        if users[name]
    ]
    split = any(metric.endswith(("bias", "variance")) for metric in metrics)
    return f"Bias and variance are {', and '.join(meanings)}." if meanings and split else ""


def pooling_note(traces: Sequence[Trace], view: View) -> str:
    """What a figure's lines, bands and points are."""
    trials = counted((n for trace in traces for n in trace.points["trials"].dropna()), "trial")
    bands, means = {trace.band for trace in traces}, [trace.mean for trace in traces]
    if trials == "1 trial":
        parts = ["One trial."]
    elif view.band and QUANTILES in bands:
        low, high = (f"{100 * share:g}%" for share in view.band)
        parts = [f"Median and {low} to {high} quantiles of {trials}."]
    elif view.band and bands == {""} and not any(trace.overlay for trace in traces):
        parts = [f"The {trials} are identical, so there is no band."]
    else:
        parts = [] if all(means) else [f"Median of {trials}."]
    if any(means) and trials != "1 trial":
        interval = ", with its 95% interval" * (MEAN in bands)
        parts.append(f"The resampled bias is the mean of {trials}{interval}.")
    if view.measured and len(steps := {step for t in traces for step in t.points.index}) > 1:
        parts.append(f"Each point is one {view.along}, from {span(steps)} (the large one).")
    return sentences(parts)


def remarks(all_data: Sequence[DataSet]) -> list[str]:
    """Each once. One that holds for only some of the data sets names them."""
    titles = {
        text: [d.title for d in all_data if text in d.remarks]
        for data in all_data
        for text in data.remarks
    }
    return [
        text if len(where) == len(all_data) else f"{text[:-1]} ({listed(where)})."
        for text, where in titles.items()
    ]


def shortened(name: str, most: int) -> str:
    """Names often differ at their ends, so the middle goes."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def sentences(parts: Iterable[str]) -> str:
    return " ".join(part for part in parts if part)
