"""A panel that names a data set's models from the best down, as `compare` ranks them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from krbench._analysis.compare import Comparison
from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import common, grouped, joined, metric_name
from krbench._analysis.models import models
from krbench._analysis.text import legend, marked, number
from krbench._figures.facets import MODEL
from krbench._figures.looks import MOST_BOLD, Look
from krbench._figures.scales import set_scale
from krbench._figures.wording import shortened

_BEST = "★"
_LONGEST_NAME = 40


@dataclass
class Ranking:
    data: DataSet
    metric: str
    entries: list[tuple[Curve, Any]]  # each with its row of the comparison, the best first
    picked: bool  # whether a model stands for its worse settings

    def caption(self) -> list[str]:
        picked = ["Each model is ranked by its best setting, picked with the test rows."]
        marks = legend([row for _, row in self.entries])
        return [*picked * self.picked, f"{_BEST} has the lowest mean.", *marks]

    def draw(self, axes: Axes, looks: Mapping[Curve, Look]) -> dict[str, Artist]:
        shared = common([curve.label for curve in self.data.curves])
        means = [row.mean for _, row in self.entries]
        set_scale(axes.xaxis, means)
        start = min(0, *means) if axes.get_xscale() != "log" else min(means) / 2
        for place, (curve, row) in enumerate(self.entries):
            axes.plot([start, row.mean], [place, place], markevery=[1], **looks[curve])
            mark = f"{_BEST} " * row.winner
            font: Any = {"fontsize": "small", "weight": "bold" if row.winner else "normal"}
            name = mark + shortened(joined(curve.label, shared), _LONGEST_NAME)
            axes.text(start, place - 0.2, name, va="bottom", parse_math=False, **font)
            value = marked(number(row.mean, 3, zeros=True), row)
            axes.text(row.mean, place, f"  {value}", va="center_baseline", in_layout=False, **font)
        axes.set(yticks=[], ylim=(len(self.entries) - 0.65, -0.8), xmargin=0.3)
        axes.set_xlim(left=start)
        axes.spines["left"].set_visible(False)
        axes.grid(False)
        axes.set_title(f"the best at n = {self.entries[0][1].n}")
        axes.set_xlabel(f"mean {metric_name(self.metric, self.data.units)}", parse_math=False)
        return {}


def ranking(data: DataSet, table: pd.DataFrame, metric: str) -> Ranking | None:
    """At the largest n that the models share. None unless they met the same rows and labels."""
    all_models = models([data], table)
    if len({model.data for model in all_models}) > 1 or not metric.startswith("test_"):
        return None
    compared = Comparison(all_models, metric)
    curves = {model.name: model.curve for model in compared.entrants}
    rows: Any = compared.rows.dropna(subset="mean").itertuples()
    entries = [(curves[row.model], row) for row in rows]
    kinds = grouped(entries, lambda entry: tuple(map(entry[0].label.get, MODEL)))
    picked = 1 < len(kinds) < len(entries)
    entries = [best for best, *_ in kinds] if picked else entries
    return Ranking(data, metric, entries[:MOST_BOLD], picked) if len(entries) > 1 else None
