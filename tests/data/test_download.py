import errno
import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from krbench._base.errors import Unavailable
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
    mirror.files["/slow"] = [503, 503, "stall"]
    with pytest.raises(Unavailable) as caught:
        fetch(tmp_path / "file", "absent", "cut", "slow")
    for phrase in ("HTTP 404", "wrong checksum", "Timeout", "data=digits"):
        assert phrase in str(caught.value)
    assert f"Fetch {mirror.url}/absent and save it as {tmp_path / 'file'}" in str(caught.value)
    assert {path.name for path in tmp_path.iterdir()} <= {".download.lock"}


@pytest.mark.parametrize("fault", [502, 429, CONTENT[:1000]], ids=["502", "429", "cut"])
def test_a_fault_that_may_pass_is_tried_again_after_a_pause(
    fetch, mirror, tmp_path, monkeypatch, fault
):
    pauses = []
    monkeypatch.setattr(_download, "_PAUSE_SECONDS", (0, 1, 2))
    monkeypatch.setattr(_download, "sleep", pauses.append)
    mirror.files["/flaky"] = [fault, fault, CONTENT]
    assert fetch(tmp_path / "file", "absent", "flaky").read_bytes() == CONTENT
    assert mirror.requests == ["/absent", "/flaky", "/flaky", "/flaky"]
    assert pauses == [0, 1, 2]


@pytest.mark.parametrize("status", [429, 503])
def test_it_waits_as_the_server_asks(fetch, mirror, tmp_path, monkeypatch, capsys, status):
    pauses = []
    monkeypatch.setattr(_download, "sleep", pauses.append)
    date = formatdate(time.time() + 200, usegmt=True)
    mirror.files["/busy"] = [(status, "45"), (status, date), CONTENT]
    assert fetch(tmp_path / "file", "busy").read_bytes() == CONTENT
    assert pauses == [0, 45, pytest.approx(200, abs=30)]
    assert "Waiting for 45 s" in capsys.readouterr().err


def test_a_wait_past_the_limit_is_not_begun(fetch, mirror, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(_download, "sleep", pauses.append)
    mirror.files |= {"/busy": (429, "3600"), "/odd": (429, "soon")}
    with pytest.raises(Unavailable, match="try again in 3,600 s; krbench waits at most 300 s"):
        fetch(tmp_path / "file", "busy", "odd")
    assert (mirror.requests, sum(pauses)) == (["/busy", "/odd", "/odd", "/odd"], 0)


def test_a_file_on_github_has_a_mirror(mirror, tmp_path):
    mirror.files |= {"/github/a/b.csv": (429, "3600"), "/jsdelivr/a/b.csv": CONTENT}
    checksum = hashlib.sha256(CONTENT).hexdigest()
    found = _download.from_github(tmp_path / "b.csv", "owner/name", "0" * 40, "a/b.csv", checksum)
    assert found.read_bytes() == CONTENT


@pytest.mark.filterwarnings("ignore:.*flock")  # filelock's own word that it falls back
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(fetch, tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    assert fetch(tmp_path / "file", "good").read_bytes() == CONTENT


@pytest.mark.parametrize("bundle", [None, "absent.pem"])
def test_a_certificate_error_is_not_blamed_on_the_folder(mirror, tmp_path, monkeypatch, bundle):
    if bundle:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / bundle))
    with pytest.raises(Unavailable, match="certificate") as caught:
        _download.download(tmp_path / "file", [mirror.url.replace("http", "https")], "")
    assert "cannot be written" not in str(caught.value)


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
    with pytest.raises(Unavailable, match="cannot be written"):
        fetch(tmp_path / "file" / "set" / "target", "good")
    assert not mirror.requests
