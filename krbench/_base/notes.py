"""What a run tells its user. Notes are printed, stored with each trial and shown in the report."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from tqdm import tqdm


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


log = logging.getLogger("krbench")
log.addHandler(_AboveProgressBar())
log.setLevel(log.level or logging.INFO)  # keeps a level that the user set before this import
log.propagate = False


_said: ContextVar[set[Note] | None] = ContextVar("said", default=None)


@contextmanager
def once() -> Iterator[None]:
    """Within this, a note that was said is not said again."""
    token = _said.set(set() if (said := _said.get()) is None else said)
    try:
        yield
    finally:
        _said.reset(token)


def say(*notes: Note) -> None:
    said = set() if (said := _said.get()) is None else said
    for note in notes:
        if note not in said:
            log.log(logging.WARNING if note.warning else logging.INFO, note.text)
        said.add(note)
