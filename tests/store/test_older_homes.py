"""Each file in homes/ is a dump of a database that an earlier version made. All of them must open, whole."""

import contextlib
import re
import sqlite3
from pathlib import Path

import pytest
from sqlalchemy import inspect

from tests.store.homes.make import FORGOTTEN, PASSWORD
from tests.support.desk import Caller, Desk
from tests.support.invariants import assert_sound
from tests.support.traces import rows_with
from wikifold.accounts.tokens import authenticate
from wikifold.accounts.users import sign_in_with_password
from wikifold.base.errors import ForbiddenError
from wikifold.base.settings import Settings
from wikifold.services.context import Services
from wikifold.store.database import Database
from wikifold.store.tables import Link, Page, Statement
from wikifold.web.views.article import ArticleQuery, read_article

DUMPS = sorted(Path(__file__).with_name("homes").glob("*.sql"))


def count_rows(connection):
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for (name,) in tables}


@contextlib.contextmanager
def opened(dump, home, embedder, shrinking=()):
    settings = Settings(home=home)
    with contextlib.closing(sqlite3.connect(settings.database_file)) as connection:
        connection.executescript(dump.read_text(encoding="utf-8"))
        before = count_rows(connection)
        with contextlib.closing(Services.open(settings, embedder)) as services:
            after = count_rows(connection)
            assert [table for table in before if after[table] < before[table]] == list(shrinking)
            yield services


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
async def test_it_opens_and_all_that_it_holds_still_works(dump, tmp_path, embedder):
    with opened(dump, tmp_path, embedder) as services:
        desk = Desk(services)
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
        assert [(one.name, one.aliases) for one in (await desk.list_entities(wiki=wiki)).entities] == [
            ("PostgreSQL", ["Postgres"])
        ]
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
        assert rows_with(services, "Mirela") == []
        assert_sound(desk)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.stem)
async def test_its_people_folders_findings_and_tombstones_still_hold(dump, tmp_path, embedder):
    with opened(dump, tmp_path, embedder) as services:
        desk = Desk(services)
        desk.wiki = wiki = (await desk.find_wiki(wiki="Shared")).wiki_id
        assert sign_in_with_password(services, "Owner", PASSWORD, "A browser")
        reader = Caller(authenticate(services, dump.read_text(encoding="utf-8").partition("\n")[0].split()[-1]))
        assert [one.name for one in (await reader.list_wikis()).wikis] == ["Shared"]
        with pytest.raises(ForbiddenError):
            await reader.create_page(wiki=wiki, title="Mine", content="")

        article = read_article(desk.ctx, (await desk.page("Runbook")).page_id, ArticleQuery())
        assert [name for name, _ in article.properties] == ["pager"]
        findings = [
            one
            for state in ("note", "review", "due")
            for one in (await desk.list_findings(wiki=wiki, state=state)).findings
        ]
        assert "broken_link" in {one.kind for one in findings}
        assert (await desk.get_dream_schedule(wiki=wiki)).at == "04:30"
        assert [one.kind for one in (await desk.list_mirrors()).mirrors] == ["notion"]
        await desk.add_transcripts(
            wiki=wiki, conversations=[{"messages": [{"role": "user", "name": "Ana", "content": FORGOTTEN}]}]
        )
        assert rows_with(services, "painting") == []


async def test_what_comments_say_leaves_an_older_page_s_summary_links_and_statements(tmp_path, embedder):
    fact = "- Osvaldo owns billing now. [Ana, 2026-11-01](Transcript:fsx2rxsqwr#m1)"
    dump = DUMPS[0].with_name("0007.sql").read_text(encoding="utf-8")
    commented = f"replace(content, '{fact}', '%%\n{fact}') || '%%\n\nSoon.'"
    (tmp_path / "home.sql").write_text(f"{dump}\nUPDATE page SET content = {commented} WHERE title = 'Billing';")
    with opened(tmp_path / "home.sql", tmp_path, embedder, shrinking=("link",)) as services:
        (page,) = Desk(services).rows(Page, Page.title == "Billing")
        assert page.summary == "Soon."
        assert Desk(services).rows(Link, Link.page_id == page.id) == []
        assert Desk(services).rows(Statement, Statement.page_id == page.id, Statement.state == "current") == []


async def test_what_stands_outside_an_older_page_s_comments_stays(tmp_path, embedder):
    """The migration reads pages with today's Markdown code, which must still find the blocks that 0.1.0 hashed."""
    dump = DUMPS[0].with_name("0007.sql").read_text(encoding="utf-8")
    kept = []
    for name, ending in (("plain", ""), ("commented", "\n\n%% Ask Ana. %%\n")):
        (home := tmp_path / name).mkdir()
        (home / "home.sql").write_text(f"{dump}\nUPDATE page SET content = content || '{ending}';")
        with opened(home / "home.sql", home, embedder) as services:
            rows = Desk(services).rows
            kept.append([rows(Statement), rows(Link), [page.summary for page in rows(Page)]])
    assert all(kept[0]) and kept[0] == kept[1]


def test_the_first_migration_makes_the_released_schema(tmp_path):
    def schema(path):
        with contextlib.closing(Database(f"sqlite:///{path}")) as database:
            reader = inspect(database.engine)
            parts = ("columns", "pk_constraint", "foreign_keys", "unique_constraints", "indexes")
            return {
                (table, part): sorted(
                    re.sub(r" at 0x\w+", "", str(entry))
                    for entry in ([described] if part == "pk_constraint" else described)
                )
                for part in parts
                for (_, table), described in getattr(reader, f"get_multi_{part}")().items()
            }

    with contextlib.closing(sqlite3.connect(tmp_path / "released.db")) as connection:
        connection.executescript(DUMPS[0].with_name("0007.sql").read_text(encoding="utf-8"))
    with contextlib.closing(Database(f"sqlite:///{tmp_path}/fresh.db")) as database:
        database.migrate("0007")
    assert schema(tmp_path / "fresh.db") == schema(tmp_path / "released.db")
