import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from krbench.data import _download, _images, _uci, _yearmsd


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files` with no Content-Length, as the UCI archive does.

    A number is an HTTP status, and a list holds the answers to one request after another.
    """

    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path, 404)
        if isinstance(content, list):
            content = content.pop(0)
        if content == "stall":
            self.server.closing.wait()
            return
        status, body = (content, b"") if isinstance(content, int) else (200, content)
        self.send_response(status)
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
    monkeypatch.setattr(_uci, "_ADDRESS", f"{loopback.url}/uci/")
    monkeypatch.setattr(_download, "_PAUSE_SECONDS", (0, 0, 0))
    for name, release in _images._RELEASES.items():
        local = replace(release, mirrors=(f"{loopback.url}/{name}/",))
        monkeypatch.setitem(_images._RELEASES, name, local)
    return loopback
