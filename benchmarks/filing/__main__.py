"""python -m benchmarks.filing [cost] [drain] [overhead]"""

import argparse
import asyncio
import contextlib
import os
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.filing.corpus import FACTS_PER_TRANSCRIPT, Corpus
from benchmarks.filing.oracle import planner
from benchmarks.filing.rewrite_loop import RewriteLoop, rewriter
from tests.support.anthropic_stand_in import AnthropicStandIn
from tests.support.environment import is_cleared
from tests.support.service import Service, Tools, eventually

WIKI = "Bench"
PAGES = 30
LIVE = 30
BACKLOG = 200
SECONDS_PER_CALL, SECONDS_PER_TOKEN = 0.1, 0.001
# Claude Sonnet's list prices, in dollars per million tokens.
PRICES = {"input_tokens": 2, "cache_read_input_tokens": 0.2, "cache_creation_input_tokens": 2.5, "output_tokens": 10}


@dataclass
class Bench:
    corpus: Corpus
    model: AnthropicStandIn
    service: Service
    tools: Tools

    async def settled(self) -> None:
        """Until nothing is pending, and no page is being tidied."""
        wiki = await self.tools.drained(WIKI, seconds=3600)
        assert not wiki["failed"]
        workflow = (await self.service.temporal()).get_workflow_handle(f"librarian-of-wiki-{wiki['wiki_id']}")
        await eventually(lambda: workflow.query("status"), lambda state: state["doing"] == "idle", 3600)

    async def file_live(self) -> float:
        """Seconds from the call until its receipt."""
        messages, started = self.corpus.transcript(), time.perf_counter()
        added = await self.tools.add_transcript(wiki=WIKI, messages=messages, wait_seconds=120)
        seconds = time.perf_counter() - started
        assert added["receipt"]["added"] == FACTS_PER_TRANSCRIPT
        return seconds

    async def drain(self, *, short: bool = False) -> float:
        """Seconds from the first transcript's sending until all are filed."""
        transcripts, started = [self.corpus.transcript(chatter=not short) for _ in range(BACKLOG)], time.perf_counter()
        ids = [
            (await self.tools.add_transcript(wiki=WIKI, messages=one, backlog=True))["transcript_id"]
            for one in transcripts
        ]
        await self.tools.drained(WIKI, seconds=3600)
        seconds = time.perf_counter() - started
        for transcript_id in ids:
            filed = await self.tools.get_transcript(transcript_id=transcript_id)
            assert filed["receipt"]["added"] == FACTS_PER_TRANSCRIPT
        await self.settled()
        return seconds


@contextlib.asynccontextmanager
async def wikifold(pages: int, *, seeded: bool = True):
    corpus = Corpus(pages)
    with (
        tempfile.TemporaryDirectory() as folder,
        AnthropicStandIn(planner(corpus)) as model,
        Service(Path(folder, "home"), WIKIFOLD_DAILY_BUDGET="1000", **model.environment) as service,
    ):
        async with service.mcp("/mcp?tools=all") as tools:
            bench = Bench(corpus, model, service, tools)
            await tools.create_wiki(name=WIKI)
            for subject in corpus.subjects if seeded else ():
                await tools.add_transcript(wiki=WIKI, messages=corpus.seed(subject), backlog=True)
            await bench.settled()
            await eventually(tools.get_status, lambda status: not status["search"]["passages_waiting"], 3600)
            model.requests.clear()
            yield bench


async def rewrite_loop(pages: int, transcripts: int, *, seeded=True, cache=False, slow=False):
    """Its stand-in, and the seconds that it took."""
    corpus = Corpus(pages)
    with AnthropicStandIn(rewriter(corpus), SECONDS_PER_CALL * slow, SECONDS_PER_TOKEN * slow) as model:
        loop = RewriteLoop(model.url, cache=cache)
        if seeded:
            loop.seed(corpus)
        before, started = len(corpus.facts_in("".join(loop.pages.values()))), time.perf_counter()
        for _ in range(transcripts):
            await loop.file(corpus.transcript())
        assert len(corpus.facts_in("".join(loop.pages.values()))) == before + transcripts * FACTS_PER_TRANSCRIPT
        return model, time.perf_counter() - started


def report(name: str, model: AnthropicStandIn, transcripts: int, seconds: float | None = None) -> float:
    """Prints the means per transcript, and returns the cost."""
    tokens = {kind: sum(request.usage[kind] for request in model.requests) / transcripts for kind in PRICES}
    dollars = sum(tokens[kind] * price for kind, price in PRICES.items()) / 1e6
    output = tokens.pop("output_tokens")
    calls = f"{len(model.requests) / transcripts:.2f} calls"
    sizes = (
        f"{sum(tokens.values()):,.0f} tokens in ({tokens['cache_read_input_tokens']:,.0f} cached), {output:,.0f} out"
    )
    print(f"{name}: {calls}, {sizes}, ${dollars:.4f}" + (f"; {seconds:.1f} s in all" if seconds else ""), flush=True)
    return dollars


async def cost() -> None:
    ours = {}
    for pages in (PAGES, 10 * PAGES):
        async with wikifold(pages) as bench:
            for _ in range(LIVE):
                await bench.file_live()
            await bench.settled()
            ours[pages] = report(f"Wikifold, {pages} pages", bench.model, LIVE)
        for cache in (False, True):
            model, _ = await rewrite_loop(pages, LIVE, cache=cache)
            theirs = report(f"Rewrite loop{', cached' * cache}, {pages} pages", model, LIVE)
            print(f"  Wikifold costs {ours[pages] / theirs:.2f} of that")
    print(f"Ten times the pages cost Wikifold {ours[10 * PAGES] / ours[PAGES]:.2f} times as much")


async def drain() -> None:
    cases = {"30 pages": True, "an empty wiki": False}
    ours = {}
    for name, seeded in cases.items():
        async with wikifold(PAGES, seeded=seeded) as bench:
            bench.model.seconds_per_call, bench.model.seconds_per_token = SECONDS_PER_CALL, SECONDS_PER_TOKEN
            ours[name] = await bench.drain()
            report(f"Wikifold, backlog into {name}", bench.model, BACKLOG, ours[name])
            assert len((await bench.tools.list_pages(wiki=WIKI))["pages"]) <= PAGES
    # Side by side, since they spend their time waiting for the model.
    loops = await asyncio.gather(*(rewrite_loop(PAGES, BACKLOG, seeded=seeded, slow=True) for seeded in cases.values()))
    for name, (model, seconds) in zip(cases, loops, strict=True):
        report(f"Rewrite loop, backlog into {name}", model, BACKLOG, seconds)
        print(f"  Wikifold takes {ours[name] / seconds:.3f} of that")


async def overhead() -> None:
    for name, seeded in {"30 pages": True, "an empty wiki": False}.items():
        async with wikifold(PAGES, seeded=seeded) as bench:
            waits = sorted([await bench.file_live() for _ in range(LIVE + 3)][3:])
            print(
                f"Instant model, {name}: filed {statistics.median(waits) * 1000:.0f} ms after add_transcript", end=", "
            )
            print(f"{waits[len(waits) * 9 // 10] * 1000:.0f} ms at the 90th percentile", end="; ", flush=True)
            print(f"a backlog drains at {BACKLOG / await bench.drain():.1f} transcripts/s", end=", ", flush=True)
            print(f"or {BACKLOG / await bench.drain(short=True):.1f} without their chatter", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (cost, drain, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    for name in filter(is_cleared, list(os.environ)):
        del os.environ[name]
    os.environ["PYDANTIC_AI_NO_BANNER"] = "1"  # for the rewrite loop
    for name in parser.parse_args().parts or parts:
        asyncio.run(parts[name]())


if __name__ == "__main__":
    main()
