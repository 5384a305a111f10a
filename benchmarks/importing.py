"""Speed and memory of `wikifold add`, and its results on the labelled samples.

python -m benchmarks.importing reading --megabytes 125 250 500
python -m benchmarks.importing storing --conversations 1000
python -m benchmarks.importing samples DATA_FOLDER
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
import time
import zipfile
from itertools import count
from pathlib import Path

import psutil

from tests.support.environment import clean_environment
from tests.support.service import WIKIFOLD, Service
from wikifold.base.errors import ReadProblem
from wikifold.features.importers.files import read_path

_random = random.Random(0)
_WORDS = ["".join(_random.choices("etaoinshrdlucmé", k=_random.randint(2, 9))) for _ in range(5000)]
_PROSE = " ".join(_random.choices(_WORDS, k=500_000))
_TURNS = 20
_DOCUMENT_MEGABYTES = 30  # near the limit for one conversation


def _talk(turns=_TURNS):
    """Prompts of 150 characters and replies of 1,200."""
    for turn in range(turns):
        start, length = _random.randrange(len(_PROSE) - 1200), 1200 if turn % 2 else 150
        yield turn, "assistant" if turn % 2 else "user", _PROSE[start : start + length]


def chatgpt(number):
    began = 1_700_000_000 + number * 60
    mapping = {"node--1": {"id": "node--1", "message": None, "parent": None, "children": ["node-0"]}}
    for turn, role, text in _talk():
        message = {
            "id": f"node-{turn}",
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": began + turn + 0.5,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "model", "finish_details": {"type": "stop"}},
            "recipient": "all",
        }
        mapping[f"node-{turn}"] = {"message": message, "parent": f"node-{turn - 1}", "children": [f"node-{turn + 1}"]}
    leaf = f"node-{_TURNS - 1}"
    return {"title": f"Talk {number}", "create_time": began, "mapping": mapping, "current_node": leaf, "id": number}


def claude_ai(number):
    at = "2026-01-01T10:00:00.000000Z"
    messages = [
        {"uuid": f"m{turn}", "parent_message_uuid": f"m{turn - 1}", "sender": role, "created_at": at, "text": text}
        | {"content": [{"type": "text", "text": text}], "attachments": []}
        for turn, role, text in _talk()
    ]
    return {"uuid": f"talk-{number}", "name": f"Talk {number}", "created_at": at, "chat_messages": messages}


def sharegpt(number):
    return {"id": number, "conversations": [{"from": role, "value": text} for _, role, text in _talk()]}


def one_liners(number):
    """ShareGPT with four messages of 60 characters: the cost of a message, with little to parse."""
    return {"id": number, "conversations": [{"from": role, "value": text[:60]} for _, role, text in _talk(4)]}


def claude_code(number):
    """One session, in which nine lines in ten are tool results."""
    ((_, _, text),) = _talk(1)
    block = {"type": "tool_result", "content": text * 30} if number % 10 else {"type": "text", "text": text}
    line = {"type": "user", "uuid": f"u{number}", "parentUuid": f"u{number - 1}", "sessionId": "one"}
    return line | {"timestamp": "2026-01-01T10:00:00.000Z", "message": {"role": "user", "content": [block]}}


def document(number):
    """A section of Markdown, in lines of 100 characters, one in five with a colon."""
    text = "".join(text for _, _, text in _talk(2))
    lines = [text[start : start + 100] + ("" if start % 500 else ": see") for start in range(0, len(text), 100)]
    return "\n".join([f"## Part {number}", "", *lines])


def write_export(path, entry, megabytes):
    opening, between, closing = ("", "\n", "\n") if entry in (claude_code, document) else ("[", ",", "]")
    encode = str if entry is document else json.dumps
    with path.open("wb") as file:
        for number in count():
            file.write(((between if number else opening) + encode(entry(number))).encode())
            if file.tell() >= megabytes * 10**6:
                break
        file.write(closing.encode())


def dry_run(path):
    """CPU seconds, wall seconds and peak megabytes of the whole command."""
    started = time.monotonic()
    command = [*WIKIFOLD, "add", path, "--dry-run", "--json"]
    process = subprocess.Popen(command, env=clean_environment(), stdout=subprocess.DEVNULL)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        # Linux's high-water mark. The one that wait4 gives would include this process's memory before the fork.
        if mark := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(mark[1])
        time.sleep(0.05)
    _, status, usage = ended
    assert status == 0
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak * 1024 / 10**6


def reading(options, folder):
    print("| Input | MB | CPU s | Wall s | MB per CPU s | Peak memory, MB |\n|---|--:|--:|--:|--:|--:|")

    def measure(name, path, megabytes):
        cpu, wall, memory = dry_run(path)
        print(f"| {name} | {megabytes} | {cpu:.1f} | {wall:.1f} | {megabytes / cpu:.0f} | {memory:.0f} |", flush=True)

    path, largest = folder / "conversations.json", max(options.megabytes)
    for megabytes in sorted(options.megabytes):
        write_export(path, chatgpt, megabytes)
        measure("chatgpt", path, megabytes)
    with zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(path, path.name)
    measure("chatgpt, zipped", folder / "export.zip", largest)
    for entry in (claude_ai, sharegpt, claude_code, one_liners):
        write_export(path, entry, largest)
        measure(entry.__name__, path, largest)
    write_export(folder / "document.md", document, _DOCUMENT_MEGABYTES)
    measure("document", folder / "document.md", _DOCUMENT_MEGABYTES)


def storing(options, folder):
    """With filing paused. The service's CPU time includes indexing what it stores."""
    path = folder / "conversations.json"
    path.write_text(json.dumps([chatgpt(number) for number in range(options.conversations)]))
    print("| Way | Wall s | Conversations/s | Service CPU s |\n|---|--:|--:|--:|")

    def singly(http, _):
        for one in read_path(path):
            body = one.model_dump(mode="json") | {"backlog": True}
            http.post("/api/v1/wikis/Notes/transcripts", json=body).raise_for_status()

    def command(_, service):
        service.cli("add", path, "--wiki", "Notes", check=True)

    def upload(http, _):
        with path.open("rb") as file:
            http.post("/api/v1/wikis/Notes/uploads", content=file, timeout=None).raise_for_status()

    runs = [{"a request each": singly}, {"`wikifold add`": command, "the same again": command}, {"upload": upload}]
    for number, ways in enumerate(runs):
        with Service(folder / f"home{number}") as service, service.http() as http:
            http.post("/api/v1/wikis", json={"name": "Notes"}).raise_for_status()
            http.post("/api/v1/wikis/Notes/pause").raise_for_status()
            process = psutil.Process(service.process.pid)
            for name, send in ways.items():
                started, cpu = time.monotonic(), sum(process.cpu_times()[:2])
                send(http, service)
                wall, cpu = time.monotonic() - started, sum(process.cpu_times()[:2]) - cpu
                print(f"| {name} | {wall:.1f} | {options.conversations / wall:.0f} | {cpu:.1f} |", flush=True)


def samples(options, _):
    for kind, agrees in (("samples", _sample_agrees), ("cases", _case_agrees)):
        expected = json.loads((options.data / kind / "expected.json").read_text())
        files = {name: wanted for name, wanted in expected["files"].items() if "pages" not in wanted}
        wrong = [
            name
            for name, wanted in files.items()
            if not agrees(
                [one for one in read_path(options.data / kind / name) if not isinstance(one, ReadProblem)], wanted
            )
        ]
        print(f"{kind}: {len(files) - len(wrong)} of {len(files)} as expected", *wrong)


def _sample_agrees(found, wanted):
    messages = [message for one in found for message in one.messages]
    text = " ".join(word for message in messages for word in message.content.split())
    speakers = {message.name for message in messages if message.name}
    return (
        len(found) == wanted["conversations"]
        and (wanted["must_contain"] or "") in text
        and not (wanted["must_not_contain"] and wanted["must_not_contain"] in text)
        and len(messages) == wanted.get("messages", len(messages))
        and speakers == set(wanted.get("speakers", speakers))
    )


def _case_agrees(found, wanted):
    def same(message, said):
        matches = said["text"] in message.content if wanted.get("match") else said["text"] == message.content
        return matches and said["speaker"] == (message.name or message.role)

    return len(found) == len(wanted["conversations"]) and all(
        len(one.messages) == len(other["messages"])
        and all(map(same, one.messages, other["messages"]))
        and other["title"] in (None, one.title)
        and (one.external_id or "").endswith(other["id"] or "")
        and str(one.occurred_at).startswith(other.get("date", ""))
        and not any(phrase in message.content for message in one.messages for phrase in wanted["must_not_contain"])
        for one, other in zip(found, wanted["conversations"], strict=True)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("reading").add_argument("--megabytes", type=int, nargs="+", default=[125, 250, 500])
    parts.add_parser("storing").add_argument("--conversations", type=int, default=1000)
    parts.add_parser("samples").add_argument("data", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        {"reading": reading, "storing": storing, "samples": samples}[options.part](options, Path(folder))


if __name__ == "__main__":
    main()
