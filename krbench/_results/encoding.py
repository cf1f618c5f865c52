"""Format 1: a record as the bytes of one Parquet file, and back."""

import base64
import json
import re
from dataclasses import asdict, fields
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from krbench._base.notes import Note
from krbench._results.frames import to_arrow
from krbench._results.record import Header, Record

FORMAT = 1
_HEADER_KEY = b"krbench"
_SPECTRA_KEY = b"krbench.spectra"
_HEADER_FIELDS = [field.name for field in fields(Header)]

# Parquet's own checksums leave out the metadata. So the header opens with a stamp that holds
# the hash of the whole file, taken while the stamp was blank.
_STAMP = re.compile(rb'\{"format": \d+, "checksum": "([0-9a-f]{32})"')
_BLANK_CHECKSUM = "0" * 32


class DamagedError(Exception):
    """The bytes are not a whole, unchanged trial."""


class NewerFormatError(Exception):
    """The bytes were written in a later format, which is the exception's argument."""


def _stamp(checksum: str) -> bytes:
    return json.dumps({"format": FORMAT, "checksum": checksum}).removesuffix("}").encode()


def _parquet(rows: pa.Table, metadata: dict[bytes, bytes]) -> bytes:
    table, sink = to_arrow(rows), pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, store_schema=False, write_statistics=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)
    return sink.getvalue().to_pybytes()


def _open(content: bytes) -> pq.ParquetFile:
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False)


def encode(record: Record) -> bytes:
    header: dict[str, object] = {"format": FORMAT, "checksum": _BLANK_CHECKSUM}
    header |= {name: getattr(record, name) for name in _HEADER_FIELDS}
    header["notes"] = [asdict(note) for note in record.notes]
    metadata = {_HEADER_KEY: json.dumps(header, default=lambda array: array.tolist()).encode()}
    if record.spectra is not None:
        metadata[_SPECTRA_KEY] = base64.b64encode(_parquet(record.spectra, {}))
    content = _parquet(record.rows, metadata)
    before, _, after = content.rpartition(_stamp(_BLANK_CHECKSUM))
    return before + _stamp(xxhash.xxh3_128_hexdigest(content)) + after


def _claimed_format(content: bytes) -> int:
    try:
        return int(json.loads(_open(content).metadata.metadata[_HEADER_KEY])["format"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise DamagedError from error


def verify(content: bytes) -> None:
    """Raise unless the bytes are exactly those that `encode` gave."""
    for found in list(_STAMP.finditer(content))[-1:]:
        checksum = found[1].decode()
        blank = content[: found.start()] + _stamp(_BLANK_CHECKSUM) + content[found.end() :]
        if xxhash.xxh3_128_hexdigest(blank) == checksum:
            if found[0] != _stamp(checksum):  # the damage is to the format number itself
                raise DamagedError
            return
    if (claimed := _claimed_format(content)) > FORMAT:
        raise NewerFormatError(claimed)
    raise DamagedError


def _header_fields(file: pq.ParquetFile) -> dict[str, Any]:
    header = json.loads(file.metadata.metadata[_HEADER_KEY])
    header["notes"] = tuple(Note(**note) for note in header["notes"])
    return {name: header[name] for name in _HEADER_FIELDS if name in header}


def decode_header(content: bytes) -> Header:
    verify(content)
    return Header(**_header_fields(_open(content)))


def decode(content: bytes) -> Record:
    verify(content)
    file = _open(content)
    spectra = file.metadata.metadata.get(_SPECTRA_KEY)
    return Record(
        rows=file.read(use_threads=False),
        spectra=None if spectra is None else _open(base64.b64decode(spectra)).read(),
        **_header_fields(file),
    )
