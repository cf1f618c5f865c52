"""What a reader should know before quoting a number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from krbench._analysis.labels import grouped, span
from krbench._analysis.models import Model
from krbench._analysis.text import listed
from krbench._analysis.troubles import troubles
from krbench._results.record import Record

# What happened, and what it means.
_TROUBLES = {
    "rank_deficient": ("Rank loss", "Eigenvalues at rounding level were dropped."),
    "indefinite": ("An indefinite matrix", "It has negative eigenvalues."),
    "failed": ("Failed fits", "They enter no mean or median, and rank last."),
    "unconverged": ("Fits that did not converge", "They enter no mean or median, and rank last."),
    "imprecise": ("Imprecise results", "Rounding may have left under four digits: add a ridge."),
}


@dataclass(frozen=True)
class Caution:
    text: str
    experiments: Sequence[str] = ()


def status_cautions(models: Iterable[Model]) -> Iterator[Caution]:
    """One for each kind of trouble, naming its curves."""
    found = [(kind, m, rows) for m in models for kind, rows in troubles(m) if len(rows)]
    for alike in grouped(found, lambda each: each[0]):
        kind = alike[0][0]
        what, meaning = _TROUBLES.get(kind, ("Trouble", ""))
        curves = listed(f"at n = {span(rows['n'])} in {model}" for _, model, rows in alike)
        marked = "imprecise=true" if kind == "imprecise" else f"status={kind}"
        text = " ".join(
            filter(None, [f"{what} {curves}.", meaning, f"See the rows with {marked}."])
        )
        yield Caution(text, sorted({id for *_, rows in alike for id in rows["experiment"]}))


def cautions(records: Iterable[Record], models: Iterable[Model]) -> list[Caution]:
    """Each warning once, with the experiments that it is about."""
    about: dict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for note in record.notes:
            if note.warning:
                about[note.text][record.experiment] = None
    return [*(Caution(text, list(ids)) for text, ids in about.items()), *status_cautions(models)]
