"""Writing a file so that a reader finds the old one or the whole new one, never a part.

Every output passes through here, so this is also where inputs are kept from being overwritten.
"""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.notes import log

# The setting that names each file which this process knows as data, by the file's `_stamp`.
_inputs: dict[tuple[int, ...], str] = {}


def bundled_dir() -> Path:
    """A wheel holds the top-level conf/ inside the package."""
    package = Path(__file__).absolute().parents[1]
    return package / "_conf" if (package / "_conf").is_dir() else package.parent / "conf"


def as_path(key: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise bad_value(key, value, "give a path.")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (Path would read ./~x as a home folder)


def protect_inputs(settings: Mapping[str, object]) -> None:
    """No output will replace or remove a file that these settings name, such as `data.path`."""
    for key, value in settings.items():
        if key.endswith("path") and isinstance(value, str) and (stamp := _stamp(value)):
            _inputs[stamp] = f"{key}={value}"


def _stamp(path: str | Path) -> tuple[int, ...]:
    """The same through any link or spelling, and another for a file that later takes its place."""
    with suppress(OSError, ValueError):
        found = as_path("path", path).stat()
        return found.st_dev, found.st_ino, found.st_mtime_ns, found.st_size
    return ()


def check_not_input(path: Path) -> None:
    if setting := _inputs.get(_stamp(path)):
        raise KrbenchError(
            f"{path} is the data of {setting}, and an output would overwrite it. "
            "Rename or move the data, or send the output elsewhere."
        )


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
    check_not_input(path)
    with _partial_file(path.parent, content, key, path) as partial:
        try:
            partial.replace(path)
        except PermissionError:  # the folder is writable, since it took the partial file
            raise KrbenchError(
                f"{path} cannot be replaced: it is open in another program, such as Excel, or is "
                "read-only. Close it and run the command again. Finished trials are kept."
            ) from None
    _sync_folder(path.parent)


def remove_stale(path: Path) -> None:
    """An earlier command's output must not pass for this one's. It never goes without a word."""
    if not path.is_file() or _stamp(path) in _inputs:
        return
    try:
        path.unlink()
    except OSError as error:
        log.warning(f"{path} is an earlier command's, and cannot be removed: {error.strerror}.")
    else:
        log.info(f"Removed {path}: an earlier command wrote it, and this one gives none.")


def _sync_folder(folder: Path) -> None:
    """Make the rename survive a power cut, on systems that can sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
