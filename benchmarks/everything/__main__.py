"""python -m benchmarks.everything DATA WORK: prints a table, the worst growth first. WORK keeps the homes."""

import asyncio
import itertools
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.everything import homes, tours
from benchmarks.search.wikis import Wiki
from tests.support.service import WIKIFOLD, Service
from wikifold.api.catalogue import OPERATIONS

SCALES = (1, 100)
LAPS = 5


async def measure(data, work, scale):
    """Median milliseconds by interface and name: of what should be constant, and of what reads the whole wiki."""
    await homes.build(work / f"scale-{scale}", data, scale)
    for leftover in ("visited", "visited-backups"):
        shutil.rmtree(work / leftover, ignore_errors=True)
    shutil.copytree(work / f"scale-{scale}", work / "visited")
    started = time.perf_counter()
    with Service(work / "visited") as service:
        visit = tours.Visit(service, itertools.islice(homes.talks(data), homes.TRANSCRIPTS * max(SCALES), None))
        visit.times["CLI", "serve, to its first answer"].append(time.perf_counter() - started)
        async with service.mcp() as tools:
            await Wiki(tools, homes.WIKI).embedded(service)
        for lap in range(LAPS):
            tours.tour_operations(visit, visit.rest), tours.tour_operations(visit, visit.mcp), tours.tour_web(visit)
            if lap < 2:
                tours.tour_commands(visit)
            started = time.perf_counter()
            subprocess.run([*WIKIFOLD, "--help"], capture_output=True, check=True)
            visit.times["CLI", "--help"].append(time.perf_counter() - started)
        constant = set(visit.times)
        tours.tour_whole_web(visit), tours.tour_whole_commands(visit)
        tours.tour_whole_wiki(visit, visit.rest), tours.tour_whole_wiki(visit, visit.mcp)
    medians = {key: statistics.median(times) * 1000 for key, times in visit.times.items()}
    return {key: medians.pop(key) for key in constant}, medians


async def main(data, work):
    small, large = [await measure(Path(data), Path(work), scale) for scale in SCALES]
    for title, little, big in zip(("Should be constant", "Reads the whole wiki"), small, large, strict=True):
        print(f"\n| {title} | Through | Small, ms | Large, ms | Growth |\n|---|---|--:|--:|--:|")
        for key in sorted(little, key=lambda key: little[key] / big[key]):
            print(f"| `{key[1]}` | {key[0]} | {little[key]:,.1f} | {big[key]:,.1f} | {big[key] / little[key]:.1f} |")
    timed = {name for part in small for _, name in part}
    print("\nNot timed:", ", ".join(operation.name for operation in OPERATIONS if operation.name not in timed))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
