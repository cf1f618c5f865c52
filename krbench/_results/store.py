"""The folder of stored trials: `out/<experiment id>/trial-0000.parquet`."""

import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import filter as matching
from pathlib import Path

import pandas as pd

from krbench._base.checks import choice
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import as_path, protect_inputs, write_whole
from krbench._base.notes import Note, say
from krbench._results import encoding
from krbench._results.columns import GRID, NEVER_NULL
from krbench._results.frames import combine
from krbench._results.identity import REVISION, identity
from krbench._results.merging import distinct
from krbench._results.record import Header, Record
from krbench._results.replacing import Trial, file_of, replaced_by

_FILES = "trial-*.parquet"
Decode = Callable[[bytes], Trial]


def _read(path: Path, decode: Decode[Trial]) -> Trial:
    try:
        return decode(path.read_bytes())
    except encoding.NewerFormatError as error:
        raise KrbenchError(
            f"{path} has format {error}, and this krbench reads format {encoding.FORMAT}. "
            "Upgrade krbench, or use another folder."
        ) from None


def _left_out(path: object, error: Exception) -> Note:
    if isinstance(error, OSError):
        return Note(f"{path} cannot be read ({error.strerror}) and is left out.", warning=True)
    return Note(f"{path} is damaged and is left out. Its command computes it again.", warning=True)


def _header(path: Path) -> Header | None:
    """None if there is no whole trial there. A newer format is refused, and so never replaced."""
    with suppress(OSError, encoding.DamagedError):
        return _read(path, encoding.decode_header)
    return None


def _files_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob(_FILES))
    return []


def _first_header(folder: Path) -> Header | None:
    return next(filter(None, map(_header, _files_in(folder))), None)


def write(out: Path, record: Record) -> None:
    path = out / record.experiment / f"trial-{record.trial:04d}.parquet"
    _header(path)  # which raises, rather than let a newer format be replaced
    write_whole(path, encoding.encode(record), key="out")


def _trials_in(folder: Path, count: float = math.inf) -> Iterator[Record]:
    for path in _files_in(folder):
        if not (named := re.match(r"trial-(\d+)\.", path.name)) or int(named[1]) >= count:
            continue
        try:
            record = _read(path, encoding.decode)
        except (OSError, encoding.DamagedError) as error:
            say(_left_out(path, error))
            continue
        if record.trial == int(named[1]):
            yield record
        else:
            say(Note(f"{path} holds trial {record.trial}, and is not used.", warning=True))


def read_trials(out: Path, experiment: str, count: int) -> list[Record]:
    """Those of an experiment's first `count` trials that are stored."""
    stored = _trials_in(out / experiment, count)
    return distinct(record for record in stored if record.experiment == experiment)


# What each folder's experiment is, its grid apart. A sweep asks this of every folder in every job.
_families: dict[Path, str] = {}


def on_other_grids(out: Path, experiment: str, settings: dict, digest: str) -> Iterator[Record]:
    """The trials of experiments that differ from this one in their grid alone."""
    family = identity(settings, digest, GRID)
    for folder in sorted(out.absolute().glob(experiment.rpartition("-")[0] + "-*")):
        with suppress(KrbenchError):  # a newer format, in a run that was not asked for
            if folder not in _families and (first := _first_header(folder)):
                _families[folder] = identity(first.settings, first.data_digest, GRID)
            if folder.name != experiment and _families.get(folder) == family:
                yield from (each for each in _trials_in(folder) if each.revision == REVISION)


def on_other_versions(out: Path, own: Header) -> Iterator[Header]:
    """The trials that read the same file as `own` did, when it had other content."""
    for folder in out.glob(own.experiment.partition("-")[0] + "-*"):
        with suppress(KrbenchError):
            first = _first_header(folder) or own
            if first.data_digest != own.data_digest and file_of(first.settings) == file_of(
                own.settings
            ):
                yield from filter(None, map(_header, _files_in(folder)))


def set_aside(out: Path, experiment: str, before: float) -> None:
    """Keep an experiment's trials from before that time under names that nothing reads."""
    stamp = time.time_ns()
    for path in _files_in(out / experiment):
        if (header := _header(path)) and header.finished >= before:
            continue  # another job of the sweep has already computed it afresh
        try:
            path.rename(path.with_name(f"outdated-{stamp}-{path.name}"))
        except FileNotFoundError:  # another job was first
            continue
        except OSError as error:
            remedy = f"cannot set aside the outdated {path}: {error.strerror}. Use another folder."
            raise bad_value("out", out, remedy) from None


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
            yield from (Path(parent, name) for name in sorted(matching(names, _FILES)))
        visited.add(real)


def scan(folder: str | os.PathLike[str], decode: Decode[Trial]) -> tuple[list[Trial], list[Note]]:
    """Every trial below a folder, and the warnings it printed about files that it left out."""
    root = as_path("folder", folder)
    if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        raise bad_value("folder", folder, "no such folder. Give the `out` of an earlier run.")
    records, warnings = [], list[Note]()
    for path in _trial_files(root, warnings):
        try:
            records.append(_read(path, decode))
        except (OSError, encoding.DamagedError) as error:
            warnings.append(_left_out(path, error))
    say(*warnings)
    if not records:
        raise bad_value("folder", folder, "it holds no trial. Give the `out` of an earlier run.")
    return distinct(records), warnings


def read_all(folder: str | os.PathLike[str]) -> list[Record]:
    return scan(folder, encoding.decode)[0]


def table(records: Iterable[Record], name: str = "risk") -> pd.DataFrame:
    """The records' rows, or their spectra, as one frame."""
    kept = distinct(records)
    for settings in {each.experiment: each.settings for each in kept}.values():
        protect_inputs(settings)  # whatever is written from this table must spare its data
    frames = (record.rows if name == "risk" else record.spectra for record in kept)
    result = combine((frame for frame in frames if frame is not None), name)
    if replaced := replaced_by(kept):
        result["replaced_by"] = result["experiment"].map(replaced)
    result.attrs["units"] = {each.settings["data"]: each.units for each in kept if each.units}
    return result


_table = table  # `load` has an argument of that name


def load(folder: str | os.PathLike[str] = "runs", table: str = "risk") -> pd.DataFrame:
    """Every trial stored below `folder`, as the table that `run` returns.

    `table="spectra"` gives the eigenvalues instead. A trial that was copied counts once. A
    damaged file is named in a warning and left out.
    """
    choice("table", table, NEVER_NULL)
    result = _table(read_all(folder), table)
    if result.empty:
        raise bad_value("table", table, f"{folder} holds none. Run with spectrum=500, say.")
    return result
