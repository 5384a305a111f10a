"""Recorded workflow histories, which later versions must replay."""

import json
import os
import re
import socket
from pathlib import Path

HISTORIES = Path(__file__).parents[1] / "workflows" / "histories"


def record_if_asked(history, name):
    """With RECORD_HISTORY set to a version, saves the history on one line, without this machine's name and paths."""
    if version := os.environ.get("RECORD_HISTORY"):
        text = json.dumps(json.loads(history.to_json()), separators=(",", ":"))
        text = re.sub(r'"stackTrace":"(?:[^"\\]|\\.)*"', '"stackTrace":""', text)
        (HISTORIES / f"{version}-{name}.json").write_text(text.replace(socket.gethostname(), "worker") + "\n")
