"""Opening the database that the settings name, as any number of nodes may do at the same moment."""

import logging
from pathlib import Path

from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import select

from wikifold.errors import SetupError
from wikifold.settings import Settings
from wikifold.store.database import Database, NewerSchemaError, lock_name
from wikifold.store.tables import Installation
from wikifold.text import one_line

logger = logging.getLogger(__name__)


def open_database(settings: Settings) -> tuple[Database, str]:
    """The database, migrated, and its installation's id."""
    if not settings.database_url and moved_marker(settings).exists() and not settings.database_file.exists():
        raise SetupError(
            f"The database of {settings.home} was moved to PostgreSQL. Set WIKIFOLD_DATABASE_URL, "
            f"or delete {moved_marker(settings)} to start an empty one."
        )
    if settings.database_url.startswith("postgres") and settings.database_file.exists():
        logger.warning("%s is not in use. `wikifold move-to-postgres` brings its wikis along.", settings.database_file)
    where = "that WIKIFOLD_DATABASE_URL names" if settings.database_url else f"in {settings.home}"
    database = open_migrated(settings.database, where, settings.database_connections)
    with database.writing() as session:
        lock_name(session, "installation")
        installation = session.exec(select(Installation)).first() or Installation()
        session.add(installation)
    return database, installation.id


def moved_marker(settings: Settings) -> Path:
    return settings.home / "moved-to-postgres"


def open_migrated(url: str, where: str, connections: int = Settings.database_connections) -> Database:
    """`where` names the database in a refusal, since its URL may hold a password."""
    try:
        database = Database(url, connections)
    except (ArgumentError, ValueError) as error:
        # What could not be read as a port is often a part of the password.
        cause = error if isinstance(error, ArgumentError) else "its URL is malformed"
        raise SetupError(f"The database {where} can't be opened: {cause}.") from None
    try:
        database.migrate()
    except (DBAPIError, NewerSchemaError) as error:
        database.close()
        newer = "it was made by a newer Wikifold; upgrade this one"
        cause = one_line(str(error.orig)).rstrip(".") if isinstance(error, DBAPIError) else newer
        raise SetupError(f"The database {where} can't be opened: {cause}.") from None
    return database
