"""The real archives, served by a stand-in for the registry on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.web.node_tools import pack_graph_libraries
from wikifold.base.errors import SetupError
from wikifold.web.graph_libraries import bundle


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, body = self.server.answer((pack_graph_libraries() / self.path.rpartition("/-/")[2]).read_bytes())
        if status:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    pack_graph_libraries()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Registry) as server:
        server.asked, server.answer = [], lambda archive: (200, archive)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", f"http://me:hunter2@127.0.0.1:{server.server_port}/mirror/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_each_archive_is_fetched_once_and_again_if_it_is_damaged(registry, tmp_path):
    script = bundle("drawing.js", tmp_path)
    assert registry.asked == ["/mirror/graphology/-/graphology-0.26.0.tgz", "/mirror/sigma/-/sigma-4.0.4.tgz"]
    assert "Sigma" in script

    bundle.cache_clear()
    (tmp_path / "graph/sigma-4.0.4.tgz").write_bytes(b"damaged")
    assert bundle("drawing.js", tmp_path) == script
    assert registry.asked[2:] == ["/mirror/sigma/-/sigma-4.0.4.tgz"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda archive: (200, archive + b"altered"), "wrong checksum"),
        (lambda archive: (200, archive[:-100]), "wrong checksum"),
        (lambda _: (404, b""), "answered 404"),
        (lambda _: (None, b""), "does not answer"),
    ],
)
def test_a_failure_says_why_keeps_nothing_and_is_tried_again(registry, tmp_path, answer, cause):
    good, registry.answer = registry.answer, answer
    with pytest.raises(SetupError, match=cause) as refusal:
        bundle("layout.js", tmp_path)
    assert "hunter2" not in str(refusal.value)
    assert not list(tmp_path.glob("graph/*"))
    registry.answer = good
    assert "forceSimulation" in bundle("layout.js", tmp_path)
