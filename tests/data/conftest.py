import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from krbench.data import _images, _yearmsd


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files` with no Content-Length, as the UCI archive does."""

    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content == "stall":
            self.server.closing.wait()
            return
        self.send_response(404 if content is None else 200)
        self.end_headers()
        self.wfile.write(content or b"")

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
    for name, release in _images._RELEASES.items():
        local = replace(release, mirrors=(f"{loopback.url}/{name}/",))
        monkeypatch.setitem(_images._RELEASES, name, local)
    return loopback
