"""python -m benchmarks.mirrors: what a mirror's runs cost in a small wiki, and in one ten times its size.

Notion is the tests' stand-in, in this process and without the wait between requests. Real time is set by the requests.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.features.mirrors.notion_stand_in import PARENT, NotionStandIn
from wikifold.accounts.users import ensure_owner
from wikifold.base.settings import Settings
from wikifold.features.mirrors.notion import SECONDS_PER_REQUEST
from wikifold.operations.mirrors import run_mirror, set_mirror
from wikifold.operations.pages import create_page, update_page
from wikifold.operations.wikis import create_wiki
from wikifold.services.context import Services

SIZES = (100, 1_000)


def measure(size):
    with (
        tempfile.TemporaryDirectory() as folder,
        NotionStandIn() as notion,
        closing(Services.open(Settings(home=Path(folder), **notion.settings))) as services,
    ):
        call = ensure_owner(services)
        wiki = create_wiki(call, "Bench").wiki_id
        facts = "".join(f"- Fact {number} is **known** to hold.\n" for number in range(30))
        pages = [create_page(call, wiki, f"Page {n}", f"{facts}\nSee [[Page {(n + 1) % size}]].") for n in range(size)]
        set_mirror(call, wiki, "notion", PARENT)

        def run(name):
            notion.requests.clear()
            started = time.process_time()
            while not run_mirror(call, wiki, "notion").done:
                pass
            spent = time.process_time() - started
            print(f"{size:6,} pages  {name:16}{len(notion.requests):6,} requests {spent * 1000:8,.0f} ms of CPU")

        run("first run")
        run("nothing changed")
        update_page(call, pages[5].page_id, pages[5].revision, content="Other words.")
        run("one page changed")
        assert len(notion.live()) == size and notion.text("Page 5") == "Other words.\n"


if __name__ == "__main__":
    SECONDS_PER_REQUEST = 0
    for pages in SIZES:
        measure(pages)
