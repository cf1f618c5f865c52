"""Fetching a built-in data set's file."""

import hashlib
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any

from krbench._base.errors import Unavailable
from krbench._base.notes import Note, log, say

_TIMEOUT_SECONDS = 30
_PAUSE_SECONDS = (0, 1, 2)  # before each round of the mirrors, unless a server asks for more
_LONGEST_WAIT_SECONDS = 300
_BUSY = (408, 429)  # with the server's own errors, the HTTP statuses that may pass
# GitHub limits anonymous requests by the hour, and jsDelivr serves the same files.
_GITHUB = (
    "https://raw.githubusercontent.com/{repo}/{commit}/{path}",
    "https://cdn.jsdelivr.net/gh/{repo}@{commit}/{path}",
)


@dataclass(frozen=True)
class _Fault:
    cause: str
    may_pass: bool
    wait: float = 0  # seconds that the server asks for


def from_github(target: Path, repo: str, commit: str, path: str, sha256: str) -> Path:
    """A repository's file, kept as `target`. One that is already there is checked too."""
    urls = [address.format(repo=repo, commit=commit, path=path) for address in _GITHUB]
    download(target, urls, sha256)
    try:
        intact = _checksum(target) == sha256
    except OSError as error:
        raise Unavailable(f"{target} cannot be read: {error.strerror}.") from None
    if not intact:
        raise Unavailable(
            f"{target}: its checksum is not the published one, so it is truncated or another file. "
            f"Replace it with {urls[0]}, or read it with data=file."
        )
    return target


def download(target: Path, urls: Sequence[str], sha256: str) -> Path:
    """Fetch `target` from the first mirror that gives the right bytes, unless it exists."""
    try:
        if target.exists():  # before the lock, which a read-only folder could not hold
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        with _turn(target.parent) as scratch:
            # Another job may have fetched it while this one waited.
            failures = [] if target.exists() else _try_mirrors(target, scratch, urls, sha256)
    except OSError as error:
        failures = [f"{target.parent} cannot be written: {error.strerror}"]
    if failures:
        raise Unavailable(
            f"{target.name} is not in {target.parent}, and could not be downloaded "
            f"({'; '.join(failures)}). Fetch {urls[0]} and save it as {target}, or point data_dir "
            "at a folder that has it. To go on with no download, use data=digits."
        )
    return target


@contextmanager
def _turn(folder: Path) -> Iterator[Path]:
    """A scratch folder, once no other job is downloading here.

    The lock only saves traffic, so where the file system has none, as Lustre may not, each job
    goes ahead. A lock that nobody else can hold tells that apart from having to wait.
    """
    from filelock import FileLock

    with TemporaryDirectory(dir=folder, prefix=".download-") as scratch, ExitStack() as held:
        with suppress(OSError, NotImplementedError):
            with FileLock(Path(scratch, ".lock"), timeout=0):
                pass
            held.enter_context(FileLock(folder / ".download.lock"))
        yield Path(scratch)


def _try_mirrors(target: Path, scratch: Path, urls: Sequence[str], sha256: str) -> list[str]:
    """Why each mirror failed, or nothing if one succeeded."""
    faults: dict[str, _Fault] = {}
    partial = scratch / target.name
    for pause in _PAUSE_SECONDS:
        if asked := max((faults[url].wait for url in urls if url in faults), default=0):
            log.info(f"Waiting for {asked:.0f} s, as the server asks.")
        sleep(max(pause, asked) if urls else 0)
        for url in urls:
            say(Note(f"Downloading {url}{' again' * (url in faults)}"))
            if (fault := _fetch(url, partial, sha256)) is None:
                if not target.exists():  # a user may have put one there meanwhile
                    shutil.move(partial, target)
                return []
            faults[url] = fault
        urls = [url for url, fault in faults.items() if fault.may_pass]
    return [f"{url}: {fault.cause}" for url, fault in faults.items()]


def _fetch(url: str, partial: Path, sha256: str) -> _Fault | None:
    import pooch
    from requests import exceptions

    fetch = pooch.HTTPDownloader(sys.stderr.isatty(), chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    try:
        fetch(url, str(partial), None)
    except exceptions.HTTPError as error:
        return _refusal(error.response)
    except exceptions.SSLError:
        cause = "no secure connection: the server's certificate or TLS was not accepted"
        return _Fault(cause, may_pass=False)
    except exceptions.RequestException as error:
        return _Fault(type(error).__name__, not isinstance(error, exceptions.ConnectTimeout))
    except OSError as error:
        if error.errno is not None:  # from writing the file
            raise
        return _Fault(str(error), may_pass=False)  # as requests reports missing certificates
    # A stream that is cut short ends with no error, where the server sent no length.
    return None if _checksum(partial) == sha256 else _Fault("wrong checksum", may_pass=True)


def _refusal(response: Any) -> _Fault:
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    status, wait = response.status_code, 0.0
    with suppress(InvalidHeader, ValueError, OverflowError):  # it is in seconds, or a date
        wait = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    if wait > _LONGEST_WAIT_SECONDS:
        limit = f"krbench waits at most {_LONGEST_WAIT_SECONDS} s"
        return _Fault(f"HTTP {status}, try again in {wait:,.0f} s; {limit}", may_pass=False)
    return _Fault(f"HTTP {status}", status >= 500 or status in _BUSY or wait > 0, wait)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
