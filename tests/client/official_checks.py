"""Runs the official MCP inspector and conformance suite against a fresh service. It is not a test: it needs Node.

`python -m tests.client.official_checks DIR`, where DIR holds the `mcp-inspector` and `conformance` programs.
"""

import contextlib
import subprocess
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.service import Service

# The other scenarios need the suite's own sample tools, prompts and resources, sessions, or logging.
SCENARIOS = [
    "server-initialize",
    "ping",
    "completion-complete",
    "tools-list",
    "resources-list",
    "prompts-list",
    "dns-rebinding-protection",
]
METHODS = [
    "tools/list --strict",
    "tools/call --tool-name search --tool-arg query=deploy",
    "prompts/list",
    "prompts/get --prompt-name wiki --prompt-args wiki=Team",
    "resources/list",
    "resources/templates/list",
    "resources/read --uri wikifold://wiki/Team",
]


@contextlib.contextmanager
def adding_token(service):
    """The suite can't send a token, so a proxy adds it, and leaves Host and Origin as they came."""

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            with contextlib.closing(HTTPConnection(service.url.removeprefix("http://"))) as upstream:
                upstream.request("POST", self.path, body, {**self.headers, "Authorization": f"Bearer {service.token}"})
                response = upstream.getresponse()
                self.send_response(response.status)
                self.send_header("Content-Type", response.getheader("Content-Type", ""))
                self.end_headers()
                self.wfile.write(response.read())

        def do_GET(self):
            self.send_error(405)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}/mcp"
        proxy.shutdown()


def main(programs, folder):
    with Service(folder / "home") as service, adding_token(service) as open_url:
        service.cli("add", Path(__file__).parents[2] / "examples", "--wiki", "Team", "--wait", check=True)
        service.cli("connect", "cursor", "--config", folder / "mcp.json", "--yes", check=True)
        targets = {
            "HTTP": [f"{service.url}/mcp", "--header", f"Authorization: Bearer {service.token}"],
            "stdio": ["--config", folder / "mcp.json", "--server", "wikifold"],
        }
        checks = {
            name: [programs / "conformance", "server", "--url", open_url, "--scenario", name] for name in SCENARIOS
        }
        for transport, target in targets.items():
            for era in ("legacy", "modern"):
                inspector = [programs / "mcp-inspector", "--cli", *target, "--protocol-era", era, "--method"]
                checks |= {f"{transport}, {era}: {method}": inspector + method.split() for method in METHODS}

        environment = service.environment | {"HOME": str(folder), "MCP_INSPECTOR_SECRET_STORE": "memory"}
        failures = 0
        for name, command in checks.items():
            done = subprocess.run(command, env=environment, cwd=folder, input="", capture_output=True, text=True)
            print(f"FAILED {name}\n{done.stdout}{done.stderr}" if done.returncode else f"ok     {name}")
            failures += bool(done.returncode)
    return failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]).resolve(), Path(scratch)))
