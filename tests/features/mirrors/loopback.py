"""A JSON server on loopback, for the stand-ins to build on."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Loopback:
    """Subclasses give `answer(method, path, query, body, headers) -> (status, body, headers)`."""

    def __enter__(self):
        owner, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                sent, address = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
                request = (self.command, address.path, dict(parse_qsl(address.query)), json.loads(sent or "{}"))
                with lock:
                    status, body, headers = owner.answer(*request, self.headers)
                data = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_DELETE = respond  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
