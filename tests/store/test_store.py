import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError
from sqlmodel import SQLModel, select

from wikifold.accounts.tokens import authenticate
from wikifold.accounts.users import ensure_owner
from wikifold.base.errors import SetupError
from wikifold.store.tables import Page


def test_the_migrations_build_exactly_the_tables(open_services):
    with open_services().database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


@pytest.mark.sqlite_only
def test_sqlite_is_durable_and_checks_its_keys(open_services):
    database = open_services().database
    with database.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    with pytest.raises(IntegrityError), database.writing() as session:
        session.add(Page(wiki_id="nowhere", title="Orphan"))
    for _ in range(3):  # whichever connection failed is fit for use again
        with database.writing() as session:
            assert session.exec(select(Page)).all() == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("damage", "cause"),
    [(None, "not a database"), ("9999", "newer Wikifold"), ("0006", "Start version 0.1.0"), ("0009", "Start commit")],
)
def test_a_database_that_cannot_be_opened_is_left_alone_with_the_reason(open_services, damage, cause):
    services = open_services()
    if damage:
        with services.database.engine.begin() as connection:
            connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{damage}'")
    services.close()
    if not damage:
        (services.settings.home / "wikifold.db").write_text("Something else. " * 100)
    with pytest.raises(SetupError, match=cause):
        open_services()


@pytest.mark.sqlite_only
def test_deleting_the_token_file_revokes_the_token(open_services):
    services = open_services()
    owner = ensure_owner(services)
    old = services.settings.token_file.read_text().strip()
    assert authenticate(services, old) == ensure_owner(services) == owner
    services.settings.token_file.unlink()
    assert ensure_owner(services) == owner
    assert authenticate(services, old) is None
