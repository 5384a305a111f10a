"""How long the commands for Markdown folders take, each from its start to its exit, beside Basic Memory's import.

python -m benchmarks.vault DATA [--pages 1000 10000] [--peer PYTHON]
"""

import argparse
import asyncio
import resource
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from benchmarks.peers.basic_memory import BasicMemory
from benchmarks.search.datasets import tldr
from tests.support.service import Service

_MARK = "quokkamark"


def measure(step: Callable[[], object], service: Service | None = None) -> str:
    """Seconds on the clock, and of CPU in the commands that it runs and in the service."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime + (sum(service.processes()[0].cpu_times()[:2]) if service else 0)

    started, before = time.perf_counter(), used()
    step()
    return f"{time.perf_counter() - started:.2f} ({used() - before:.2f})"


def wait_until_idle(service: Service) -> None:
    """Vectors follow an import in the background, and their time would be charged to whatever came next."""
    process = service.processes()[0]
    while process.cpu_percent(1.5) > 3:
        pass


def compare(pages: Mapping[str, str], work: Path) -> dict[str, str]:
    notes, exported = work / "notes", work / "exported"
    for name, markdown in pages.items():
        (notes / name).parent.mkdir(parents=True, exist_ok=True)
        (notes / name).write_text(markdown, encoding="utf-8")

    def run(*arguments: object) -> None:
        done = service.cli(*arguments)
        assert done.returncode == 0, done.stderr

    def import_and_find(folder: Path, wiki: str) -> None:
        run("import", folder, "--wiki", wiki)
        with service.http() as http:  # a search answers only once the index has every change
            found = http.get("/api/v1/search", params={"wiki": wiki, "query": _MARK, "mode": "keyword"})
        assert found.json()["results"]

    def sync_an_edit() -> None:
        with next(exported.glob("concepts/*.md")).open("a", encoding="utf-8") as file:
            file.write("\nOne more line.\n")
        run("sync", exported)

    steps: dict[str, Callable[[], object]] = {
        "import, until found by keyword": lambda: import_and_find(notes, "tldr"),
        "import again": lambda: run("import", notes, "--wiki", "tldr"),
        "export": lambda: run("export", exported, "--wiki", "tldr"),
        "sync, with nothing to do": lambda: run("sync", exported),
        "sync one edit": sync_an_edit,
        "import the export, until found": lambda: import_and_find(exported, "copy"),
    }
    results = {}
    with Service(work / "home") as service:
        asyncio.run(service.temporal())
        for name, step in steps.items():
            wait_until_idle(service)
            results[name] = measure(step, service)
    return results


def main(data: Path, sizes: list[int], peer: Path | None) -> None:
    columns = {}
    for size in sizes:
        pages = tldr(data, size)
        pages[max(pages)] += f"\nIts mark is {_MARK}.\n"
        with tempfile.TemporaryDirectory() as work:
            columns[f"{size:,} pages"] = compare(pages, Path(work))
    print("| Seconds (CPU seconds) |", " | ".join(columns), "|")
    print("|---" + "|--:" * len(columns) + "|")
    for name in next(iter(columns.values())):
        print(f"| {name} |", " | ".join(column[name] for column in columns.values()), "|", flush=True)
    if peer:
        with tempfile.TemporaryDirectory() as work:
            notes, pages = BasicMemory(peer, Path(work) / "home"), tldr(data, min(sizes))
            taken = measure(lambda: notes.prepare(pages, vectors=False))
        print(f"Basic Memory, {min(sizes):,} pages, keywords only: {taken}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tldr.jsonl.gz")
    parser.add_argument("--pages", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--peer", type=Path, help="the Python of an environment with basic-memory installed")
    options = parser.parse_args()
    main(options.data, options.pages, options.peer)
