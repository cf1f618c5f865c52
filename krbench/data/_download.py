"""Fetching a built-in data set's file."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep

from krbench._base.errors import Unavailable
from krbench._base.notes import Note, say

_TIMEOUT_SECONDS = 30
_PAUSE_SECONDS = (0, 1, 2)  # before each round of the mirrors
_BUSY = (408, 429)  # with the server's own errors, the HTTP statuses that may pass


def download(target: Path, urls: Sequence[str], sha256: str) -> Path:
    """Fetch `target` from the first mirror that gives the right bytes, unless it exists."""
    from filelock import FileLock

    try:
        if target.exists():  # before the lock, which a read-only folder could not hold
            return target
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(".download.lock")):
            # Another job may have fetched it while this one waited.
            failures = [] if target.exists() else _try_mirrors(target, urls, sha256)
    except OSError as error:
        failures = [f"{target.parent} cannot be written: {error.strerror}"]
    if failures:
        raise Unavailable(
            f"{target.name} is not in {target.parent}, and could not be downloaded "
            f"({'; '.join(failures)}). Fetch {urls[0]} and save it as {target}, or point data_dir "
            "at a folder that has it. To go on with no download, use data=digits."
        )
    return target


def _try_mirrors(target: Path, urls: Sequence[str], sha256: str) -> list[str]:
    """Why each mirror failed, or nothing if one succeeded."""
    failures: dict[str, tuple[str, bool]] = {}
    with TemporaryDirectory(dir=target.parent, prefix=".download-") as scratch:
        partial = Path(scratch, target.name)
        for pause in _PAUSE_SECONDS:
            sleep(pause if urls else 0)
            for url in urls:
                say(Note(f"Downloading {url}{' again' * (url in failures)}"))
                if (failure := _fetch(url, partial, sha256)) is None:
                    if not target.exists():  # a user may have put one there meanwhile
                        shutil.move(partial, target)
                    return []
                failures[url] = failure
            urls = [url for url, (_, may_pass) in failures.items() if may_pass]
    return [f"{url}: {cause}" for url, (cause, _) in failures.items()]


def _fetch(url: str, partial: Path, sha256: str) -> tuple[str, bool] | None:
    """Why it failed and whether another try may do better, or None if it succeeded."""
    import pooch
    from requests import exceptions

    fetch = pooch.HTTPDownloader(sys.stderr.isatty(), chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    try:
        fetch(url, str(partial), None)
    except exceptions.HTTPError as error:
        status = getattr(error.response, "status_code", 0)
        return f"HTTP {status}", status >= 500 or status in _BUSY
    except exceptions.SSLError:
        return "no secure connection: the server's certificate or TLS was not accepted", False
    except exceptions.RequestException as error:
        return type(error).__name__, not isinstance(error, exceptions.ConnectTimeout)
    except OSError as error:
        if error.errno is not None:  # from writing the file
            raise
        return str(error), False  # as requests reports a missing bundle of certificates
    # A stream that is cut short ends with no error, where the server sent no length.
    return None if pooch.file_hash(str(partial)) == sha256 else ("wrong checksum", True)
