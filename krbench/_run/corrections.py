"""The numbers that earlier revisions got wrong, so that only those trials are computed again."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from krbench._results.record import Record
from krbench._run.job import Job

_ROWS_COMPARED = 2000


def _classes_may_tie(job: Job, rows: pd.DataFrame) -> bool:
    """Rounding chose among tied classes. Scores tie where inputs repeat."""
    if "test_error" not in rows:
        return False
    x = job.source.reference(_ROWS_COMPARED)
    return len({row.tobytes() for row in np.ascontiguousarray(x)}) < len(x)


def _kernel_cancelled(job: Job, rows: pd.DataFrame) -> bool:
    return job.settings["kernel"] == "rq" and job.settings["kernel.alpha"] > 100


def _dof_cancelled(job: Job, rows: pd.DataFrame) -> bool:
    return "dof" in rows and bool((rows["dof"] < 1e-6 * rows["n"]).any())


def _leave_one_out_was_no_refit(job: Job, rows: pd.DataFrame) -> bool:
    return "loo_mse" in rows and bool((rows["loo_mse"].notna() & (rows["status"] != "ok")).any())


def _rounding_was_scaled(job: Job, rows: pd.DataFrame) -> bool:
    return job.source.rounded


def _forecast_changed(job: Job, rows: pd.DataFrame) -> bool:
    return "forecast_extrapolated" in rows and bool(rows["forecast_extrapolated"].any())


# For each revision, the tests of whether its corrections affect a trial from before it.
_CORRECTIONS: dict[int, list[Callable[[Job, pd.DataFrame], bool]]] = {
    2: [
        _classes_may_tie,
        _kernel_cancelled,
        _dof_cancelled,
        _leave_one_out_was_no_refit,
        _rounding_was_scaled,
        _forecast_changed,
    ],
}
REVISION = max(_CORRECTIONS)


def outdated(job: Job, record: Record) -> bool:
    later = (tests for revision, tests in _CORRECTIONS.items() if revision > record.revision)
    return any(affects(job, record.rows) for tests in later for affects in tests)
