"""What is particular to PostgreSQL, most of it so that the same query gives the same answer as on SQLite."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select, text
from sqlalchemy.engine import ExceptionContext
from sqlmodel import SQLModel

from wikifold.base.errors import InvalidInputError, SetupError

APPLICATION = "wikifold"

# For libpq; the URL may say otherwise. A server that has vanished is given up in half a minute, not in hours.
_CONNECTION_OPTIONS = {
    "application_name": APPLICATION,
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_SESSION_SETTINGS = {
    # The server gives up a vanished node as quickly, and with it the locks that it held.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "lock_timeout": "60s",
    "jit": "off",  # compiling would take longer than any of our queries
}
_LOCK_SPACE = zlib.crc32(APPLICATION.encode()) >> 1
_TOO_LONG_TO_INDEX = "54000"

_COLUMNS_TO_COLLATE = text("""
    SELECT table_name, column_name, data_type FROM information_schema.columns
    WHERE table_schema = current_schema() AND data_type IN ('character varying', 'text')
        AND collation_name IS DISTINCT FROM 'C'
""")
_OTHER_CONNECTIONS = text("""
    SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
        AND application_name = current_setting('application_name')
""")


def engines(url: URL, connections: int) -> tuple[Engine, Engine]:
    """The engines for reading and for writing, on one pool.

    A reader keeps one snapshot. A writer must not, or after waiting for a lock it would miss what the holder wrote.
    """
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**_CONNECTION_OPTIONS, **url.query, "client_encoding": "utf8"}),
        isolation_level="REPEATABLE READ",
        hide_parameters=True,  # they are people's words, which must stay out of exceptions and so out of logs
        pool_size=connections,
        max_overflow=0,
        pool_pre_ping=True,  # the server may have been restarted
        pool_use_lifo=True,
        connect_args={"prepare_threshold": None},  # every reader's rollback would throw the statements away again
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", _raise_invalid_input)
    return engine, engine.execution_options(isolation_level="READ COMMITTED")


def lock(connection: Connection, name: str) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(_LOCK_SPACE, zlib.crc32(name.encode()) >> 1)))


def has_other_connections(engine: Engine) -> bool:
    """Whether Wikifold has other connections to the database. The server takes a moment to notice closed ones."""
    for _ in range(10):
        with engine.connect() as connection:
            if not connection.scalar(_OTHER_CONNECTIONS):
                return False
        time.sleep(0.1)
    return True


@contextmanager
def migrating(connection: Connection) -> Iterator[None]:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise SetupError(f"The database's encoding is {encoding}. Make one with `createdb -E UTF8 -T template0`.")
    connection.exec_driver_sql("SET LOCAL lock_timeout = 0")  # another node's migration takes as long as it takes
    lock(connection, "migration")
    yield
    _sort_by_code_point(connection)


def _sort_by_code_point(connection: Connection) -> None:
    """Make text columns sort as in SQLite and Python, whatever the locale, so that no migration has to remember it."""
    import wikifold.store.tables  # noqa: F401  (registers the tables)

    quote = connection.dialect.identifier_preparer.quote
    for table, column, kind in connection.execute(_COLUMNS_TO_COLLATE).all():
        if table in SQLModel.metadata.tables:
            connection.exec_driver_sql(f'ALTER TABLE {quote(table)} ALTER {quote(column)} TYPE {kind} COLLATE "C"')


def _configure(connection: Any, _: object) -> None:
    connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SESSION_SETTINGS.items()))
    connection.commit()


def _raise_invalid_input(context: ExceptionContext) -> None:
    """Report as bad input the two things that SQLite accepts and PostgreSQL can't: NUL, and too long an indexed value.

    Text is cleaned on its way in, but a cursor may be forged.
    """
    error = context.original_exception
    if getattr(error, "sqlstate", None) == _TOO_LONG_TO_INDEX:
        raise InvalidInputError("A name, title or link is too long for the database to index. Shorten it.") from None
    if type(error).__name__ == "DataError" and "NUL" in str(error):
        raise InvalidInputError("A name, id or cursor can't hold the character NUL.") from None
