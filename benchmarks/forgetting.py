"""python -m benchmarks.forgetting: the time to forget a transcript, a word or a statement, at two sizes of wiki."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.filing.corpus import Corpus
from benchmarks.filing.oracle import planner
from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.service import Service, eventually

WIKI = "Bench"
TRANSCRIPTS_PER_PAGE = 17
SIZES = (500, 5_000)
FORGOTTEN = 9

Forgetting = Callable[..., Awaitable[dict[str, Any]]]


async def measure(size: int) -> dict[str, float]:
    """The median milliseconds of each kind of forgetting."""
    corpus = Corpus(size // TRANSCRIPTS_PER_PAGE)
    with (
        tempfile.TemporaryDirectory() as folder,
        AnthropicStandIn(planner(corpus)) as model,
        Service(Path(folder, "home"), WIKIFOLD_DAILY_BUDGET="1000", **model.environment) as service,
    ):
        async with service.mcp("/mcp?tools=all") as tools:
            await tools.create_wiki(name=WIKI)
            talks = [corpus.seed(corpus.subjects[n * len(corpus.subjects) // size], 2) for n in range(size)]
            ids = [
                (await tools.add_transcript(wiki=WIKI, messages=talk, backlog=True))["transcript_id"] for talk in talks
            ]
            await tools.drained(WIKI, seconds=3600)
            await eventually(tools.get_status, lambda status: not status["search"]["passages_waiting"], 3600)
            print(f"{size:,} transcripts, {len(corpus.subjects)} pages")

            step = size // FORGOTTEN
            previews = [await tools.forget_transcript(transcript_id=one, preview=True) for one in ids[1::step]]
            facts = [[entry["text"] for entry in report["removed"]] for report in previews]
            forget_text = partial(tools.forget_text, wiki=WIKI)
            kinds: dict[str, list[Forgetting]] = {
                "a transcript": [partial(tools.forget_transcript, transcript_id=one) for one in ids[::step]],
                "a word": [partial(forget_text, text=first.split()[-1]) for first, _ in facts],  # its serial number
                "a statement": [partial(forget_text, text=second) for _, second in facts],
            }
            return {kind: await _time(kind, forgettings[:FORGOTTEN]) for kind, forgettings in kinds.items()}


async def _time(kind: str, forgettings: list[Forgetting]) -> float:
    previews: list[float] = []
    wholes: list[float] = []
    pages = set()
    for forget in forgettings:
        for preview, times in ((True, previews), (False, wholes)):
            started = time.perf_counter()
            report = await forget(preview=preview)
            times.append((time.perf_counter() - started) * 1000)
        assert report["removed"] or report["reworded"]
        pages.add(len(report["pages_changed"]))
    whole = statistics.median(wholes)
    print(
        f"  {kind}: {statistics.median(previews):.0f} ms in the database (the preview), {whole:.0f} ms with the index "
        f"and log cleared (at worst {max(wholes):.0f}); pages touched: {sorted(pages)}",
        flush=True,
    )
    return whole


async def main() -> None:
    small, large = [await measure(size) for size in SIZES]
    for kind in small:
        print(f"Forgetting {kind} in ten times the wiki takes {large[kind] / small[kind]:.1f} times as long")


if __name__ == "__main__":
    asyncio.run(main())
