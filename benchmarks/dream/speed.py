"""Lint's time on real pages, through a running service; and what it says of them."""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.search import datasets
from benchmarks.search.wikis import Wiki
from tests.support.service import Service

SIZES = (742, 7_425, 14_850)


async def measure(data, sizes=SIZES):
    with (
        tempfile.TemporaryDirectory() as folder,
        # With no model of meaning to load, nothing is embedded in the background meanwhile.
        Service(Path(folder, "home"), WIKIFOLD_EMBEDDING_MODEL="none") as service,
    ):
        async with service.mcp("/mcp?tools=all") as tools:
            for size in sizes:
                await Wiki(tools, "Bench").fill(datasets.tldr(data, size))
                await tools.search(wiki="Bench", query="catch up", mode="keyword")
                times = []
                for _ in range(3):
                    started = time.perf_counter()
                    found = await tools.lint_wiki(wiki="Bench")
                    times.append(time.perf_counter() - started)
                started = time.perf_counter()
                await tools.dream(wiki="Bench", wait=300)
                seconds, cycle = statistics.median(times), time.perf_counter() - started
                print(f"{size:,} pages: lint {seconds:.2f} s, a whole dry run {cycle:.2f} s")
                print(f"  {found['counts']}", flush=True)
