"""The public data sets, read from a folder of `.jsonl.gz` files. docs/benchmarks.md credits them."""

import gzip
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Conversation:
    key: str
    messages: list[dict[str, str]]
    occurred_at: datetime | None = None


@dataclass(frozen=True)
class Question:
    text: str
    answered_in: frozenset[str]  # keys of conversations


@dataclass(frozen=True)
class Collection:
    """The conversations of one wiki, and questions about them."""

    name: str
    conversations: list[Conversation]
    questions: list[Question]


def tldr(data: Path, count: int) -> dict[str, str]:
    """Markdown by path. A smaller count is a sample of a larger one; past the set's size, pages come again renamed."""
    pages = list(_rows(data / "tldr.jsonl.gz"))
    random.Random(0).shuffle(pages)
    chosen = {}
    for number in range(count):
        copy, place = divmod(number, len(pages))
        path, markdown = pages[place]["path"], pages[place]["markdown"]
        chosen[f"{copy}/{path}" if copy else path] = markdown.replace("\n", f" v{copy}\n", 1) if copy else markdown
    return chosen


def title_of(markdown: str) -> str:
    return markdown.partition("\n")[0].removeprefix("# ")


def locomo(data: Path) -> list[Collection]:
    """One wiki for each long conversation, one transcript for each dated part, and questions of categories 1 to 4."""
    collections = []
    for row in _rows(data / "locomo.jsonl.gz"):
        talk = row["conversation"]
        parts = [
            Conversation(
                key=name.removeprefix("session_"),
                messages=[_locomo_message(turn) for turn in turns],
                occurred_at=datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC),
            )
            for name, turns in talk.items()
            if re.fullmatch(r"session_\d+", name)
        ]
        questions = [
            Question(item["question"], evidence)
            for item in row["qa"]
            if item["category"] <= 4 and (evidence := frozenset(re.findall(r"D(\d+):", " ".join(item["evidence"]))))
        ]
        collections.append(Collection(row["sample_id"], parts, questions))
    return collections


def qmsum(data: Path) -> list[Collection]:
    """Every meeting in one wiki. Only the specific queries: "Summarize the whole meeting" names no meeting."""
    meetings, questions = [], []
    for row in _rows(data / "qmsum.jsonl.gz"):
        turns = [turn for turn in row["meeting_transcripts"] if turn["content"].strip()]
        messages = [{"role": "user", "name": turn["speaker"], "content": turn["content"]} for turn in turns]
        meetings.append(Conversation(row["meeting"], messages))
        questions += [Question(item["query"], frozenset([row["meeting"]])) for item in row["specific_query_list"]]
    return [Collection("qmsum", meetings, questions)]


def _locomo_message(turn: dict[str, Any]) -> dict[str, str]:
    return {
        "role": "user",
        "name": turn["speaker"],
        "content": f"{turn['text']} {turn.get('blip_caption', '')}".strip(),
    }


def _rows(file: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)
