"""From the rows of a text file or a sheet to a table."""

from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from krbench.data._limits import MAX_COLUMNS, Unreadable, check_shape
from krbench.data._tables.header import Line, find_start
from krbench.data._tables.layout import Layout
from krbench.data._tables.numbers import Notation
from krbench.data._tables.reading import Reading
from krbench.data._tables.tidy import tidy

_HEAD_ROWS, _HEAD_CELLS = 200, 20_000
_BATCH_CELLS = 2**16
_NOTHING = np.array(None)


def table_of(records: Iterator[Line], layout: Layout, expected_rows: int) -> Reading:
    """A sheet, unlike a text file, leaves off the empty cells that end a row."""
    in_sheet = layout.delimiter == "sheet"
    skipped = layout.skip_rows if isinstance(layout.skip_rows, int) else 0
    records = dropwhile(lambda record: record[0] <= skipped, records)
    head = _head(records, in_sheet)
    start = find_start(head, layout)
    check_shape(expected_rows, start.width)
    body = head[start.first :]
    if not body:
        raise Unreadable("it has a header and no rows.", "Check it, or set data.header=false.")
    notation = Notation.of(chain.from_iterable(cells for _, cells in body), layout)

    floats = bytearray()  # grows in place, where joining blocks would hold everything twice
    numbered, positions, texts = [], [], []
    rows = 0
    for lines, cells in _batches(chain(body, records), start.width, in_sheet):
        values, where, text = notation.parse(cells)
        floats += values.data
        numbered.append(np.array(lines))
        positions.append(where + rows * start.width)
        texts.append(text)
        rows += len(lines)
        if rows > expected_rows:
            check_shape(rows, start.width)

    matrix = np.frombuffer(floats).reshape(rows, start.width)
    words: dict[int, NDArray[np.object_]] = {}
    for where, text in zip(positions, texts, strict=True):
        row, column = np.divmod(where, start.width)
        for each in np.unique(column).tolist():
            if each not in words:
                words[each] = np.where(np.isnan(matrix[:, each]), _NOTHING, matrix[:, each])
            words[each][row[column == each]] = text[column == each]
    index = pd.MultiIndex.from_arrays([np.arange(rows), np.concatenate(numbered)])
    frame = pd.DataFrame(matrix, index, start.names, copy=False)
    for each, cells_of_column in words.items():
        frame.isetitem(each, cells_of_column)

    remarks = [] if start.names else ["no header"]
    if notation.mark == ",":
        remarks.append("decimal commas")
    if start.titles:
        remarks.append(f"left out what is above line {head[start.titles][0]}, as a title")
    return tidy(Reading(frame, tuple(remarks), notation=notation))


def _head(records: Iterator[Line], in_sheet: bool) -> list[Line]:
    head: list[Line] = []
    size = 0
    for line, cells in records:
        if len(cells) > MAX_COLUMNS:
            check_shape(1, len(cells))
        if not _blank(cells):
            head.append((line, [cell.strip() for cell in cells]))
            size += len(cells)
        if len(head) == _HEAD_ROWS or (len(head) >= 10 and size > _HEAD_CELLS):
            break
    if not head:
        raise Unreadable("it has no rows.", "Check the file, and data.skip_rows.")
    width = max(len(cells) for _, cells in head) if in_sheet else 0
    return [(line, cells + [""] * (width - len(cells))) for line, cells in head]


def _batches(
    records: Iterable[Line], width: int, in_sheet: bool
) -> Iterator[tuple[list[int], list[str]]]:
    """The line numbers and the cells, row after row, of the records that are not blank."""
    lines: list[int] = []
    batch: list[str] = []
    for line, cells in records:
        if len(cells) != width or not cells[0].strip():
            if _blank(cells):
                continue
            if not _blank(cells[width:]) or (len(cells) < width and not in_sheet):
                raise Unreadable(
                    f"line {line} has {len(cells):,} cell{'s' * (len(cells) > 1)} where the table "
                    f"has {width:,}, so it is cut short or is not one of its rows.",
                    "Correct or remove that line, or set data.delimiter or data.skip_rows.",
                )
            cells = cells[:width] + [""] * (width - len(cells))
        lines.append(line)
        batch += cells
        if len(batch) >= _BATCH_CELLS:
            yield lines, batch
            lines, batch = [], []
    if lines:
        yield lines, batch


def _blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()
