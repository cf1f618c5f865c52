"""Curves read from the vector figures of the talk that F. Liu, Z. Liao and J. Suykens gave in March
2021 on "Kernel regression in high dimensions: refined analysis beyond double descent"."""

from importlib.resources import files

import pandas as pd


def published(figure: str, curve: str) -> pd.DataFrame:
    """The `mean` and `sd` over the authors' trials, by n."""
    with files("krbench._reproduce").joinpath("liu2021.csv").open("rb") as file:
        points = pd.read_csv(file, index_col="n")
    return points.loc[(points["figure"] == figure) & (points["curve"] == curve), ["mean", "sd"]]
