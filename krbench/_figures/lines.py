"""Curves: which panels a table gets, and how they go in rows over one legend."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, joined
from krbench._figures import wording
from krbench._figures.chosen import Shares
from krbench._figures.facets import Facets, crowded, facets_for
from krbench._figures.layout import Entries, Row
from krbench._figures.looks import Looks, by_columns, by_model
from krbench._figures.panel import Panel
from krbench._figures.ranking import Ranking, ranking
from krbench._figures.traces import View, has_overlay, shows
from krbench._results.columns import LISTS

AnyPanel = Panel | Ranking | Shares
_MOST_RANKED, _MOST_IN_GRID, _GRID_COLUMNS = 3, 40, 5


def _columns(panels: int) -> int:
    return panels if panels <= 4 else min(math.ceil(math.sqrt(panels)), _GRID_COLUMNS)


@dataclass
class Sheet:
    """Lays out any of a table's data sets and metrics, so that a model always looks the same.

    Unless it is `plain`, a crowded panel is parted by a setting and gets a ranking beside it.
    """

    all_data: Sequence[DataSet]
    table: pd.DataFrame  # that they were made from
    view: View
    hue: str | None = None
    dashes: str | None = None
    plain: bool = False

    def __post_init__(self) -> None:
        self.curves = [curve for data in self.all_data for curve in data.curves]
        self.plain = self.plain or bool(self.hue or self.dashes)
        self.facets = Facets.by((), self.curves) if self.plain else facets_for(self.all_data)

    def _looks(self, drawn: list[Curve], taken: Sequence[object] = ()) -> Looks:
        """With a legend of the `drawn` curves alone."""
        if drawn and (self.hue or self.dashes):
            return by_columns(drawn, self.hue, self.dashes)
        labels = {curve: self.facets.rest(curve) for curve in self.curves}
        looks = by_model(self.curves, labels, not any(map(has_overlay, self.curves)), taken)
        used = [looks.of[curve] for curve in drawn]
        return replace(looks, legend=[key for key in looks.legend if key[0] in used])

    def _panels(self, data: DataSet, metric: str, ranked: bool) -> Iterator[AnyPanel]:
        curves = [curve for curve in data.curves if shows(curve, metric)]
        if metric in LISTS:
            yield from (Shares(data, curve, self.view.along, metric) for curve in curves)
            return
        fade = not (self.plain or self._looks(curves).shaded)
        panels = [
            Panel(replace(data, curves=part), metric, self.view, joined(title), fade)
            for title, part in self.facets.parts(curves)
        ]
        for panel in panels:
            panel.peers = panels
        yield from panels
        if ranked and crowded([data]) and (found := ranking(data, self.table, metric)):
            yield found

    def _arranged(
        self, all_data: Sequence[DataSet], metrics: Sequence[str]
    ) -> list[tuple[str, list[AnyPanel]]]:
        """Each row's title and panels."""
        few = bool(self.facets.keys) or len(all_data) <= _MOST_RANKED
        ranked, rows = few and not self.plain and self.view.x == "n", []
        for data in all_data:
            title = wording.heading(data, common([curve.label for curve in data.curves] or [{}]))
            for some in [[metric] for metric in metrics] if self.facets.keys else [metrics]:
                ranks = {metric: ranked and metric == metrics[0] for metric in some}
                if panels := [p for m in some for p in self._panels(data, m, ranks[m])]:
                    rows.append((title, panels))
                    title = ""
        lone = [first for _, (first, *rest) in rows if isinstance(first, Panel) and not rest]
        if len(lone) < max(len(rows), 2) or len({panel.metric for panel in lone}) > 1:
            return rows
        for panel in lone:  # a grid, with a panel for each data set
            panel.title = wording.heading(panel.data, {})
        title = joined(common([curve.label for panel in lone for curve in panel.data.curves]))
        starts = range(0, len(lone), _MOST_IN_GRID)
        return [(title, [*lone[start : start + _MOST_IN_GRID]]) for start in starts]

    def _paint(self, panels: list[AnyPanel], drawn: list[Curve], all_axes: list[Axes]) -> Entries:
        earlier = all_axes[0].get_legend_handles_labels()[0]
        looks = self._looks(
            drawn, [each.get_color() for each in earlier if isinstance(each, Line2D)]
        )
        keys: dict[str, Artist] = {}
        for panel, axes in zip(panels, all_axes, strict=True):
            keys |= panel.draw(axes, looks.of)
        named = [(Line2D([], [], **look), text or "measured") for look, text in looks.legend]
        named = named if len(named) > 1 or any(text for _, text in looks.legend) else []
        return [*named, *((artist, text) for text, artist in keys.items())]

    def rows(self, metrics: Sequence[str], only: DataSet | None = None) -> list[Row]:
        all_data = [only] if only else self.all_data
        arranged = self._arranged(all_data, metrics)
        every = [panel for _, panels in arranged for panel in panels]
        lines = [panel for panel in every if isinstance(panel, Panel)]
        drawn = list(dict.fromkeys(curve for panel in lines for curve in panel.data.curves))
        for panel in lines:
            panel.alone = len(all_data) == 1
        traces = [trace for panel in lines for trace in panel.traces]
        notes = [wording.pooling_note(traces, self.view)] if traces else []
        notes.append(wording.decomposition_note(drawn, {panel.metric for panel in lines}))
        notes += [
            text for panel in every if not isinstance(panel, Panel) for text in panel.caption()
        ]
        caption = wording.sentences(dict.fromkeys(notes))
        remarks = [*wording.remarks(all_data), *(text for p in lines for text in p.remarks())]
        result = []
        for title, panels in arranged:
            paint, columns = partial(self._paint, panels, drawn), _columns(len(panels))
            width = 3.2 if len(panels) <= 3 or any(isinstance(p, Shares) for p in panels) else 2.7
            result.append(Row(title, caption, remarks, len(panels), columns, paint, width))
        return result
