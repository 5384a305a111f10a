"""python -m benchmarks.redaction DATA: how many pasted secrets are stopped, what else is taken out, and how fast."""

import argparse
import gzip
import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.secret_forms import leaks, read_forms
from wikifold.base.redaction import count_redactions, redact
from wikifold.features.importers.files import read_path
from wikifold.wiki.transcripts.conversation import Conversation


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def corpora(data: Path) -> Iterator[tuple[str, list[str]]]:
    for path in sorted(data.glob("*.jsonl.gz")):
        with gzip.open(path, "rt") as lines:
            yield path.name, [text for line in lines for text in strings(json.loads(line))]
    files = [path for path in (data / "samples").rglob("*") if path.is_file()]
    found = (one for path in files for one in read_path(path) if isinstance(one, Conversation))
    yield "samples", [message.content for one in found for message in one.messages]


def report_forms() -> None:
    """Failures among the held-out forms are counted and never shown."""
    for held_out in (False, True):
        secret, harmless = (read_forms(name, held_out=held_out) for name in ("secrets", "harmless"))
        missed = [form.text for form in secret if leaks(form, redact(form.text))]
        damaged = [redact(form.text) for form in harmless if redact(form.text) != form.text]
        print(
            f"{'held out' if held_out else 'development'}: stopped {len(secret) - len(missed)} of {len(secret)},"
            f" and left {len(harmless) - len(damaged)} of {len(harmless)} harmless texts alone"
        )
        for text in () if held_out else missed + damaged:
            print(f"    {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    report_forms()
    for name, texts in corpora(parser.parse_args().data):
        started = time.process_time()
        results = [redact(text) for text in texts]
        megabytes = sum(map(len, texts)) / 1e6
        speed = megabytes / (time.process_time() - started)
        hits = sum(map(count_redactions, results)) - sum(map(count_redactions, texts))
        print(f"{name}: {hits} hits in {len(texts):,} texts, {megabytes:.1f} MB, at {speed:.0f} MB/s")
        for text, result in zip(texts, results, strict=True):
            for line in sorted(set(text.splitlines()) - set(result.splitlines())):
                print(f"    {line[:160]}")


if __name__ == "__main__":
    main()
