"""One finished trial: what is stored, and all that figures and reports may know."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from krbench._base.notes import Note
from krbench._results.identity import identity


@dataclass(frozen=True, kw_only=True)
class Header:
    """All but the tables. A field with a default may be missing from an older file."""

    experiment: str  # the id, such as yearmsd-rbf-krr-3fa91c07d2e45b68
    trial: int
    # Every setting by its command-line key, in values that JSON can hold:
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
    # For the text of each note that a fit gave, the n and shift of the cells that it is about.
    noted_cells: dict[str, list[list[float]]] = field(default_factory=dict)
    about: dict[str, str] = field(default_factory=dict)  # the data, in words
    worked_out: dict[str, Any] = field(default_factory=dict)  # the value of each `auto` setting
    revision: int = 1  # of the numerics
    finished: float = 0.0  # in seconds since 1970
    trials: int = 0  # how many its command asked for
    statuses: dict[str, int] = field(default_factory=dict)  # how many rows have each

    @cached_property
    def identity(self) -> str:
        return identity(self.settings, self.data_digest)


@dataclass(frozen=True, kw_only=True)
class Record(Header):
    """The tables are Arrow's, since making a frame of each trial takes ten times its reading."""

    # One row for each (n, ridge, ridge_decay), with every column, the settings' included.
    rows: pa.Table
    # One row for each (matrix, index), where `spectrum` is set.
    spectra: pa.Table | None = None
