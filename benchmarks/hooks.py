"""python -m benchmarks.hooks: how long the hooks keep Claude Code waiting."""

import json
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from tests.support.environment import clean_environment
from tests.support.service import Service
from wikifold.client import address

RUNS = 30
PAGES = 500
LOG_BYTES = 50_000_000


def measure(case, payload, event, *options, **environment):
    walls, cpus, with_contents = [], [], 0
    for _ in range(RUNS):
        time.sleep(0.3)  # lets the last run's sender settle
        used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        command = [*address.command(), "hook", event, "--wiki=Notes", *options]
        reply = subprocess.check_output(command, input=payload, env=clean_environment(**environment))
        walls.append((time.perf_counter() - started) * 1000)
        cpus.append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used) * 1000)
        with_contents += b"<wiki-contents>" in reply
    print(
        f"{case}: median {statistics.median(walls):.0f} ms, slowest {max(walls):.0f} ms, "
        f"CPU {statistics.median(cpus):.0f} ms, contents in {with_contents} of {RUNS}"
    )


def main(folder):
    log, home = folder / "session.jsonl", f"--home={folder / 'home'}"
    log.write_text("\n" * LOG_BYTES)
    payload = json.dumps({"transcript_path": str(log), "cwd": str(folder)}).encode()
    with Service(folder / "home") as service, service.http() as http:
        http.post("/api/v1/wikis", json={"name": "Notes"})
        for number in range(PAGES):
            http.post("/api/v1/wikis/Notes/pages", json={"title": f"Subject {number}", "content": "A fact."})
        measure(f"start, {PAGES} pages", payload, "session-start", home)
    measure("start, service down", payload, "session-start", home)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        measure("start, service hangs", payload, "session-start", home, WIKIFOLD_URL=url, WIKIFOLD_TOKEN="none")
    measure("end", payload, "session-end", home)
    with FileLock(folder / "home/spool/lock"):  # waits for the last sender
        pass


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
