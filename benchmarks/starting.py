"""How long a warm start takes, from launch to a first search answered over MCP, beside Basic Memory.

python -m benchmarks.starting DATA --work FOLDER [--peer PYTHON] [--pages 1000] [--turns 7]

Both search by keyword and by meaning, as they do by default, so both must load the embedding model. The folder can be
that of benchmarks.search.speed.
"""

import argparse
import asyncio
import statistics
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks.peers.basic_memory import BasicMemory
from benchmarks.search.datasets import tldr
from benchmarks.search.speed import Contender, make_queries, wait_until_idle
from benchmarks.search.wikis import Wiki
from tests.support.service import Service

Launch = Callable[[], AbstractAsyncContextManager[Contender]]


@asynccontextmanager
async def launch(service: Service) -> AsyncIterator[Wiki]:
    with service:
        async with service.mcp() as tools:
            yield Wiki(tools, "tldr")


def processor_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


async def measure(start: Launch, query: str) -> dict[str, float]:
    started = time.perf_counter()
    async with start() as contender:
        figures = {"MCP is connected": time.perf_counter() - started}
        assert await contender.search(query, "hybrid", 6)
        figures["the first search is answered"] = time.perf_counter() - started
        await wait_until_idle()
        figures["processor time until idle"] = processor_seconds()
        stopping = time.perf_counter()
    return figures | {"stopping": time.perf_counter() - stopping}


async def main(data: Path, work: Path, peer: Path | None, size: int, turns: int) -> None:
    pages = tldr(data, size)
    # Python may keep its bytecode, as it does for the peer and after any install.
    service = Service(work / f"wikifold-{size}", PYTHONDONTWRITEBYTECODE="")
    with service:
        async with service.mcp("/mcp?tools=all") as tools:
            await Wiki(tools, "tldr").fill(pages)
            await Wiki(tools, "tldr").embedded(service)
        await service.temporal()
    contenders: dict[str, Launch] = {"Wikifold": partial(launch, service)}
    if peer:
        notes = BasicMemory(peer, work / f"basic-memory-{size}")
        notes.prepare(pages)
        contenders["Basic Memory"] = notes.connect

    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for turn, query in enumerate(make_queries(list(pages.values()), 1 + turns)):
        for name, start in contenders.items():
            figures = await measure(start, query)
            for step in figures if turn else ():  # the first turn warms the caches
                seconds[step][name].append(figures[step])
    print("| Seconds, median (least to most) |", " | ".join(contenders), "| Ratio |" if peer else "|")
    print("|---" * (1 + len(contenders) + bool(peer)) + "|")
    for step, times in seconds.items():
        medians = [statistics.median(each) for each in times.values()]
        cells = [f"{statistics.median(each):.2f} ({min(each):.2f} to {max(each):.2f})" for each in times.values()]
        print(f"| {step} |", " | ".join(cells), f"| {medians[0] / medians[1]:.2f} |" if peer else "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tldr.jsonl.gz")
    parser.add_argument("--work", type=Path, required=True, help="where imported pages are kept between runs")
    parser.add_argument("--peer", type=Path, help="the Python of an environment with basic-memory installed")
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    asyncio.run(main(options.data, options.work.resolve(), options.peer, options.pages, options.turns))
