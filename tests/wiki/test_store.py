import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError
from sqlmodel import SQLModel, select

from wikifold.accounts.enrolment import ensure_owner
from wikifold.accounts.tokens import authenticate
from wikifold.errors import SetupError
from wikifold.store.tables import Page


def test_the_migrations_build_exactly_the_tables(open_core):
    with open_core().database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


@pytest.mark.sqlite_only
def test_sqlite_is_durable_and_checks_its_keys(open_core):
    database = open_core().database
    with database.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    with pytest.raises(IntegrityError), database.writing() as session:
        session.add(Page(wiki_id="nowhere", title="Orphan"))
    for _ in range(3):  # whichever connection failed is fit for use again
        with database.writing() as session:
            assert session.exec(select(Page)).all() == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("damage", "cause"), [(None, "not a database"), ("9999", "newer Wikifold")])
def test_a_database_that_cannot_be_opened_is_left_alone_with_the_reason(open_core, damage, cause):
    core = open_core()
    if damage:
        with core.database.engine.begin() as connection:
            connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{damage}'")
    core.close()
    if not damage:
        (core.settings.home / "wikifold.db").write_text("Something else. " * 100)
    with pytest.raises(SetupError, match=cause):
        open_core()


@pytest.mark.sqlite_only
def test_deleting_the_token_file_revokes_the_token(open_core):
    core = open_core()
    owner = ensure_owner(core)
    old = core.settings.token_file.read_text().strip()
    assert authenticate(core, old) == ensure_owner(core) == owner
    core.settings.token_file.unlink()
    assert ensure_owner(core) == owner
    assert authenticate(core, old) is None
