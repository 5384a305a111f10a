"""Statements with more values than either database takes parameters."""

import sqlite3

import pytest
from sqlalchemy import event
from sqlalchemy.orm import aliased
from sqlmodel import col, func, select, update

from wikifold.store.tables import Page
from wikifold.wiki.pages.lookup import pages_by_name

MANY = 70_000


@pytest.fixture
def database(local_desk):
    """Debian builds SQLite with a limit of 250,000. Python's own builds keep the default."""
    database = local_desk.services.database
    if database.is_sqlite:

        @event.listens_for(database.engine, "checkout")
        def keep_to_the_default(connection, *_):
            most = connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
            connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, min(most, 32_766))

    return database


async def test_long_lists_choose_the_same_rows_as_short_ones(local_desk, database):
    titles = ["Tax?", 'It\'s "100%" \\ {ré}, 東京 🦀', "NULL", "Left out"]
    for title in titles:
        await local_desk.create_page(wiki="Notes", title=title, content="Words.")
    padding = [f"absent {number}" for number in range(MANY)]
    here, title = col(Page.wiki_id) == local_desk.wiki, col(Page.title)
    chosen = (title.in_([*titles[:3], *padding]), here, title.not_in([*padding, "Tax?"]), title.in_(titles))
    with database.writing() as session:
        assert set(session.exec(select(Page.title).where(*chosen))) == set(titles[1:3])
        assert session.exec(update(Page).where(*chosen).values(words=MANY)).rowcount == 2
        assert session.exec(select(func.count()).where(col(Page.words).in_(range(MANY)), here)).one() == 2


async def test_a_statement_is_used_again_with_other_long_lists(local_desk, database):
    for title in ("One", "Two"):
        await local_desk.create_page(wiki="Notes", title=title, content="Words.")
    page = aliased(Page)
    with database.reading() as session:
        for title, other in (("One", "Two"), ("Two", "One")):
            titles = [title, *map(str, range(MANY))]
            assert session.exec(select(page.title).where(col(page.title).in_(iter(titles)))).all() == [title]
            assert session.exec(select(page.title).where(~col(page.title).in_(set(titles)))).all() == [other]
            assert session.exec(select(page.title).where(~col(page.title).not_in(titles))).all() == [title]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("length", [3, MANY])
def test_a_list_is_looked_up_in_an_index_and_its_values_stay_parameters(database, length):
    sent = []
    event.listen(database.engine, "before_cursor_execute", lambda *arguments: sent.append(arguments[2:4]))
    with database.reading() as session:
        session.exec(select(Page.title).where(col(Page.id).in_([f"secret{number}" for number in range(length)])))
        ((sql, parameters),) = sent
        plan = str(session.connection().exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", parameters).all())
    assert "SEARCH page USING INDEX" in plan and "secret" not in sql
    assert len(parameters) == (1 if length == MANY else length)


async def test_the_links_of_a_page_that_lists_a_whole_large_wiki_resolve(local_desk, database):
    target = await local_desk.create_page(wiki="Notes", title="n7", content="Words.")
    with database.reading() as session:
        found = pages_by_name(session, local_desk.wiki, [f"n{number}" for number in range(MANY)])
    assert {key: page.id for key, page in found.items()} == {"n7": target.page_id}
