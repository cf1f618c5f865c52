"""Which colour, dashes and marker each curve gets, and the legend that explains them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import matplotlib as mpl
import numpy as np

from krbench._analysis.curves import Curve
from krbench._analysis.labels import Label, common, grouped, joined
from krbench._analysis.table import in_order
from krbench._figures import style

Look = dict[str, Any]  # keywords of `Axes.plot`
READABLE = 8  # curves in one panel
MOST_BOLD = 6  # of more than that, so many stand out

_DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 4)), (0, (3, 4)))
_MOST_DASHED = 4
# The built-in kernels and models, in the order of `style.COLOURS`.
_BUILT_IN = (
    *("rbf", "laplace", "poly", "matern", "ard", "ridge_cv", "blend", "catboost", "boosting"),
    *("realmlp", "mean", "forest", "lightgbm", "xrfm", "linear", "exp", "ntk", "rq"),
)


@dataclass
class Looks:
    of: dict[Curve, Look]
    legend: list[tuple[Look, str]]
    shaded: bool = False  # the colours run from dark to light along one setting


def _family(label: Label) -> str:
    """A model takes its kernel's colour, unless its estimator has one or it has no kernel."""
    estimator = label.get("estimator", "")
    return estimator if estimator in _BUILT_IN else label.get("kernel", estimator)


def _colour_numbers(names: Sequence[str], taken: Sequence[Any] = ()) -> list[int]:
    """Places in the palette: the first of a built-in name gets its own, and the rest spare ones."""
    used = {place for place, colour in enumerate(style.colours()) if colour in taken}
    own: dict[int, int] = {}
    for place, name in enumerate(names) if style.rc("axes.prop_cycle") is None else ():
        if name in _BUILT_IN and _BUILT_IN.index(name) not in used:
            own[place] = _BUILT_IN.index(name)
            used.add(own[place])
    spare = (number for number in count() if number not in used)
    return [own[place] if place in own else next(spare) for place in range(len(names))]


def _shades(number: int) -> list[Look]:
    colours = mpl.colormaps["viridis"](np.linspace(0, 0.92, number))
    return [style.look(place) | {"color": tuple(colour)} for place, colour in enumerate(colours)]


def _along_one_setting(labels: Sequence[Label]) -> bool:
    keys = {key for label in labels for key in label} - common(labels).keys()
    return len(keys) == 1 and not keys & {"kernel", "estimator"}


def by_model(
    curves: Sequence[Curve],
    labels: Mapping[Curve, Label] | None = None,
    dashes: bool = True,
    taken: Sequence[Any] = (),
) -> Looks:
    """One look for each name, in which built-in models have the same colour in every figure.

    Where kernels are crossed with something else, the kernel sets the colour and the other thing
    the `dashes`. `labels` stand in for the curves' own, and `taken` colours are avoided.
    """
    labels = labels or {curve: curve.label for curve in curves}
    models = {joined(labels[curve]): labels[curve] for curve in curves}
    # Of the models with one kernel, the tuned one has the first claim to its colour.
    names = sorted(models, key=lambda name: models[name].get("estimator") != "tuned")
    families = grouped(names, lambda name: _family(models[name]))
    *_, second, largest = sorted([0, *map(len, families)])
    if shaded := len(names) > READABLE and _along_one_setting(list(models.values())):
        looks = dict(zip(names, _shades(len(names)), strict=True))
    elif dashes and second > 1 and largest <= _MOST_DASHED:
        numbers = _colour_numbers([_family(models[first]) for first, *_ in families], taken)
        looks = {
            name: style.look(number)
            | {"linestyle": _DASHES[place], "marker": style.look(number + 3 * place)["marker"]}
            for number, family in zip(numbers, families, strict=True)
            for place, name in enumerate(family)
        }
    else:
        numbers = _colour_numbers([_family(models[name]) for name in names], taken)
        looks = dict(zip(names, map(style.look, numbers), strict=True))
    # On axes that hold curves already, what ours have in common may be what tells them apart.
    shared = {} if taken else common(list(models.values()))
    legend = [(looks[name], joined(label, shared)) for name, label in models.items()]
    if shaded:  # a few steps explain the scale
        legend = [legend[round(at)] for at in np.linspace(0, len(legend) - 1, READABLE + 1)]
    return Looks({curve: looks[joined(labels[curve])] for curve in curves}, legend, shaded)


def _channels(curves: Sequence[Curve], hue: str | None, dashes: str | None) -> dict[str, list[str]]:
    """The columns that set each of colour, dashes and marker."""

    def follows(key: str, leader: str) -> bool:
        alike = grouped(curves, lambda curve: curve.label.get(leader))
        return all(len({curve.label.get(key) for curve in same}) == 1 for same in alike)

    shared = common([curve.label for curve in curves])
    leaders = {channel: key for channel, key in (("color", hue), ("linestyle", dashes)) if key}
    result = {channel: [key] for channel, key in leaders.items()}
    for key in dict.fromkeys(key for curve in curves for key in curve.label):
        if key not in (hue, dashes, *shared):
            led = [channel for channel, leader in leaders.items() if follows(key, leader)]
            result.setdefault(led[0] if led else "marker" if hue else "color", []).append(key)
    return result


def by_columns(curves: Sequence[Curve], hue: str | None, dashes: str | None) -> Looks:
    """The colour follows `hue` and the dashes `dashes`. What else differs sets the marker.

    Without `hue`, what else differs sets the colour.
    """
    channels = _channels(curves, hue, dashes)
    marked = next(each for each in ("marker", "linestyle", "color") if each in channels)
    result = Looks({curve: style.look(0) for curve in curves}, [])
    for channel, keys in channels.items():
        texts = {
            curve: ", ".join(dict.fromkeys(filter(None, map(curve.label.get, keys))))
            for curve in sorted(curves, key=lambda curve: in_order(map(curve.settings.get, keys)))
        }
        names = list(dict.fromkeys(texts.values()))
        looks = [
            style.look(n) | {"linestyle": _DASHES[n % len(_DASHES)]} for n in range(len(names))
        ]
        if channel == "color":
            numbers = _colour_numbers([name.partition(", ")[0] for name in names])
            many = len(names) > len(style.MARKERS)
            looks = _shades(len(names)) if many else list(map(style.look, numbers))
        kept = {channel, "marker"} if channel == marked else {channel}
        parts = {n: {key: look[key] for key in kept} for n, look in zip(names, looks, strict=True)}
        for curve, text in texts.items():
            result.of[curve] |= parts[text]
        plain = {"color": style.GREY, "linestyle": "none" if channel == "marker" else "-"}
        result.legend += [(plain | part, name or f"no {keys[0]}") for name, part in parts.items()]
    return result
