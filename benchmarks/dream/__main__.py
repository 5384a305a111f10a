"""python -m benchmarks.dream faults | pairs DATA | speed DATA"""

import asyncio
import sys
from pathlib import Path

from benchmarks.dream import faults, pairs, speed


async def main(part, data=""):
    if part == "faults":
        for kinds in (faults.BY_CODE, faults.BY_MODEL):
            await faults.measure(kinds)
    elif part == "pairs":
        for other_pages in (0, 1_000):
            await pairs.measure(Path(data), other_pages)
    else:
        await speed.measure(Path(data))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
