import gc
import os
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Two test processes, each with a full set of threads, would fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

_DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"
_REAL_DATA = Path(os.environ.pop("KRBENCH_DATA", _DEFAULT_DATA)).resolve()


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that torch and pandas have loaded


@pytest.fixture(scope="session", autouse=True)
def bundled_files_are_composed_once():
    """Hydra is slow. Only a test's own config folder, or the plugins, change between commands."""
    from krbench._cli import expand  # not before the threads are set

    afresh, once = expand.compose, cache(expand.compose)

    def compose(folder, *words):
        fixed = not folder and not any("hydra" in word for word in words)
        return (once if fixed else afresh)(folder, *words)

    expand.compose = compose


@pytest.fixture(scope="session")
def real_data():
    """A folder with mnist/ and the YearPredictionMSD extract. Tests skip without it."""
    if not (_REAL_DATA / "as-found").is_dir():
        pytest.skip("needs the real data sets")
    return _REAL_DATA


@pytest.fixture
def no_leaderboard_page(monkeypatch):
    """With the shipped rows it takes ten seconds. CI draws it once, from the wheel."""
    monkeypatch.setattr("krbench._report.leaderboard.as_page", lambda board: "")


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """A test may download only from a server of its own."""
    send = requests.Session.send

    def guarded(session, request, **settings):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost"):
            pytest.fail(f"a test asked for {request.url}")
        return send(session, request, **settings)

    monkeypatch.setattr(requests.Session, "send", guarded)
