"""The suite's protocol, as its recipe states it, and the rows that are shipped for it."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
import yaml

from krbench._base.files import bundled_dir
from krbench._results.columns import settings_among
from krbench._results.frames import combine, to_arrow

FILE = Path(__file__).with_name("reference.parquet")
SIMULATED = ("elevators", "energy", "kin40k", "pumadyn32nm")

_RECIPE = yaml.safe_load((bundled_dir() / "experiment" / "suite.yaml").read_text(encoding="utf-8"))
_SWEPT = _RECIPE["hydra"]["sweeper"]["params"]
SETS, ESTIMATORS, _KERNELS = (
    [name.strip() for name in _SWEPT[key].split(",")] for key in ("data.set", "estimator", "kernel")
)
_KERNELS_OF = {"tuned": _KERNELS} | {
    when.partition("=")[2]: [then.partition("=")[2]] for when, then in _RECIPE["pinned"].items()
}
MODELS = [(kernel, name) for name in ESTIMATORS for kernel in _KERNELS_OF.get(name, ["none"])]
# The arguments of `Experiment`.
PROTOCOL: dict[str, Any] = {
    key: value for key, value in _RECIPE.items() if key not in ("defaults", "pinned", "hydra")
}


def reference() -> pd.DataFrame:
    """The shipped results of the suite, as a table like any other, with a row for each trial.

    Its columns `processor`, `threads`, `versions` and `command` say how each row was made.
    """
    return combine([pq.read_table(FILE)], "risk")


def sizes(name: str, table: pd.DataFrame) -> list[int]:
    """Those that the set's pool allows, as far as the table's rows tell."""
    pool = table["pool_rows"][table["data.set"] == name].min()
    return [n for n in PROTOCOL["n"] if pd.isna(pool) or n <= pool]


def joined(shipped: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """Both tables' rows. Where both have a model's trial, the shipped one counts.

    `entered` marks the rows of models that are not shipped.
    """
    if "estimator.fingerprint" in own:  # a library's name and version make no other model
        prints = own["estimator.fingerprint"]
        own = own.assign(**{str(prints.name): prints.mask(prints.astype(str).str.contains(" "))})
    both = combine([to_arrow(shipped), to_arrow(own)], "risk")
    settings = [key for key in settings_among(both) if not key.startswith("data.")]
    model = both.groupby(["kernel", "estimator", *settings], dropna=False).ngroup()
    is_own = both.reindex(columns=["processor"])["processor"].isna()
    both = both.assign(entered=~model.isin(model[~is_own]))
    trials = both[["data.set", "n", "trial"]].assign(model=model)
    repeated = trials.loc[is_own.sort_values(kind="stable").index].duplicated()
    return both[~repeated.sort_index()].reset_index(drop=True)
