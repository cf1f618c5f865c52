"""From a path to a table: the choice of reader, and the readers of Parquet and xlsx."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from krbench._base.errors import KrbenchError, bad_value
from krbench.data._files import LastParsed, check_archive, reading
from krbench.data._limits import check_bytes, check_shape
from krbench.data._tables import columns as _columns
from krbench.data._tables import variables as _variables
from krbench.data._tables.cells import table_of
from krbench.data._tables.foreign import HEAD_BYTES, refuse_foreign
from krbench.data._tables.header import Line
from krbench.data._tables.layout import Layout
from krbench.data._tables.numbers import is_number
from krbench.data._tables.reading import Reading
from krbench.data._tables.text import read_text
from krbench.data._tables.tidy import tidy

_parsed: tuple[LastParsed[list[Reading]], ...] = (LastParsed(), LastParsed())  # path, test_path


def read_tables(paths: Mapping[str, Path], layout: Layout) -> tuple[list[Reading], list[str]]:
    """The training table, then the test table if there is one, each with the key it came from."""
    tables, origins = [], []
    for (origin, path), parsed in zip(paths.items(), _parsed, strict=False):
        with reading(origin):
            found = parsed.get(path, parse, layout)
        tables += found
        origins += [origin, f"{origin} (its test variables)"][: len(found)]
    if len(tables) > 2:
        raise KrbenchError(
            f"{' and '.join(paths)}: one of them holds both a training and a test set. "
            "Give that one alone, as data.path."
        )
    return _variables.fill_sparse(tables), origins


def parse(path: Path, layout: Layout) -> list[Reading]:
    """One table, or two if the file holds a test set as well."""
    with path.open("rb") as stream:
        refuse_foreign(stream.read(HEAD_BYTES))
    return _READERS.get(path.suffix.lower(), read_text)(path, layout)


def _read_parquet(path: Path, layout: Layout) -> list[Reading]:
    from pyarrow import parquet

    with path.open("rb") as stream:
        about = parquet.read_metadata(stream)
        check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(about.num_columns)]
        check_bytes(sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks))
        # As dictionaries, a long text that is repeated in every row is held once.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        with parquet.ParquetFile(stream, read_dictionary=texts, pre_buffer=False) as file:
            frame = file.read(use_threads=False).to_pandas(use_threads=False)
    check_shape(*frame.shape)
    remarks: tuple[str, ...] = ("read as Parquet",)
    if frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame))):
        names = [str(name) for name in frame.index.names if name is not None]
        remarks += (f"left out the saved index {', '.join(names)}".strip(),)
    dated = frame.index.dtype.kind == "M"
    frame = frame.reset_index(drop=True).rename(columns=lambda name: str(name).strip())
    return [tidy(Reading(frame, remarks, dated=dated))]


def _read_xlsx(path: Path, layout: Layout) -> list[Reading]:
    import openpyxl

    check_archive(path)
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        mark = "," if layout.decimal == "comma" else "."
        sheet = _choose_sheet(book.worksheets, layout.sheet)
        table = table_of(_records(sheet, mark), replace(layout, delimiter="sheet"), 0)
    return [table.remarking(f"read the sheet {sheet.title}")]


def _choose_sheet(sheets: list[Any], wanted: str) -> Any:
    """The one named, or the only one that holds numbers."""
    names = ", ".join(sheet.title for sheet in sheets)
    if wanted != "auto":
        sheets = [s for s in sheets if _columns.plain(s.title) == _columns.plain(wanted)]
    elif len(sheets) > 1:
        sheets = [s for s in sheets if any(any(map(is_number, r)) for _, r in _records(s, "."))]
    if len(sheets) != 1:
        raise bad_value("data.sheet", wanted, f"name the sheet to read, one of: {names}.")
    return sheets[0]


def _records(sheet: Any, mark: str) -> Iterator[Line]:
    """A sheet as the text that would be saved from it. `repr` keeps every bit of a float."""
    sheet.reset_dimensions()  # some programs declare too few rows, which would hide the rest
    for number, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        check_shape(number, 1)
        end = max((index + 1 for index, cell in enumerate(row) if cell is not None), default=0)
        yield number, [_cell_text(cell, mark) for cell in row[:end]]


def _cell_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", mark)
    return "" if cell is None else str(cell)


_READERS: dict[str, Callable[[Path, Layout], list[Reading]]] = {
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".xlsx": _read_xlsx,
    ".xlsm": _read_xlsx,
    ".npy": _variables.read_npy,
    ".npz": _variables.read_npz,
    ".mat": _variables.read_mat,
}
