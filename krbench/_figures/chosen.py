"""What tuned models chose and learned: a grid of members or features against n."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from krbench._analysis.curves import Curve, DataSet
from krbench._analysis.labels import metric_name, printable
from krbench._analysis.tuned import mean_shares, median_lengthscales
from krbench._figures.looks import Look
from krbench._figures.scales import label_cells
from krbench._figures.wording import axis_name, shortened

_LENGTHSCALES = "chosen_lengthscales"
_MOST_NAMES, _MOST_NUMBERED, _LONGEST_NAME = 10, 8, 22


@dataclass
class Shares:
    """One model's weights, relevances or lengthscales, with a row for each name."""

    data: DataSet
    curve: Curve
    x: str
    metric: str

    def caption(self) -> list[str]:
        if self.metric == _LENGTHSCALES:
            return [f"Of the features' lengthscales, the {_MOST_NAMES} shortest are shown."]
        return [f"Weights and relevances are mean shares in percent, of the {_MOST_NAMES} largest."]

    def _cells(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The shares, which set the colour and the order, and the texts."""
        if self.metric != _LENGTHSCALES:
            shares = mean_shares(self.curve, self.metric)
            return shares, (100 * shares).map("{:.0f}".format)
        lengths = median_lengthscales(self.curve)
        return lengths**-2 / (lengths**-2).sum(), lengths.map(lambda v: f"{float(f'{v:.2g}'):g}")

    def draw(self, axes: Axes, looks: Mapping[Curve, Look]) -> dict[str, Artist]:
        shares, texts = self._cells()
        shares = shares.loc[shares.iloc[:, -1].nlargest(_MOST_NAMES).index]
        edges = (np.arange(size + 1) - 0.5 for size in reversed(shares.shape))
        top = shares.to_numpy().max()
        axes.grid(False)
        axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=top, edgecolors="white")
        steps = list(shares.columns)
        numbered = range(len(steps) - 1, -1, len(steps) // -_MOST_NUMBERED)
        centred: Any = {"ha": "center", "va": "center", "fontsize": "x-small"}
        for row, name in enumerate(shares.index):
            for place in numbered:
                ink = "white" if shares.iloc[row, place] > 0.55 * top else "black"
                axes.text(place, row, texts.loc[name, steps[place]], color=ink, **centred)
        names = [shortened(printable(str(name)), _LONGEST_NAME) for name in shares.index]
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.invert_yaxis()
        label_cells(axes.xaxis, steps, _MOST_NUMBERED)
        axes.set_xlabel(axis_name(self.x), parse_math=False)
        axes.set_title(f"{self.curve.name}: {metric_name(self.metric)}", parse_math=False)
        return {}
