import logging

import pytest


@pytest.fixture
def said():
    """The notes that runs print, as (is a warning, text)."""
    notes = []

    class Collect(logging.Handler):
        def emit(self, record):
            notes.append((record.levelno >= logging.WARNING, record.getMessage()))

    log, handler = logging.getLogger("krbench"), Collect()
    log.addHandler(handler)
    yield notes
    log.removeHandler(handler)
