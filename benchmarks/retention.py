"""How much of LoCoMo the local librarian keeps, in how many words and pages. docs/benchmarks.md.

python -m benchmarks.retention --data FOLDER
"""

import argparse
import asyncio
import gzip
import json
import re
import tempfile
from collections import defaultdict
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path

from tests.support.service import Service
from wikifold.markdown.document import Document
from wikifold.markdown.links import CITATION

_SINGLE_HOP = 4  # LoCoMo's category of questions that one passage answers
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the and or of to in on at for with by from as is are was were be been it its this that s
        i my we our you your he his him she her they their them""",
    )
)


@dataclass
class Tally:
    answers: int = 0
    kept: int = 0
    transcript_words: int = 0
    page_words: int = 0
    transcripts: int = 0
    pages: int = 0

    def row(self, name):
        size = self.page_words / self.transcript_words
        retention = f"{self.kept / self.answers:.3f} ({self.kept}/{self.answers})"
        return f"| {name} | {retention} | {size:.3f} | {self.pages} / {self.transcripts} |"


def content_words(text):
    return set(re.findall(r"[a-z0-9]+", text.lower())) - _STOP_WORDS


def count_words(text):
    """Bullets, dashes and heading marks are not words."""
    return sum(any(map(str.isalnum, token)) for token in text.split())


def sessions(conversation, captions):
    """Each dated part, as its time and its messages by LoCoMo's turn id."""
    for name, turns in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            when = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            messages = {}
            for turn in turns:
                content = f"{turn['text']} {turn.get('blip_caption', '') if captions else ''}".strip()
                messages[turn["dia_id"]] = {"role": "user", "name": turn["speaker"], "content": content}
            yield when, messages


async def measure(tools, row, captions, save_to):
    wiki, tally = row["sample_id"], Tally()
    await tools.create_wiki(name=wiki)
    said, turn_at = {}, {}
    for when, messages in sessions(row["conversation"], captions):
        added = await tools.add_transcript(wiki=wiki, messages=list(messages.values()), occurred_at=when.isoformat())
        for number, (turn, message) in enumerate(messages.items(), 1):
            said[turn], turn_at[added["transcript_id"], number] = message["content"], turn
        tally.transcripts += 1
        assert (await tools.drained(wiki, seconds=300))["failed"] == 0
    tally.transcript_words = sum(map(count_words, said.values()))

    cited = defaultdict(set)  # by turn, the words of the blocks that cite it
    for head in (await tools.list_pages(wiki=wiki))["pages"]:
        page = await tools.get_page(page_id=head["page_id"])
        tally.pages += 1
        tally.page_words += count_words(CITATION.sub("", page["content"]))
        for placed in Document(page["content"]).placed():
            for citation in placed.block.citations:
                cited[turn_at[citation.transcript_id, citation.message]] |= content_words(placed.block.text)
        if save_to:
            (save_to / f"{wiki}-{tally.pages}.md").write_text(f"# {page['title']}\n\n{page['content']}")

    for question in row["qa"]:
        if question["category"] == _SINGLE_HOP:
            answer = content_words(str(question["answer"]))
            turns = [turn for turn in question["evidence"] if turn in said]
            if answer and answer <= content_words(" ".join(said[turn] for turn in turns)):
                tally.answers += 1
                tally.kept += answer <= set().union(*(cited[turn] for turn in turns))
    return tally


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds locomo.jsonl.gz")
    parser.add_argument("--no-captions", action="store_true", help="leave the images' captions out of the messages")
    parser.add_argument("--save-pages", type=Path, help="an existing folder to write the pages to, for reading")
    options = parser.parse_args()
    with gzip.open(options.data / "locomo.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]

    print("| Conversation | Answers kept | Size | Pages / transcripts |\n|---|---|---|---|")
    tallies = []
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "home", WIKIFOLD_MODEL="local") as service:
        async with service.mcp() as tools:
            for row in rows:
                tallies.append(await measure(tools, row, not options.no_captions, options.save_pages))
                print(tallies[-1].row(row["sample_id"]), flush=True)
    print(Tally(*map(sum, zip(*map(astuple, tallies), strict=True))).row("**All**"))


if __name__ == "__main__":
    asyncio.run(main())
