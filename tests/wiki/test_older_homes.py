"""Each file in homes/ is a dump of a database that an earlier version made. All of them must open, whole."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from tests.support.traces import rows_with
from wikifold.core import Core
from wikifold.settings import Settings


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("homes").glob("*.sql")), ids=lambda path: path.stem)
async def test_it_opens_and_all_that_it_holds_still_works(dump, tmp_path, embedder):
    settings = Settings(home=tmp_path)
    with contextlib.closing(sqlite3.connect(settings.database_file)) as connection:
        connection.executescript(dump.read_text())
    with contextlib.closing(Core.open(settings, embedder)) as core:
        desk = Desk(core)
        desk.wiki = wiki = (await desk.find_wiki(wiki="Notes")).wiki_id
        assert_sound(desk)
        pages = await desk.pages()
        titles = {page.page_id: title for title, page in pages.items()}
        assert "Osvaldo owns billing now." in pages["Billing"].content
        assert {
            (titles[edge.source], edge.relation, titles[edge.target])
            for edge in (await desk.get_graph(wiki=wiki)).edges
        } == {
            ("Billing", "uses", "Databases"),
            ("Team Handbook", "link", "Databases"),
            ("Team Handbook", "part-of", "Billing"),
        }
        assert (await desk.resolve_entity(wiki=wiki, name="postgres")).entity.page_title == "Databases"
        assert (await desk.search(wiki=wiki, query="handbook", mode="keyword")).results[0].title == "Team Handbook"
        assert (await desk.get_dream_schedule(wiki=wiki)).enabled

        changes = (await desk.get_history(wiki=wiki)).changes
        await desk.undo(change_id=next(change for change in changes if change.reason.startswith("Filed")).change_id)
        assert "Mirela owns billing." in (await desk.page("Billing")).content
        await desk.drain()
        assert any("Refunds" in page.content for page in (await desk.pages()).values())
        assert (await desk.dream_now()).status == "done"
        found = await desk.search(wiki=wiki, query="Mirela", kind="transcript", mode="keyword")
        await desk.forget_transcript(transcript_id=found.results[0].ref)
        assert rows_with(core, "Mirela") == []
        assert_sound(desk)
