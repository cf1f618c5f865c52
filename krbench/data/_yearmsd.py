"""YearPredictionMSD: a song's year from 90 timbre features."""

import os
import zipfile
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from krbench._base.files import as_path
from krbench._base.notes import Note, say
from krbench.data import _keys
from krbench.data._base import Array
from krbench.data._download import download
from krbench.data._examples import Examples, Part
from krbench.data._files import LastParsed, file_digest, reading
from krbench.data._limits import Unreadable
from krbench.data._pool import RealData
from krbench.data._tables.layout import Layout

if TYPE_CHECKING:
    from krbench.data._tables.reading import Reading

_URLS = (
    "https://archive.ics.uci.edu/static/public/203/yearpredictionmsd.zip",
    "https://archive.ics.uci.edu/ml/machine-learning-databases/00203/YearPredictionMSD.txt.zip",
)
_ZIP_SHA256 = "06f801af323bb7798e800583acce4ea1ed2697ac12c23f4424aea0a7a3d09e11"
_NAMES = (
    "YearPredictionMSD.txt",
    "YearPredictionMSD.txt.zip",
    "YearPredictionMSD.csv",
    "year_prediction.csv",
    "yearpredictionmsd.zip",
)
_CREDIT = (
    "T. Bertin-Mahieux (2011), from the Million Song Dataset. UCI Machine Learning Repository, "
    "doi:10.24432/C50K61. CC BY 4.0."
)
_TRAIN_ROWS, _TEST_ROWS = 463_715, 51_630
_COLUMNS = 91
_YEARS = (1900, 2100)

_CACHE_NAME = ".krbench-parsed.zip"
_CACHE_FORMAT = 1  # raise it when parsing changes
_CACHE_ROWS = 50_000  # fewer parse in about a second
_parsed: LastParsed[Array] = LastParsed()


@dataclass(frozen=True)
class YearMSD(RealData):
    """A song's year from 90 timbre features. Errors are in years².

    The complete file gets the official split. Of an extract, the last tenth tests.

    path: the text file or the zip, in place of the one in `data_dir/yearmsd`.
    """

    name: ClassVar[str] = "yearmsd"

    path: str | os.PathLike[str] | None = None
    _: KW_ONLY
    scale: str = "range"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("path", _keys.path)

    def _read(self, data_dir: Path) -> Examples:
        folder = data_dir / "yearmsd"
        file = _locate(folder) if self.path is None else as_path("data.path", self.path)
        origin = str(file) if self.path is None else f"data.path={self.path}"
        remedy = f"Replace it with {_URLS[0]}, or read another table with data=file."
        with reading(origin, remedy):
            rows = _parsed.get(file, _load, folder / _CACHE_NAME)

        complete = len(rows) == _TRAIN_ROWS + _TEST_ROWS
        cut = _TRAIN_ROWS if complete else len(rows) - max(1, len(rows) // 10)
        split = f"the first {cut:,} rows train and the last {len(rows) - cut:,} test"
        if complete:
            note = Note(f"YearPredictionMSD, official split: {split}.")
        else:
            note = Note(
                f"{file.name} is an extract of YearPredictionMSD, with {len(rows):,} of its "
                f"{_TRAIN_ROWS + _TEST_ROWS:,} rows: {split}. Its scores are not comparable "
                "with those on the official split.",
                warning=True,
            )
        train, test = (Part(part[:, 1:], part[:, :1]) for part in (rows[:cut], rows[cut:]))
        about = {
            "source": "YearPredictionMSD" if complete else "An extract of YearPredictionMSD",
            "features": f"{_COLUMNS - 1} measures of timbre",
            "target": "the song's year",
            "test rows": f"{'The' if complete else 'Not the'} official split: {split}.",
            "credit": _CREDIT,
        }
        return Examples(train, test, (note,), units="years²", about=about)


def _locate(folder: Path) -> Path:
    with reading(str(folder)):
        if found := [name for name in _NAMES if (folder / name).is_file()]:
            return folder / found[0]
    return download(folder / _NAMES[-1], _URLS, _ZIP_SHA256)


def _load(file: Path, cache: Path) -> Array:
    """From the cache if it was made from these very bytes, and its own checksum holds."""
    from krbench.data._tables.formats import parse

    digest = file_digest(file)
    key = f"{_CACHE_FORMAT} {digest}"
    with suppress(Exception), zipfile.ZipFile(cache) as stored:  # absent or damaged: parse again
        if stored.read("key").decode() == key:
            return np.frombuffer(stored.read("rows"), "<f8").reshape(-1, _COLUMNS)

    tables = parse(file, Layout(header="counting"))
    rows = np.concatenate([_year_first(table) for table in tables])
    if len(rows) < 2:
        raise Unreadable("it has one row, and none to test on.")
    if len(rows) >= _CACHE_ROWS and file_digest(file) == digest:
        _store(cache, key, rows)
    return rows


def _year_first(table: "Reading") -> Array:
    from krbench.data._tables.kinds import as_numbers, has_gaps
    from krbench.data._tables.reading import place, take

    frame = table.frame
    if frame.shape[1] != _COLUMNS:
        raise Unreadable(
            f"it has {frame.shape[1]:,} columns, and YearPredictionMSD has {_COLUMNS}: "
            f"the year, then {_COLUMNS - 1} features."
        )
    year = int(frame.columns.isin(table.aliases.get("y", ())).argmax())  # MATLAB keeps it apart
    frame = take(frame, [year, *(column for column in range(_COLUMNS) if column != year)])
    values = as_numbers(frame)
    if has_gaps(values) and (gaps := np.argwhere(~np.isfinite(values))).size:
        raise Unreadable(f"{place(frame, *gaps[0])} is not a finite number.")
    years = values[:, 0]
    wrong = (years != np.round(years)) | (years < _YEARS[0]) | (years > _YEARS[1])
    if wrong.any():
        row = int(wrong.argmax())
        raise Unreadable(f"{place(frame, row, 0)} holds {years[row]:g}, where a year belongs.")
    return values


def _store(cache: Path, key: str, rows: Array) -> None:
    try:
        cache.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache.parent, prefix=".parsing-") as scratch:
            with zipfile.ZipFile(Path(scratch, cache.name), "w") as stored:
                stored.writestr("key", key)
                stored.writestr("rows", rows.astype("<f8", copy=False).data.cast("B"))
            Path(scratch, cache.name).replace(cache)
    except OSError as error:
        say(Note(f"The parsed rows are not cached in {cache.parent}: {error.strerror}."))
