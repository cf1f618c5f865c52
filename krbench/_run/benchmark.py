"""`krbench.benchmark`: one model under the suite's protocol, beside the shipped rows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from krbench._base import checks, grid
from krbench._base.errors import bad_value
from krbench._results import suite
from krbench._run.experiment import Experiment
from krbench._run.runner import Folder, run
from krbench.data import UCI, Table, _table, _uci
from krbench.estimators import Estimator, Sklearn

DATA: dict[str, Any] = dict.fromkeys(_uci.SETS, UCI) | dict.fromkeys(_table.SETS, Table)


def benchmark(
    model: Any,
    name: str | None = None,
    sets: str | Iterable[str] | None = None,
    n: int | Iterable[int] | None = None,
    out: Folder = None,
    raw: bool = False,
) -> pd.DataFrame:
    """Run one model on the suite, and give its rows with the shipped ones of those sets and sizes.

    Only this model is computed. `kb.ranks(table, reference=name)` then gives its rank. Its
    `seconds` are this machine's, and those of the other rows are their `processor`'s.

    Args:
        model: A scikit-learn regressor, or one of `kb.estimators`.
        name: In the table. By default the class's, in lower case.
        sets: Some of the suite's sets. By default all, which are downloaded on first use.
        n: Some of the suite's sizes. By default all.
        out: A folder that stores each trial, for resuming and for `krbench leaderboard`.
        raw: Whether a scikit-learn regressor gets the table's own columns, gaps and dtypes.
    """
    if type(model) is Sklearn:
        model, name, raw = model.model, name or model.name, raw or model.raw
    if not isinstance(model, Estimator):
        model = Sklearn(model, name, raw)
        name = model.name
    elif raw:
        raise bad_value("raw", raw, f"estimator={model.name} chooses its inputs. Leave raw out.")
    if name in suite.ESTIMATORS:
        raise bad_value("name", name, "a shipped model has this name. Give another.")
    asked = suite.SETS if sets is None else [sets] if isinstance(sets, str) else list(sets)
    names = [checks.choice("sets", each, suite.SETS) for each in dict.fromkeys(asked)]
    sizes = set(suite.PROTOCOL["n"] if n is None else grid.sizes(n, d=1, pool=None))
    if not sizes <= set(suite.PROTOCOL["n"]):
        raise bad_value("n", n, f"the shipped rows have n = {suite.PROTOCOL['n']}. Give some.")

    shipped = suite.reference()
    allowed = {each: sorted(sizes.intersection(suite.sizes(each, shipped))) for each in names}
    experiments = [
        Experiment(DATA[each](each), estimator=model, **dict[str, Any](suite.PROTOCOL, n=own))
        for each, own in allowed.items()
        if own
    ]
    if not experiments:
        raise bad_value("n", n, f"no pool of the sets {names} is so large.")
    both = suite.joined(shipped, run(experiments, out).assign(estimator=name or model.name))
    return both[both["data.set"].isin(names) & both["n"].isin(sizes)].reset_index(drop=True)
