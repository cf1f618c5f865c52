"""Fetching a built-in data set's file."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from krbench._base.errors import KrbenchError
from krbench._base.notes import Note, say

_TIMEOUT_SECONDS = 30


def download(target: Path, urls: Sequence[str], sha256: str) -> Path:
    """Fetch `target` from the first mirror that gives the right bytes, unless it exists."""
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(".download.lock")):
            # Another job may have fetched it while this one waited.
            failures = [] if target.exists() else _try_mirrors(target, urls, sha256)
    except OSError as error:
        failures = [f"{target.parent} cannot be written: {error.strerror}"]
    if failures:
        raise KrbenchError(
            f"{target.name} is not in {target.parent}, and could not be downloaded "
            f"({'; '.join(failures)}). Fetch {urls[0]} and save it as {target}, or point data_dir "
            "or data.path at a copy. To go on with no download, use data=digits."
        )
    return target


def _try_mirrors(target: Path, urls: Sequence[str], sha256: str) -> list[str]:
    """Why each mirror failed, or nothing if one succeeded."""
    import pooch
    from requests import HTTPError, RequestException

    fetch = pooch.HTTPDownloader(sys.stderr.isatty(), chunk_size=2**16, timeout=_TIMEOUT_SECONDS)
    failures = []
    with TemporaryDirectory(dir=target.parent, prefix=".download-") as scratch:
        partial = Path(scratch, target.name)
        for url in urls:
            say(Note(f"Downloading {url}"))
            try:
                fetch(url, str(partial), None)
            except HTTPError as error:
                failures.append(f"{url}: HTTP {getattr(error.response, 'status_code', 'error')}")
            except RequestException as error:
                failures.append(f"{url}: {type(error).__name__}")
            else:
                if pooch.file_hash(str(partial)) == sha256:
                    if not target.exists():  # a user may have put one there meanwhile
                        shutil.move(partial, target)
                    return []
                failures.append(f"{url}: wrong checksum")
    return failures
