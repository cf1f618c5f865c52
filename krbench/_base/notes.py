"""What a run tells its user. Notes are printed, stored with each trial and shown in the report."""

import logging
import sys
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


def say(note: Note) -> None:
    log.log(logging.WARNING if note.warning else logging.INFO, note.text)
