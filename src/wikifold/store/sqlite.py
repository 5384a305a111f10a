"""What is particular to SQLite."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

_BUSY_TIMEOUT = "busy_timeout=30000"
# On macOS a plain fsync leaves a commit in the drive's cache, which a power cut empties. Elsewhere it is the same call.
_DURABLE = ("synchronous=FULL", "fullfsync=ON")
_PRAGMAS = (_BUSY_TIMEOUT, "journal_mode=WAL", *_DURABLE, "foreign_keys=ON", "secure_delete=ON")


def engines(url: URL) -> tuple[Engine, Engine]:
    """The engines for reading and for writing, on one pool."""
    # Parameters are people's words, which must stay out of exceptions and so out of logs.
    engine = create_engine(url, hide_parameters=True, pool_size=8, max_overflow=56)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    event.listen(engine, "checkin", _end)
    return engine, engine.execution_options(writing=True)


def clear_log(engine: Engine, seconds: float) -> bool:
    with closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute(f"PRAGMA busy_timeout={round(seconds * 1000)}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchall()[0][0]
        finally:
            cursor.execute(f"PRAGMA {_BUSY_TIMEOUT}")


def copy_file(source: Path, target: Path, *, durable: bool = False) -> None:
    """Replace all that `target` holds by one snapshot of `source`, in one transaction. Writers of `source` carry on."""
    with closing(sqlite3.connect(source, timeout=30)) as origin, closing(sqlite3.connect(target, timeout=30)) as copy:
        if not durable:
            copy.execute("PRAGMA synchronous=OFF")
        copy.execute("PRAGMA cache_size=-65536")
        origin.backup(copy)


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver would begin late, after the first reads
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A writer takes the lock first: upgrading a read transaction fails at once if another process has written.
    writing = connection.get_execution_options().get("writing")
    connection.connection.cursor().execute("BEGIN IMMEDIATE" if writing else "BEGIN")


def _end(connection: Any, _: object) -> None:
    # A COMMIT that fails leaves its transaction open, and with it the write lock, though SQLAlchemy takes it for ended.
    if connection is not None and connection.in_transaction:
        connection.rollback()
