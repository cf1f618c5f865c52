import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from krbench import KrbenchError
from krbench.data import _download

CONTENT = b"rows" * 100_000


@pytest.fixture
def fetch(mirror):
    mirror.files |= {"/good": CONTENT, "/cut": CONTENT[:-1], "/slow": "stall"}

    def call(target, *names):
        urls = [f"{mirror.url}/{name}" for name in names]
        return _download.download(target, urls, hashlib.sha256(CONTENT).hexdigest())

    return call


def test_the_first_mirror_with_the_right_bytes_wins(fetch, mirror, tmp_path):
    target = fetch(tmp_path / "set" / "file", "absent", "cut", "good", "unasked")
    assert target.read_bytes() == CONTENT
    assert mirror.requests == ["/absent", "/cut", "/good"]
    (tmp_path / "ordinary").touch()
    assert target.stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_failure_says_why_and_how_to_go_on(fetch, mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(_download, "_TIMEOUT_SECONDS", 1)
    with pytest.raises(KrbenchError) as caught:
        fetch(tmp_path / "file", "absent", "cut", "slow")
    for phrase in ("HTTP 404", "wrong checksum", "Timeout", "data=digits"):
        assert phrase in str(caught.value)
    assert f"Fetch {mirror.url}/absent and save it as {tmp_path / 'file'}" in str(caught.value)
    assert {path.name for path in tmp_path.iterdir()} <= {".download.lock"}


def test_parallel_jobs_download_once(fetch, mirror, tmp_path):
    with ThreadPoolExecutor(4) as jobs:
        found = jobs.map(lambda _: fetch(tmp_path / "file", "good").read_bytes(), range(4))
        assert list(found) == [CONTENT] * 4
    assert mirror.requests == ["/good"]


def test_a_users_file_is_never_replaced(fetch, mirror, tmp_path, monkeypatch):
    (tmp_path / "before").write_text("mine")
    assert fetch(tmp_path / "before", "good").read_text() == "mine"
    assert not mirror.requests
    monkeypatch.setattr(_download, "say", lambda note: (tmp_path / "during").write_text("mine"))
    assert fetch(tmp_path / "during", "good").read_text() == "mine"


def test_a_folder_that_cannot_be_written(fetch, mirror, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KrbenchError, match="cannot be written"):
        fetch(tmp_path / "file" / "set" / "target", "good")
    assert not mirror.requests
