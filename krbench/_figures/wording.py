"""The words around a figure's panels."""

from collections.abc import Iterable

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import Label, joined, metric_name, span
from krbench._analysis.text import listed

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
    sizes = data.sizes()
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


def remarks(by_title: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Each once. One that holds for only some of the data sets names them."""
    every, titles = set(), dict[str, list[str]]()
    for title, texts in by_title:
        every.add(title)
        for text in texts:
            titles.setdefault(text, []).append(title)
    return [
        text if set(where) == every else f"{text[:-1]} ({listed(where)})."
        for text, where in titles.items()
    ]


def shortened(name: str, most: int) -> str:
    """Names often differ at their ends, so the middle goes."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def sentences(parts: Iterable[str]) -> str:
    return " ".join(part for part in parts if part)
