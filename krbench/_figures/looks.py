"""Which colour, dashes and marker each curve gets, and the legend that explains them."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np

from krbench._analysis.curves import Curve
from krbench._analysis.labels import common, grouped
from krbench._analysis.table import in_order
from krbench._figures import style

_DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (5, 1, 1, 1, 1, 1)), (0, (1, 4)), (0, (3, 4)))


class Looks:
    """The colour follows `hue` and the dashes `dashes`. What else differs sets the marker.

    Without `hue`, what else differs sets the colour.
    """

    def __init__(self, curves: Sequence[Curve], hue: str | None, dashes: str | None) -> None:
        def follows(key: str, leader: str | None) -> bool:
            alike = grouped(curves, lambda curve: curve.label.get(leader or ""))
            return bool(leader) and all(
                len({c.label.get(key) for c in same}) == 1 for same in alike
            )

        shared = common([curve.label for curve in curves])
        leaders = {"color": hue, "linestyle": dashes}
        self.keys = {channel: [key] for channel, key in leaders.items() if key}
        for key in dict.fromkeys(key for curve in curves for key in curve.label):
            if key not in (hue, dashes, *shared):
                led = [channel for channel, leader in leaders.items() if follows(key, leader)]
                channel = led[0] if led else "marker" if hue else "color"
                self.keys.setdefault(channel, []).append(key)
        self.texts = {}
        for channel, keys in self.keys.items():
            ordered = sorted(curves, key=lambda curve: in_order(map(curve.settings.get, keys)))
            self.texts[channel] = list(dict.fromkeys(self._text(c, channel) for c in ordered))
        self.marked = next(each for each in ("marker", "linestyle", "color") if each in self.keys)

    def _text(self, curve: Curve, channel: str) -> str:
        keys = self.keys[channel]
        return ", ".join(dict.fromkeys(filter(None, map(curve.label.get, keys)))) or f"no {keys[0]}"

    def _part(self, channel: str, text: str) -> dict[str, Any]:
        index, count = self.texts[channel].index(text), len(self.texts[channel])
        values: Sequence[Any] = {"linestyle": _DASHES, "marker": style.MARKERS}.get(channel, ())
        if channel == "color":
            values = style.colours()
            if count > len(values):
                values = list(map(tuple, mpl.colormaps["viridis"](np.linspace(0, 0.95, count))))
        marker = {"marker": style.look(index)["marker"]} if channel == self.marked else {}
        return {channel: values[index % len(values)]} | marker

    def of(self, curve: Curve) -> dict[str, Any]:
        look = style.look(0)
        for channel in self.keys:
            look |= self._part(channel, self._text(curve, channel))
        return look

    def legend(self, curves: Sequence[Curve]) -> list[tuple[dict[str, Any], str]]:
        """A key to each colour, dash and marker that these curves have."""
        result = []
        for channel, texts in self.texts.items():
            used = {self._text(curve, channel) for curve in curves}
            plain = {"color": style.GREY, "linestyle": "none" if channel == "marker" else "-"}
            result += [(plain | self._part(channel, text), text) for text in texts if text in used]
        return result
