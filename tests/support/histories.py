import json
import re
import socket


def portable(history):
    """Without this machine's name and paths, on one line."""
    text = json.dumps(json.loads(history.to_json()), separators=(",", ":"))
    text = re.sub(r'"stackTrace":"(?:[^"\\]|\\.)*"', '"stackTrace":""', text)
    return text.replace(socket.gethostname(), "worker") + "\n"
