"""Too many curves for one panel: the settings by which to part them over several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import Label
from krbench._analysis.table import in_order
from krbench._figures.looks import READABLE

MODEL = ("kernel", "estimator")
_MOST_PANELS = 12


@dataclass
class Facets:
    """A panel for each set of values that `keys` take. With no keys, there is one panel."""

    keys: Sequence[str]
    titles: dict[tuple[object, ...], Label]  # by the values

    @classmethod
    def by(cls, keys: Sequence[str], curves: Sequence[Curve]) -> "Facets":
        titles = {
            tuple(curve.settings[key] for key in keys): {key: curve.label[key] for key in keys}
            for curve in curves
            if all(key in curve.label for key in keys)
        }
        return cls(keys, {values: titles[values] for values in sorted(titles, key=in_order)})

    def _homes(self, curve: Curve) -> list[tuple[object, ...]]:
        """A curve that a key does not apply to, such as a baseline, goes in all of its panels."""
        homes = list(self.titles)
        for place, key in enumerate(self.keys):
            homes = [values for values in homes if values[place] == curve.settings[key]] or homes
        return homes

    def parts(self, curves: Sequence[Curve]) -> list[tuple[Label, list[Curve]]]:
        homes = {curve: self._homes(curve) for curve in curves}
        parts = ((t, [c for c in curves if at in homes[c]]) for at, t in self.titles.items())
        return [(title, part) for title, part in parts if part]

    def rest(self, curve: Curve) -> Label:
        """The curve's label, less what the title of its panel says."""
        title = self.titles[self._homes(curve)[0]]
        return {key: text for key, text in curve.label.items() if title.get(key) != text}


def crowded(all_data: Sequence[DataSet]) -> bool:
    return any(len(data.curves) > READABLE for data in all_data)


def facets_for(all_data: Sequence[DataSet]) -> Facets:
    """The fewest panels that are readable. Kernels and estimators are parted as a last resort."""
    curves = [curve for data in all_data for curve in data.curves]
    whole = Facets.by((), curves)
    if not crowded(all_data):
        return whole

    def fullest(facets: Facets) -> int:
        return max(len(part) for data in all_data for _, part in facets.parts(data.curves))

    named = [key for key in curves[0].settings if any(key in curve.label for curve in curves)]
    keys = [key for key in reversed(named) if key not in MODEL]  # the ridge first
    options = [Facets.by(some, curves) for size in (1, 2) for some in combinations(keys, size)]
    if 2 * len({tuple(map(curve.label.get, MODEL)) for curve in curves}) < fullest(whole):
        options.append(Facets.by(MODEL, curves))
    limit = 2 / 3 * fullest(whole)
    helpful = [f for f in options if 1 < len(f.titles) <= _MOST_PANELS and fullest(f) <= limit]
    return min(
        helpful,
        key=lambda f: (max(fullest(f), READABLE), f.keys == MODEL, len(f.titles)),
        default=whole,
    )
