"""One finished trial: what is stored, and all that figures and reports may know."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from krbench._base.notes import Note


@dataclass(frozen=True)
class Record:
    experiment: str  # the id, such as yearmsd-rbf-krr-3fa91c07; safe as a folder name
    trial: int
    # One row for each (n, ridge, ridge_decay), with every column, the settings' included.
    rows: pd.DataFrame
    # Every setting by its command-line key, `auto` resolved, in values that JSON can hold:
    # data, data.*, kernel, kernel.*, estimator, estimator.*, n, ridge, ridge_decay, n_test,
    # seed, decomposition, resamples, extras, spectrum, pilot.
    settings: dict[str, Any]
    data_digest: str
    data_rows: int | None  # training and test rows together; None where drawn as needed
    units: str  # of the squared error, or ""
    # The command-line verb that reproduces the trial from `settings`: "" or "forecast".
    # None where the experiment holds Python objects, such as arrays or a user's kernel.
    verb: str | None
    seconds: float
    versions: dict[str, str]  # of krbench, Python and the numerical libraries; and the device
    notes: tuple[Note, ...] = ()
    # One row for each (matrix, index), where `spectrum` is set.
    spectra: pd.DataFrame | None = field(default=None)
