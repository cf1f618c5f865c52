"""Text files: their size, encoding and delimiter, and their lines as cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import charset_normalizer

from krbench.data._files import decompressed
from krbench.data._limits import MAX_LINE_BYTES, Unreadable, check_bytes, check_shape
from krbench.data._tables.cells import table_of
from krbench.data._tables.foreign import HEAD_BYTES, refuse_foreign
from krbench.data._tables.header import Line
from krbench.data._tables.layout import DELIMITERS, Layout
from krbench.data._tables.reading import Reading
from krbench.data._tables.variables import read_libsvm
from krbench.data._tables.weka import is_arff, read_arff

# In order of preference. A few accents in a header cannot tell one legacy code page from another.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**22
_SAMPLE_LINES = 50
# A label, several labels or none, and then the features.
_LIBSVM_LINE = re.compile(r"([-+\d.eE]+(,\d+)*|\d+:[-+\d.eE]+)(\s+(\d+|qid):\S+)*\s*(#.*)?")
_FORMATS = "Save it as CSV, Parquet, xlsx, npz, npy, mat, ARFF or LIBSVM, with that suffix."


def read_text(path: Path, layout: Layout) -> list[Reading]:
    with decompressed(path) as stream:
        refuse_foreign(stream.read(HEAD_BYTES))
    lines = _count_lines(path)
    encoding = _encoding(path) if layout.encoding == "auto" else layout.encoding
    try:
        if is_arff(_lines(path, encoding)):
            return [read_arff(_lines(path, encoding), lines)]
        delimiter = layout.delimiter
        if delimiter == "auto":
            sample = _sample(_lines(path, encoding), layout)
            if any(":" in line for line in sample) and all(map(_LIBSVM_LINE.fullmatch, sample)):
                return read_libsvm(_lines(path, encoding))
            delimiter = _delimiter(sample)
        records = _records(_lines(path, encoding), DELIMITERS[delimiter], _skipped(layout))
        table = table_of(records, replace(layout, delimiter=delimiter), lines)
    except UnicodeError:
        remedy = "Set data.encoding, for example to cp1252 or shift_jis."
        raise Unreadable(f"it is not all {encoding} text.", remedy) from None
    return [table.remarking(f"read as {delimiter}-separated {encoding} text")]


def _count_lines(path: Path) -> int:
    """A pass that holds nothing, so that a file past the limits is refused before it is parsed."""
    check_bytes(path.stat().st_size)
    feeds = returns = size = 0
    with decompressed(path) as stream:
        while chunk := stream.read(MAX_LINE_BYTES):
            if len(chunk) == MAX_LINE_BYTES and b"\n" not in chunk and b"\r" not in chunk:
                cause = f"it has a line longer than the limit of {MAX_LINE_BYTES // 10**6} MB."
                raise Unreadable(cause, _FORMATS)
            feeds += chunk.count(b"\n")
            returns += 0 if feeds else chunk.count(b"\r")
            check_shape(feeds or returns, 1)
            check_bytes(size := size + len(chunk))
    return feeds or returns


def _encoding(path: Path) -> str:
    with decompressed(path) as stream:
        sample = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_LINE_BYTES)
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
    found = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if found is None or "\0" in str(found):
        remedy = f"{_FORMATS} If it is text, set data.encoding."
        raise Unreadable("it is not text in UTF-8, UTF-16 or Windows-1252.", remedy)
    return found.encoding.replace("_", "-")


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with decompressed(path) as stream, io.TextIOWrapper(stream, encoding) as text:
        yield text.readline().removeprefix("\ufeff")
        yield from text


def _skipped(layout: Layout) -> int:
    return layout.skip_rows if isinstance(layout.skip_rows, int) else 0


def _sample(lines: Iterable[str], layout: Layout) -> list[str]:
    """The first lines, with no comments, and with columns that spaces align closed up."""
    sample: list[str] = []
    for line in islice(lines, _skipped(layout), None):
        if line.strip() and not line.startswith("#"):
            sample.append(re.sub(" +", " ", line).strip(" \n"))
        if len(sample) == _SAMPLE_LINES or (len(sample) > 4 and sum(map(len, sample)) > 10**4):
            break
    return sample


def _delimiter(sample: list[str]) -> str:
    # The later lines have the table's own delimiter, whatever a title above them has.
    body = "".join(sample[len(sample) // 2 :])
    names = {mark: name for name, mark in DELIMITERS.items() if mark in body}
    if len(names) <= 1:
        return next(iter(names.values()), "comma")
    from clevercsv import Sniffer

    dialect = Sniffer().sniff("\n".join(sample), delimiters=list(names))
    if dialect is None or dialect.delimiter not in names:
        remedy = f"Set data.delimiter to one of: {', '.join(names.values())}."
        raise Unreadable("its delimiter is ambiguous.", remedy)
    return names[dialect.delimiter]


def _records(lines: Iterable[str], mark: str, skipped: int) -> Iterator[Line]:
    rest: Iterable[str] = islice(lines, skipped, None)
    if mark == " ":
        rest = (line.replace("\t", " ").strip() for line in rest)
    # Strictly, or a stray quote would swallow the rows after it.
    reader = csv.reader(rest, delimiter=mark, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        cause = f"the quotes or cells from line {number} on are malformed ({error})."
        raise Unreadable(cause, "Correct that line, or set data.delimiter.") from None
