"""What the local librarian's pages keep of BEAM, and how long they are on BEAM, QMSum and a project's history.

python -m benchmarks.pages DATA [beam|qmsum|project] [--only NAME…] [--save-pages FOLDER]
"""

import argparse
import asyncio
import gzip
import json
import re
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from wikifold.base.settings import Settings
from wikifold.evals.grading import conversation_words, page_words
from wikifold.evals.runner import scratch_home
from wikifold.evals.words import Wording, words_in
from wikifold.features.importers.files import read_path
from wikifold.markdown.links import CITATION
from wikifold.wiki.transcripts.conversation import Conversation

_FACT_KINDS = ("information_extraction", "knowledge_update", "temporal_reasoning", "multi_session_reasoning")
_STANDING_KINDS = ("instruction_following", "preference_following")
_STANDING_CHARACTERS = 200
_STANDING_RUNS = 6
_FIRST_MEETING = datetime(2026, 1, 5, 10, tzinfo=UTC)


@dataclass
class Source:
    """The conversations of one wiki, and what its pages should have."""

    name: str
    conversations: list[Conversation]
    facts: list[list[str]] = field(default_factory=list)  # each question's answers
    standing: list[set[str]] = field(default_factory=list)  # each instruction's three-word runs


@dataclass
class Tally:
    facts: list[bool]
    standing: list[bool]
    page_words: list[int]
    said_words: int
    seconds: float


def beam(data):
    for row in _rows(data / "beam.jsonl.gz"):
        conversations = [Conversation.model_validate(one) for one in row["conversations"]]
        source = Source(row["user"], conversations)
        messages = (message for one in row["conversations"] for message in one["messages"])
        by_user = {message["id"]: message["content"] for message in messages if message["role"] == "user"}
        for question in row["questions"]:
            evidence = [by_user[number] for number in question["evidence"] if number in by_user]
            if question["kind"] in _FACT_KINDS:
                said = Wording("\n".join(evidence))
                if answers := [answer for answer in question["answers"] if said.has_all([answer])]:
                    source.facts.append(answers)
            elif question["kind"] in _STANDING_KINDS and evidence:
                source.standing.append(_runs(evidence[0][:_STANDING_CHARACTERS]))
        yield source


def qmsum(data):
    """ES2006a to ES2006d are one series, as are Bed002 and Bed010. They have no dates, so they are a week apart."""
    series = defaultdict(list)
    for row in _rows(data / "qmsum.jsonl.gz"):
        name, number = re.fullmatch(r"(.+?)_?(\d+|(?<=\d)[a-z])", row["meeting"]).groups()
        series[name].append((number.zfill(4), row))
    for name, meetings in series.items():
        rows = [row for _, row in sorted(meetings, key=lambda meeting: meeting[0])]
        yield Source(name, [_meeting(row, _FIRST_MEETING + timedelta(weeks=week)) for week, row in enumerate(rows)])


def project(data):
    conversations = []
    for path in sorted((data / "project").iterdir()):
        if path.name == "README.md":  # it has the answers
            continue
        for result in read_path(path):
            if isinstance(result, Conversation):
                conversations.append(result)
            else:
                print(result, file=sys.stderr)
    yield Source("project", sorted(conversations, key=_started))


SETS = {"beam": beam, "qmsum": qmsum, "project": project}


def _rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _runs(text):
    words = words_in(text)
    return {" ".join(words[start : start + 3]) for start in range(len(words) - 2)}


def _meeting(row, when):
    turns = [turn for turn in row["meeting_transcripts"] if turn["content"].strip()]
    messages = [{"role": "user", "name": turn["speaker"], "content": turn["content"]} for turn in turns]
    return Conversation(title=row["meeting"], occurred_at=when, messages=messages)


def _started(conversation):
    moment = conversation.occurred_at or next(message.at for message in conversation.messages if message.at)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def measure(source, save_to):
    # A home each, so that a wiki's seconds don't depend on which were filed before it.
    with scratch_home(replace(Settings.from_environment(), model="local")) as home:
        started = time.process_time()
        filing = asyncio.run(home.file("Notes", source.conversations))
        seconds = time.process_time() - started
    if filing.stopped or filing.failures:
        sys.exit(f"{source.name} was not all filed: {filing.stopped or filing.failures[0]}")
    if save_to:
        _save(filing.pages, save_to / source.name)
    text = CITATION.sub("", "\n".join(page.content for page in filing.pages))
    wording, runs = Wording(text), _runs(text)
    return Tally(
        facts=[wording.has_all(answers) for answers in source.facts],
        standing=[len(wanted & runs) >= _STANDING_RUNS for wanted in source.standing],
        page_words=[page_words(page) for page in filing.pages],
        said_words=conversation_words(source.conversations),
        seconds=seconds,
    )


def _save(pages, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, page in enumerate(pages, 1):
        name = "-".join(words_in(page.title))[:60]
        (folder / f"{number:02}-{name}.md").write_text(f"# {page.title}\n\n{page.content}", encoding="utf-8")


def cells(tallies, with_questions):
    facts = [kept for tally in tallies for kept in tally.facts]
    standing = [kept for tally in tallies for kept in tally.standing]
    words = [count for tally in tallies for count in tally.page_words]
    questions = {"Facts": f"{sum(facts)} of {len(facts)}", "Standing": f"{sum(standing)} of {len(standing)}"}
    return (questions if with_questions else {}) | {
        "Pages": str(len(words)),
        "Size": f"{sum(words) / sum(tally.said_words for tally in tallies):.3f}",
        "Longest page, words": f"{max(words, default=0):,}",
        "Processor seconds": f"{sum(tally.seconds for tally in tallies):.1f}",
    }


def report(name, sources, save_to):
    tallies = []

    def print_row(label, values):
        print(f"| {label} | {' | '.join(values)} |", flush=True)

    for source in sources:
        tallies.append(measure(source, save_to))
        row = cells(tallies[-1:], name == "beam")
        if len(tallies) == 1:
            print_row(name, row)
            print("|---|" + "--:|" * len(row))
        print_row(source.name, row.values())
    print_row("**all**", cells(tallies, name == "beam").values())
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds beam.jsonl.gz, qmsum.jsonl.gz and project/")
    parser.add_argument("set", nargs="?", choices=list(SETS), help="by default, all three")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these users or series, such as 100K-1 or ES2006")
    parser.add_argument("--save-pages", type=Path, metavar="FOLDER", help="write each wiki's pages there, for reading")
    options = parser.parse_args()
    try:
        sets = {name: list(read(options.data)) for name, read in SETS.items() if options.set in (None, name)}
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing")
    names = [source.name for sources in sets.values() for source in sources]
    if unknown := set(options.only or ()).difference(names):
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    for name, sources in sets.items():
        if chosen := [source for source in sources if source.name in (options.only or names)]:
            report(name, chosen, options.save_pages)


if __name__ == "__main__":
    main()
