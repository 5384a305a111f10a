"""`make demo`: runs the service from a home of its own, and files the conversations in examples/."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from wikifold.base.settings import DEFAULT_PORT
from wikifold.cli.common import configure_streams
from wikifold.cli.service import describe_addresses

ROOT = Path(__file__).parent.parent
WIKIFOLD = [sys.executable, "-m", "wikifold"]
WIKI = "Demo"


def port() -> int:
    """The usual one, or any if that is taken."""
    try:
        with socket.create_server(("127.0.0.1", DEFAULT_PORT)):
            return DEFAULT_PORT
    except OSError:
        return 0


def read_announcement(service: subprocess.Popen[str]) -> dict[str, str]:
    assert service.stdout
    text = ""
    while not text.endswith("}\n"):
        text += service.stdout.readline() or sys.exit(service.wait())
    return json.loads(text)


def main() -> None:
    configure_streams()
    os.environ.setdefault("WIKIFOLD_HOME", str(ROOT / ".demo"))
    for name in ("WIKIFOLD_URL", "WIKIFOLD_TOKEN"):  # the examples go to this service and no other
        os.environ.pop(name, None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Wikifold. The first run also downloads Temporal and a small embedding model.", flush=True)
    serve = [*WIKIFOLD, "serve", "--json", "--port", str(port())]
    service = subprocess.Popen(serve, stdout=subprocess.PIPE, encoding="utf-8")
    try:
        places = read_announcement(service)
        print(f"Filing examples/ into the wiki “{WIKI}”: ", end="", flush=True)
        add = [*WIKIFOLD, "add", *sorted(ROOT.glob("examples/*.json")), "--wiki", WIKI, "--wait"]
        added = subprocess.run(add, stderr=subprocess.PIPE, encoding="utf-8", check=False)
        if added.returncode:  # otherwise it only says how to take the examples back
            print(added.stderr, end="", file=sys.stderr)
        print(f"\n{describe_addresses(places)}", flush=True)
        sys.exit(service.wait())
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    finally:
        service.terminate()
        service.wait()


if __name__ == "__main__":
    main()
