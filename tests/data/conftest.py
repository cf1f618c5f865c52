import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from krbench.data import _download, _images, _yearmsd


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files` with no Content-Length, as the UCI archive does.

    A number is an HTTP status, a pair adds its Retry-After, and a list holds the answers to one
    request after another.
    """

    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path, 404)
        if isinstance(content, list):
            content = content.pop(0)
        if content == "stall":
            self.server.closing.wait()
            return
        content, wait = content if isinstance(content, tuple) else (content, None)
        status, body = (content, b"") if isinstance(content, int) else (200, content)
        self.send_response(status)
        if wait:
            self.send_header("Retry-After", wait)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="session")
def loopback():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.url, server.closing = f"http://127.0.0.1:{server.server_port}", threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def mirror(loopback, monkeypatch):
    """Every built-in address leads here, so no test can reach the network."""
    loopback.files, loopback.requests = {}, []
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_yearmsd, "_URLS", (f"{loopback.url}/new.zip", f"{loopback.url}/old.zip"))
    github = tuple(f"{loopback.url}/{host}/{{path}}" for host in ("github", "jsdelivr"))
    monkeypatch.setattr(_download, "_GITHUB", github)
    monkeypatch.setattr(_download, "_PAUSE_SECONDS", (0, 0, 0))
    for name, release in _images._RELEASES.items():
        local = replace(release, mirrors=(f"{loopback.url}/{name}/",))
        monkeypatch.setitem(_images._RELEASES, name, local)
    return loopback
