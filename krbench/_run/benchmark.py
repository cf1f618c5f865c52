"""`krbench.benchmark`: one model under the suite's protocol, beside the shipped rows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from krbench._base import checks, grid
from krbench._base.errors import bad_value
from krbench._base.notes import Note, say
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

    Only this model is computed. `kb.ranks(table, reference=name)` then gives its rank.

    Args:
        model: A scikit-learn regressor, or one of `kb.estimators`.
        name: Of a scikit-learn regressor in the table. By default its class's, in lower case.
        sets: Some of the suite's sets. By default all, which are downloaded on first use.
        n: Some of the suite's sizes. By default all.
        out: A folder that stores each trial, for resuming and for `krbench leaderboard`.
        raw: Whether a scikit-learn regressor gets the table's own columns, gaps and dtypes.
    """
    if not isinstance(model, Estimator):
        model = Sklearn(model, name, raw)
    elif raw or name not in (None, model.name):
        remedy = "an estimator of krbench's has its own name and inputs. Leave name and raw out."
        raise bad_value("model", model.name, remedy)
    if isinstance(model, Sklearn) and model.name in suite.ESTIMATORS:
        raise bad_value("name", model.name, "a shipped model has this name. Give another.")
    asked = suite.SETS if sets is None else [sets] if isinstance(sets, str) else list(sets)
    names = [checks.choice("sets", each, suite.SETS) for each in dict.fromkeys(asked)]
    sizes = set(suite.PROTOCOL["n"] if n is None else grid.sizes(n, d=1, pool=None))
    if not sizes <= set(suite.PROTOCOL["n"]):
        raise bad_value("n", n, f"the shipped rows have n = {suite.PROTOCOL['n']}. Give some.")

    shipped = suite.reference()
    allowed = {each: sorted(sizes.intersection(suite.sizes(each, shipped))) for each in names}
    experiments = [
        Experiment(DATA[each](each), estimator=model, **suite.PROTOCOL | {"n": own})
        for each, own in allowed.items()
        if own
    ]
    if not experiments:
        raise bad_value("n", n, f"no pool of the sets {names} is so large.")
    if gaps := sum(each in names and size in sizes for *_, each, size in suite.missing(shipped)):
        text = f"The shipped rows lack {gaps} of these cells. `krbench leaderboard` says which."
        say(Note(text, warning=True))
    both = suite.joined(shipped, run(experiments, out))
    return both[both["data.set"].isin(names) & both["n"].isin(sizes)].reset_index(drop=True)
