"""A report is passed on, so it names files without the folders of the machine that made it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from krbench._results.record import Record

# The folders of an absolute path, of either kind. A URL's slashes follow a colon or a word.
_FOLDERS = re.compile(r"""(?<![^\s=(\['"])(?:/(?:[^\s/]+/)+|[A-Za-z]:\\(?:[^\s\\]+\\)*)""")


def without_folders(text: str, known: Mapping[str, str] | None = None) -> str:
    """`known` paths are replaced first, since a pattern cannot tell where one with spaces ends."""
    for path, short in sorted((known or {}).items(), reverse=True):
        text = text.replace(path, short)
    return _FOLDERS.sub("", text)


def shortened(paths: Iterable[str]) -> dict[str, str]:
    """Each absolute path from the working folder if it lies there, or else from their own."""
    pure = {p: (PurePosixPath if p.startswith("/") else PureWindowsPath)(p) for p in paths}
    pure = {text: path for text, path in pure.items() if path.is_absolute()}
    here = Path.cwd()
    bases = [*[here] * (here != here.parent), *(b for p in pure.values() for b in p.parents[:-1])]
    base = next((b for b in bases if all(p.is_relative_to(b) for p in pure.values())), None)
    return {text: str(p.relative_to(base)) if base else p.name for text, p in pure.items()}


def portable(record: Record) -> Record:
    given = {k: v for k, v in record.settings.items() if k.endswith("path") and isinstance(v, str)}
    short = shortened(given.values())
    paths = {key: short.get(path, path) for key, path in given.items()}
    return replace(
        record,
        settings=record.settings | paths,
        notes=tuple(replace(note, text=without_folders(note.text, short)) for note in record.notes),
    )
