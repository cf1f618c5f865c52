"""Opening files that may be compressed, and remembering what was parsed from them."""

import bz2
import gzip
import hashlib
import lzma
import zipfile
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import xxhash

from krbench._base.errors import KrbenchError
from krbench.data._limits import Unreadable, check_bytes

Parsed = TypeVar("Parsed")

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


@contextmanager
def decompressed(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as raw:
        magic = raw.read(6)
        raw.seek(0)
        if magic.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(raw) as archive, archive.open(_only_member(archive)) as stream:
                yield stream
        else:
            openers = (each for start, each in _DECOMPRESSORS.items() if magic.startswith(start))
            with next(openers, nullcontext)(raw) as stream:
                yield stream


def check_archive(path: Path) -> None:
    """zipfile never gives more than a member declares, so the declared sizes are a bound."""
    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))


@contextmanager
def reading(origin: str, remedy: str | None = None) -> Iterator[None]:
    """Turn any failure to read a file into one message. `remedy` replaces the reader's own."""
    try:
        yield
    except Unreadable as error:
        raise KrbenchError(f"{origin}: {f'{error.cause} {remedy}' if remedy else error}") from None
    except KrbenchError:
        raise
    except MemoryError:
        raise KrbenchError(f"{origin}: memory ran out while reading it. Use fewer rows.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        cause = f"{error.strerror}: {Path(error.filename or '').absolute()}"
        raise KrbenchError(f"{origin}: {cause}. Give the path of a readable file.") from None
    except Exception as error:  # each format's library has its own errors for a damaged file
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        cause = f"it is truncated, damaged or in another format ({detail})."
        raise KrbenchError(f"{origin}: {cause} {remedy or 'Save or fetch it again.'}") from error


class LastParsed(Generic[Parsed]):
    """Lets a sweep parse once. The key is the file's content, since its date can lie."""

    def __init__(self) -> None:
        self._entry: tuple[Hashable, Parsed] | None = None

    def get(self, path: Path, parse: Callable[..., Parsed], *options: Hashable) -> Parsed:
        """`parse(path, *options)`, which the caller does not write to."""
        digest = file_digest(path)
        key = digest, path.suffix, options
        if self._entry is None or self._entry[0] != key:
            self._entry = None  # free the old one first
            parsed = parse(path, *options)
            if file_digest(path) != digest:
                raise Unreadable("it changed while it was being read.", "Run again.")
            self._entry = key, parsed
        return self._entry[1]


def file_digest(path: Path) -> str:
    if path.exists() and not path.is_file():  # a pipe could not be read a second time
        raise Unreadable("it is a folder or a device.", "Give the path of a file.")
    with path.open("rb") as raw:
        return hashlib.file_digest(raw, xxhash.xxh3_128).hexdigest()


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:5])
        raise Unreadable(
            f"it is a zip of {len(members)} files ({names}).", "Unzip the one to read."
        )
    check_bytes(members[0].file_size)
    return members[0]
