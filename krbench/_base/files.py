"""Writing a file so that a reader finds the old one or the whole new one, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from krbench._base.errors import bad_value


def as_path(key: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise bad_value(key, value, "give a path.")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path would read ./~x as a home folder)


@contextmanager
def _partial_file(folder: Path, content: bytes, key: str, value: Path) -> Iterator[Path]:
    """A synced file under a hidden name. A failure is blamed on the setting `key=value`."""
    # Not `tempfile`, whose files ignore the umask. The name is random because writers on
    # several machines may share the folder.
    partial = folder / f".{secrets.token_hex(8)}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield partial
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        remedy = f"cannot write there ({cause}). Choose a folder that is writable and has room."
        raise bad_value(key, value, remedy) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def check_writable(out: Path) -> None:
    """Create `out` and try it, so that a bad folder fails before the long work."""
    with _partial_file(out, b"krbench", "out", out):
        pass


def write_whole(path: Path, content: bytes, key: str = "path") -> None:
    """Write, sync and rename. `key` is the setting that chose the place, for the message."""
    with _partial_file(path.parent, content, key, path) as partial:
        partial.replace(path)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Make the rename survive a power cut, on systems that can sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
