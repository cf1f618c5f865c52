"""Made-up tables of tuned models and baselines, and ways to read a figure."""

import numpy as np
from results.made_up import trials

from krbench._results.store import table

MODELS = [("rbf", "tuned"), ("rbf", "ard"), ("none", "forest")]


def benchmark(sets=("pol",), models=MODELS):
    """Models without a ridge on sets of `data=uci`, whose errors differ by model and by set."""
    rows = table(
        each
        for scale, name in enumerate(sets, 1)
        for height, (kernel, estimator) in enumerate(models, 1)
        for each in trials(
            settings={"data": "uci", "data.set": name, "ridge": [1e-3], "decomposition": "none"}
            | {"kernel": kernel, "estimator": estimator},
            data_digest=name,
            height=height * scale,
        )
    )
    empty = dict.fromkeys(["ridge", "ridge_decay", "bias", "variance"], np.nan)
    return rows.assign(**empty, lam=rows.lam.where(rows.kernel != "none"))


def lines(axes, style="-"):
    """The curves with that line style, or with any. Marks have no label."""
    labelled = [line for line in axes.lines if "_child" not in line.get_label()]
    return [line for line in labelled if style in (None, line.get_linestyle())]


def marks(axes):
    """The places of the vertical lines."""
    return [line.get_xdata()[0] for line in axes.lines if line.get_transform() != axes.transData]


def levels(axes):
    """The heights of the horizontal lines."""
    across = axes.get_yaxis_transform()
    return [line.get_ydata()[0] for line in axes.lines if line.get_transform() == across]


def _legend(figure):
    (only,) = (legend for part in figure.subfigs for legend in part.legends)
    return only


def legend(figure):
    return [text.get_text() for text in _legend(figure).get_texts()]


def caption(figure):
    return _legend(figure).get_title().get_text().replace("\n", " ")
