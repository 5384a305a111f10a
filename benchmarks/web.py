"""How long the web view takes to serve each screen of a large wiki. docs/benchmarks.md has the method."""

import contextlib
import random
import statistics
import time
from pathlib import Path

import httpx2
import psutil
from wordfreq import top_n_list

from benchmarks.kept_home import build_and_run
from tests.support.desk import Desk
from tests.support.plans import add
from tests.support.service import Service
from wikifold.base.settings import Settings
from wikifold.services.context import Services

PAGES = 7_425
MESSAGES = 5_000
LONG_PAGES = 20
STATEMENTS, WORDS_EACH = 125, 16  # 2,000 words
REPEATS = 40
SETTLING_SECONDS = 10  # Temporal, while it starts, competes for the processor

_random = random.Random(1)
_WORDS = [word for word in top_n_list("en", 5_000) if word.isalpha()]


def sentence(words: int) -> str:
    return " ".join(_random.choices(_WORDS, k=words)).capitalize() + "."


async def build(home: Path) -> None:
    with contextlib.closing(Services.open(Settings(home=home))) as services:
        desk = await Desk(services).open()
        for number in range(LONG_PAGES):
            facts = [sentence(WORDS_EACH) for _ in range(STATEMENTS)]
            messages = [{"role": "user", "name": "Ana", "content": fact} for fact in facts]
            task = await desk.extract_session(wiki=desk.wiki, messages=messages)
            plan = {
                "pages": [{"page": "new1", "title": sentence(3), "shelf": "Long", "type": "project"}],
                "add": [add("new1", fact, n + 1, heading=f"Topic {n // 20}") for n, fact in enumerate(facts)],
            }
            filed = await desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
            assert filed.receipt.added == STATEMENTS, (number, filed)
        await desk.pause_filing(wiki=desk.wiki)  # or the librarian would split them
        for number in range(PAGES - LONG_PAGES):
            shelf, tags = f"Shelf {number % 30}", [f"tag{number % 50}"]
            await desk.create_page(wiki=desk.wiki, title=sentence(3), content=sentence(20), shelf=shelf, tags=tags)
        await desk.say(*(sentence(30) for _ in range(MESSAGES)), title="Long")


def measure(name: str, browser: httpx2.Client, service: psutil.Process, paths: list[str]) -> None:
    waits, before = [], sum(service.cpu_times()[:2])
    for path in paths:
        started = time.perf_counter()
        browser.get(path).raise_for_status()
        waits.append(1000 * (time.perf_counter() - started))
    cpu = 1000 * (sum(service.cpu_times()[:2]) - before) / len(paths)
    slow = statistics.quantiles(waits, n=20, method="inclusive")[-1]
    print(f"| {name} | {statistics.median(waits):.1f} | {slow:.1f} | {cpu:.1f} |", flush=True)


def run(home: Path) -> None:
    with Service(home) as service, service.http() as api, httpx2.Client(base_url=service.url, trust_env=False) as web:
        web.get(service.places["sign_in"])
        wiki = "/wikis/" + api.get("/api/v1/wikis/Notes").json()["wiki_id"]
        listed = api.get(f"/api/v1{wiki}/pages", params={"type": "project"}).json()["pages"]
        pages = [f"/pages/{page['page_id']}" for page in listed]
        talk = "/transcripts/" + api.get(f"/api/v1{wiki}/transcripts").json()["transcripts"][0]["transcript_id"]
        search = f"/search?wiki={wiki.rpartition('/')[2]}&q="
        web.get(search + "warm", timeout=600)
        while api.get("/healthz").json()["search"]["passages_waiting"]:
            time.sleep(1)
        time.sleep(SETTLING_SECONDS)
        for path in (wiki, talk, pages.pop()):  # templates are compiled on first use
            web.get(path)

        print("| Screen | Median, ms | 95th percentile | Service CPU, mean |\n|---|--:|--:|--:|")
        for name, paths in {
            "2,000-word page, first view": pages,
            "2,000-word page, later views": pages * 3,
            "Contents, first part": [wiki] * REPEATS,
            "Contents, last part": [f"{wiki}?part={-(-PAGES // 100)}"] * REPEATS,
            "Contents, by tag": [f"{wiki}?tag=tag7"] * REPEATS,
            "Transcript, first view of a part": [f"{talk}?at={n}" for n in range(250, MESSAGES, 250)],
            "Transcript, later views": [f"{talk}?at={n}" for n in range(250, MESSAGES, 250)],
            "History": [f"{wiki}/history"] * REPEATS,
            "Inbox": [f"{wiki}/inbox"] * REPEATS,
            "Search": [search + sentence(2) for _ in range(REPEATS)],
            "Link completion": [f"{wiki}/titles?typed={word[:3]}" for word in _random.sample(_WORDS, REPEATS)],
            "A live screen's poll": [f"{wiki}/pulse"] * REPEATS,
        }.items():
            measure(name, web, service.processes()[0], paths)


if __name__ == "__main__":
    build_and_run(__doc__, build, run)
