"""The folder of stored trials: `out/<experiment id>/trial-0000.parquet`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import filter as matching
from pathlib import Path

import pandas as pd

from krbench._base.checks import choice
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import as_path, write_whole
from krbench._base.notes import Note, say
from krbench._results import encoding
from krbench._results.columns import NEVER_NULL
from krbench._results.frames import combine
from krbench._results.record import Record


def _trial_path(out: Path, experiment: str, trial: int) -> Path:
    return out / experiment / f"trial-{trial:04d}.parquet"


def _read(path: Path) -> Record:
    try:
        return encoding.decode(path.read_bytes())
    except encoding.NewerFormatError as error:
        raise KrbenchError(
            f"{path} has format {error}, and this krbench reads format {encoding.FORMAT}. "
            "Upgrade krbench, or use another folder."
        ) from None


def _left_out(path: object, error: Exception) -> Note:
    if isinstance(error, OSError):
        return Note(f"{path} cannot be read ({error.strerror}) and is left out.", warning=True)
    return Note(f"{path} is damaged and is left out. Its command computes it again.", warning=True)


def write(out: Path, record: Record) -> None:
    path = _trial_path(out, record.experiment, record.trial)
    with suppress(OSError, encoding.DamagedError):
        _read(path)  # refuses a newer format that appeared while the trial ran
    write_whole(path, encoding.encode(record), key="out")


def read_trial(out: Path, experiment: str, trial: int) -> Record | None:
    """The stored trial, or None if it has to be computed."""
    path = _trial_path(out, experiment, trial)
    try:
        record = _read(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, encoding.DamagedError) as error:
        say(_left_out(path, error))
        return None
    if (record.experiment, record.trial) != (experiment, trial):
        held = f"trial {record.trial} of {record.experiment}"
        say(Note(f"{path} holds {held}, so trial {trial} is computed again.", warning=True))
        return None
    return record


def _trial_files(folder: Path, warnings: list[Note]) -> Iterator[Path]:
    visited = set()
    for parent, children, names in os.walk(
        folder,
        onerror=lambda error: warnings.append(_left_out(error.filename, error)),
        followlinks=True,
    ):
        real = os.path.realpath(parent)
        children[:] = [] if real in visited else sorted(children)
        if real not in visited:
            yield from (Path(parent, name) for name in sorted(matching(names, "trial-*.parquet")))
        visited.add(real)


def distinct(records: Iterable[Record]) -> list[Record]:
    """Each trial once, in the order of the table."""
    first: dict[tuple[str, int], Record] = {}
    for record in records:
        first.setdefault((record.experiment, record.trial), record)
    return [first[key] for key in sorted(first)]


def scan(folder: str | os.PathLike[str]) -> tuple[list[Record], list[Note]]:
    """Every trial below a folder, and the warnings it printed about files that it left out."""
    root = as_path("folder", folder)
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise bad_value("folder", folder, "no such folder. Give the `out` of an earlier run.")
    records, warnings = [], list[Note]()
    for path in _trial_files(root, warnings):
        try:
            records.append(_read(path))
        except (OSError, encoding.DamagedError) as error:
            warnings.append(_left_out(path, error))
    say(*warnings)
    return distinct(records), warnings


def read_all(folder: str | os.PathLike[str]) -> list[Record]:
    return scan(folder)[0]


def nothing_stored(folder: object) -> KrbenchError:
    return bad_value("folder", folder, "it holds no trial. Give the `out` of an earlier run.")


def table(records: Iterable[Record], name: str = "risk") -> pd.DataFrame:
    """The records' rows, or their spectra, as one frame."""
    kept = distinct(records)
    frames = (record.rows if name == "risk" else record.spectra for record in kept)
    result = combine((frame for frame in frames if frame is not None), name)
    result.attrs["units"] = {each.settings["data"]: each.units for each in kept if each.units}
    return result


_table = table  # `load` has an argument of that name


def load(folder: str | os.PathLike[str] = "runs", table: str = "risk") -> pd.DataFrame:
    """Every trial stored below `folder`, as the table that `run` returns.

    `table="spectra"` gives the eigenvalues instead. A trial that was copied counts once. A
    damaged file is named in a warning and left out.
    """
    choice("table", table, NEVER_NULL)
    records = read_all(folder)
    if not records:
        raise nothing_stored(folder)
    result = _table(records, table)
    if result.empty:
        raise bad_value("table", table, f"{folder} holds none. Run with spectrum=500, say.")
    return result
