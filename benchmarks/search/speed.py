"""How long search, reading and writing take through an MCP client, beside Basic Memory.

python -m benchmarks.search.speed DATA --work FOLDER [--peer PYTHON] [--pages 1000 7425 74250]
"""

import argparse
import asyncio
import random
import re
import statistics
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.peers.basic_memory import BasicMemory, Notes
from benchmarks.search.datasets import tldr
from benchmarks.search.wikis import Wiki, wait_until_idle
from tests.support.service import Service

Contender = Wiki | Notes
Step = Callable[[Contender, int], Awaitable[object]]

_PEER_PAGES = 10_000  # it takes about ten minutes to import this many
_LIMIT = 6
_TURNS, _CALLS_PER_TURN = 10, 20
_WRITES_PER_TURN = 4


def make_queries(pages: list[str], count: int) -> list[str]:
    """Two to four neighbouring words from the descriptions of pages that every contender has."""
    chance = random.Random(0)
    queries = []
    for markdown in chance.sample(pages, count):
        words = re.findall("[A-Za-z]{3,}", markdown.split("\n")[2])
        size = chance.randint(2, 4)
        start = chance.randint(0, max(0, len(words) - size))
        queries.append(" ".join(words[start : start + size]) or "file")
    return queries


async def write_until_found(contender: Contender, markdown: str, mode: str) -> None:
    word = "w" + uuid.uuid4().hex[:12]
    written = await contender.write(f"Note {word}", f"{markdown}\nIts mark is {word}.\n")
    while written not in await contender.search(word, mode, _LIMIT):
        pass


async def measure(contenders: dict[str, Contender], step: Step, calls: int) -> dict[str, list[float]]:
    """Milliseconds for each call. Contenders take turns, so that a busy spell falls on all of them."""
    times = defaultdict(list)
    for turn in range(_TURNS):
        for name, contender in contenders.items():
            await wait_until_idle()
            for number in range(turn * calls, (turn + 1) * calls):
                started = time.perf_counter()
                await step(contender, number)
                times[name].append((time.perf_counter() - started) * 1000)
    return times


async def compare(contenders: dict[str, Contender], pages: list[str]) -> None:
    queries = make_queries(pages, _TURNS * _CALLS_PER_TURN)
    to_read = {}
    for contender in contenders.values():
        await contender.search("loads the model", "hybrid", _LIMIT)
        refs = [ref for query in queries[:40] for ref in await contender.search(query, "keyword", _LIMIT)]
        # Basic Memory finds, but can't read, a page whose title is all punctuation.
        to_read[id(contender)] = [ref for ref in refs if await contender.read(ref)]

    async def read(contender: Contender, number: int) -> None:
        refs = to_read[id(contender)]
        assert await contender.read(refs[number % len(refs)])

    steps: dict[str, tuple[Step, int]] = {
        "keyword search": (lambda each, n: each.search(queries[n], "keyword", _LIMIT), _CALLS_PER_TURN),
        "hybrid search": (lambda each, n: each.search(queries[n], "hybrid", _LIMIT), _CALLS_PER_TURN),
        "read a page": (read, _CALLS_PER_TURN),
        "write until found, keyword": (lambda each, n: write_until_found(each, pages[n], "keyword"), _WRITES_PER_TURN),
        "write until found, hybrid": (lambda each, n: write_until_found(each, pages[n], "hybrid"), _WRITES_PER_TURN),
    }
    print("| ms, median (95th percentile) |", " | ".join(contenders), "|")
    print("|---" * (len(contenders) + 1) + "|")
    for name, (step, calls) in steps.items():
        times = (await measure(contenders, step, calls)).values()
        cells = [f"{statistics.median(each):.1f} ({statistics.quantiles(each, n=20)[-1]:.1f})" for each in times]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


async def main(data: Path, work: Path, peer: Path | None, sizes: list[int]) -> None:
    contenders: dict[str, Contender] = {}
    services = {}
    async with AsyncExitStack() as stack:
        for size in sizes:
            pages = tldr(data, size)
            service = services[size] = stack.enter_context(Service(work / f"wikifold-{size}"))
            wiki = Wiki(await stack.enter_async_context(service.mcp("/mcp?tools=all")), "tldr")
            await wiki.fill(pages)
            await wiki.embedded(service)
            await service.temporal()
            contenders[f"Wikifold, {size:,}"] = wiki
            if peer and size <= _PEER_PAGES:
                notes = BasicMemory(peer, work / f"basic-memory-{size}")
                notes.prepare(pages)
                contenders[f"Basic Memory, {size:,}"] = await stack.enter_async_context(notes.connect())
        await compare(contenders, list(tldr(data, min(sizes)).values()))
        for size, service in services.items():
            own, *others = (process.memory_info().rss / 1e6 for process in service.processes())
            print(f"Resident memory at {size:,} pages: {own + sum(others):.0f} MB, of which Temporal {sum(others):.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tldr.jsonl.gz")
    parser.add_argument("--work", type=Path, required=True, help="where imported pages are kept between runs")
    parser.add_argument("--peer", type=Path, help="the Python of an environment with basic-memory installed")
    parser.add_argument("--pages", type=int, nargs="+", default=[1000, 7425])
    options = parser.parse_args()
    asyncio.run(main(options.data, options.work.resolve(), options.peer, options.pages))
