"""How the graph, health and metrics grow with a wiki. docs/benchmarks.md has the method and the figures."""

import asyncio
import contextlib
import random
import time
from pathlib import Path
from typing import get_args

from wordfreq import top_n_list

from benchmarks.kept_home import build_and_run
from tests.support.browser import chromium
from tests.support.desk import Desk
from tests.support.service import Service
from wikifold.base.settings import Settings
from wikifold.base.vocabulary import PageType, Relation
from wikifold.services.context import Services
from wikifold.store.changes import lock_wiki, open_change
from wikifold.store.tables import Page
from wikifold.wiki.pages.editor import PageEditor

SIZES = (742, 7_425)
TOPIC_PAGES = 120
SETTLING_SECONDS = 8
REPEATS = 6

_WORDS = [word for word in top_n_list("en", 5_000) if word.isalpha() and len(word) > 3]


def fill(desk: Desk, size: int) -> None:
    """Three links a page, by title and by id. Most stay within a topic, and pages that have links attract more."""
    chance = random.Random(size)
    pages = [Page(wiki_id=desk.wiki, title=" ".join(chance.sample(_WORDS, 3)).title()) for _ in range(size)]
    with desk.services.database.writing() as session:
        change = open_change(session, lock_wiki(session, desk.wiki), desk.ctx.author, "Generated")
        for number, page in enumerate(pages):
            if number % TOPIC_PAGES == 0:
                linked, usual = [page], chance.choice(get_args(PageType))
            one, two, three = (chance.choice(linked if chance.random() < 0.97 else pages) for _ in range(3))
            linked += [page, one, two]
            page.type = usual if chance.random() < 0.8 else chance.choice(get_args(PageType))
            editor = PageEditor(session, page, change)
            editor.replace_document(
                f"A generated page.\n\nSee [[{one.title}]] and Page:{two.id}.\n\n"
                f"## Relations\n\n- {chance.choice(get_args(Relation))}: [[{three.title}]]\n"
            )
            editor.save()


async def build(home: Path) -> None:
    with contextlib.closing(Services.open(Settings(home=home))) as services:
        for size in SIZES:
            fill(await Desk(services).open(str(size)), size)


def requests(service: Service, size: int) -> dict[str, list[str]]:
    with service.http() as http:
        wiki = "/wikis/" + http.get(f"/api/v1/wikis/{size}").json()["wiki_id"]
        nodes = http.get(f"/api/v1{wiki}/graph.json").json()["nodes"]
    pages = [f"/pages/{node['id']}" for node in random.Random(1).sample(nodes, 20 * REPEATS)]
    return {
        "Neighbours": [f"/api/v1{page}/neighbours" for page in pages],
        "Neighbours, three steps": [f"/api/v1{page}/neighbours?depth=3" for page in pages],
        "The drawing's data around a page, two steps": [f"{page}/graph.json?depth=2" for page in pages],
        "`graph.json`": [f"/api/v1{wiki}/graph.json"] * REPEATS,
        "The graph's screen": [f"{wiki}/graph"] * REPEATS,
        "A wiki's health": [f"/api/v1{wiki}/health"] * REPEATS,
    }


def cpu_ms(service: Service, paths: list[str]) -> float:
    """The service's processor time for each request."""
    process = service.processes()[0]
    with service.http() as http:
        http.get(paths[0])
        before = sum(process.cpu_times()[:2])
        for path in paths:
            http.get(path).raise_for_status()
    return 1000 * (sum(process.cpu_times()[:2]) - before) / len(paths)


async def drawn_ms(service: Service, path: str) -> tuple[float, float]:
    """Until the first picture, and until it has come to rest."""
    async with chromium() as browser:
        tab = await browser.new_page(viewport={"width": 1440, "height": 900})
        with service.http() as http:
            await tab.goto(http.post("/api/v1/sign-in-links").json()["url"])
        started, times = time.perf_counter(), []
        await tab.goto(service.url + path)
        for sign in (".graph-canvas canvas", "[data-drawn]"):
            await tab.locator(sign).first.wait_for(timeout=180_000)
            times.append(1000 * (time.perf_counter() - started))
    return times[0], times[1]


def run(home: Path) -> None:
    # Without an embedding model, and once it has indexed and settled, the service does nothing in the background.
    with Service(home, WIKIFOLD_EMBEDDING_MODEL="none") as service:
        with service.http() as http:
            http.get("/api/v1/search", params={"query": "warm", "mode": "keyword"}, timeout=600).raise_for_status()
        time.sleep(SETTLING_SECONDS)
        columns = []
        for size in SIZES:
            asked = requests(service, size)
            column = {name: cpu_ms(service, paths) for name, paths in asked.items()}
            drawing = asyncio.run(drawn_ms(service, asked["The graph's screen"][0]))
            columns.append(
                column
                | dict(zip(("First picture, by the clock", "Picture at rest, by the clock"), drawing, strict=True))
            )
        print(f"| Milliseconds | {SIZES[0]:,} pages | {SIZES[1]:,} pages | Ratio |\n|---|--:|--:|--:|")
        for name, small in columns[0].items():
            print(f"| {name} | {small:,.1f} | {columns[1][name]:,.1f} | {columns[1][name] / small:.1f} |")
        for path in ("/api/v1/health", "/metrics", "/readyz"):
            print(f"{path}: {cpu_ms(service, [path] * 10 * REPEATS):.1f} ms")


if __name__ == "__main__":
    build_and_run(__doc__, build, run)
