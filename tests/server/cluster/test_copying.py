import contextlib

import pytest
from sqlmodel import SQLModel, select

from tests.support.desk import Desk
from tests.support.invariants import assert_sound
from wikifold.base.errors import SetupError
from wikifold.base.settings import DEFAULT_CLAUDE
from wikifold.store.copying import copy_tables
from wikifold.store.database import Database
from wikifold.store.tables import User

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def open_database():
    with contextlib.ExitStack() as opened:

        def open_(url, revision="head"):
            database = opened.enter_context(contextlib.closing(Database(url)))
            database.migrate(revision)
            return database

        yield open_


def everything_in(database):
    with database.engine.connect() as connection:
        return {
            name: sorted(map(repr, connection.execute(table.select())))
            for name, table in SQLModel.metadata.tables.items()
        }


async def test_there_and_back_again_changes_nothing(desk, open_services, open_database, new_postgres_url, tmp_path):
    await desk.file(
        "Deploys go out on Tuesday. Ünïcode, 日本語, 🦀 and a \\u0000 stay.", on="2026-03-01T23:30:00.5+02:00"
    )
    await desk.search(wiki=desk.wiki, query="deploys")
    await desk.reindex(wiki=desk.wiki)
    original = everything_in(desk.services.database)
    assert all(original[name] for name in ("page", "timeline", "vector", "spending", "revision"))

    url = new_postgres_url()
    counts = copy_tables(desk.services.database, there := open_database(url))
    assert counts == {name: len(rows) for name, rows in original.items()}
    copy_tables(there, back := open_database(f"sqlite:///{tmp_path}/back.db"))
    assert everything_in(there) == everything_in(back) == original

    moved = Desk(open_services(database_url=url, model=DEFAULT_CLAUDE))
    moved.wiki = desk.wiki
    assert (await moved.file("Rollbacks take five minutes.")).status == "ingested", "new rows get new numbers"
    assert_sound(moved)
    copy_tables(back, there)
    assert everything_in(there) == original, "what the target held is gone"


async def test_a_copy_that_differs_is_not_committed(desk, open_database, new_postgres_url, postgres):
    target = open_database(url := new_postgres_url())
    with target.writing() as session:
        session.add(User(name="Before", name_key="before"))
    postgres.run(
        "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN NEW.name = upper(NEW.name); RETURN NEW; END';"
        "CREATE TRIGGER shout BEFORE INSERT ON wiki FOR EACH ROW EXECUTE FUNCTION shout()",
        url,
    )
    with pytest.raises(SetupError, match="table wiki differs"):
        copy_tables(desk.services.database, target)
    with target.reading() as session:
        assert session.exec(select(User.name)).all() == ["Before"]


def test_an_older_revision_is_copied_only_to_its_like(open_database, new_postgres_url, tmp_path):
    old = open_database(f"sqlite:///{tmp_path}/old.db", "0007")
    with old.engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO installation VALUES ('abc')")
    assert copy_tables(old, open_database(new_postgres_url(migrated=False), "0007"))["installation"] == 1
    with pytest.raises(SetupError, match="same revision"):
        copy_tables(old, open_database(new_postgres_url()))
