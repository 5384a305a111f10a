"""Connections and transactions. Everything here blocks, so callers on the event loop go through a thread.

Hold one connection at a time, and don't search while holding one: threads that each wait for a second would empty the
pool, and then wait for each other.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Connection, inspect, make_url
from sqlalchemy.exc import ArgumentError
from sqlmodel import Session

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.store import postgres, sqlite

VERSION_TABLE = "alembic_version"

_MIGRATIONS = Path(__file__).parent / "migrations"
_FIRST_TRY_SECONDS, _MAX_TRY_SECONDS = 0.1, 1.0


class SchemaError(SetupError):
    """The database is at a revision that this version has no migration from."""

    def __init__(self, maker: str, fix: str) -> None:
        super().__init__(f"The database was made by {maker}. {fix}")
        self.maker, self.fix = maker, fix


class NewerSchemaError(SchemaError):
    def __init__(self) -> None:
        super().__init__("a newer Wikifold", "Upgrade this one.")


class Database:
    def __init__(
        self,
        url: str,
        connections: int = Settings.database_connections,
        *,
        on_change: Callable[[str], None] = lambda wiki_id: None,
        process_lock: AbstractContextManager[object] | None = None,
    ) -> None:
        address = make_url(url)
        self._on_change = on_change
        self.is_sqlite = address.get_backend_name() == "sqlite"
        self.sqlite_file = Path(address.database or "") if self.is_sqlite else None
        self._writer: AbstractContextManager[object] = nullcontext()
        # Also held where other processes write to the same SQLite file: see `home_lock.shared_writer_lock`.
        self.process_lock = process_lock or nullcontext()
        if self.is_sqlite:
            self.engine, self._writing_engine = sqlite.engines(address)
            # SQLite has one writer. Queueing here is fair and prompt, where its own busy handler sleeps.
            self._writer = threading.Lock()
        elif address.get_backend_name() in ("postgresql", "postgres"):
            self.engine, self._writing_engine = postgres.engines(address, connections)
        else:
            raise ArgumentError("its URL must begin with postgresql:// or sqlite://")

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session with one consistent view of the database. Its rows can still be read after the block."""
        with Session(self.engine, autoflush=False) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, committed if the block ends without an exception. Never nest two.

        On PostgreSQL others write at the same time, so take `lock_wiki` or `lock_name` before checking anything.
        """
        with self._writer, self.process_lock, Session(self._writing_engine, expire_on_commit=False) as session:
            yield session
            session.commit()
        for wiki_id in session.info.get("changed_wikis", ()):
            self._on_change(wiki_id)

    def migrate(self, revision: str = "head") -> None:
        """Upgrade the schema in one transaction. Of nodes that start at once, one migrates and the others wait."""
        with (
            self._writing_engine.begin() as connection,
            nullcontext() if self.is_sqlite else postgres.migrating(connection),
        ):
            if is_current(connection):
                return
            # Imported only when there is work for it, which saves a start a tenth of a second.
            from alembic import command
            from alembic.config import Config

            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, revision)

    def clear_log(self, seconds: float = 30) -> bool:
        """Leave no copy of deleted rows in SQLite's write-ahead log. False if a reader stood in the way for so long.

        Writers wait during a try, so tries are short, with room for them in between: the reader may be a long backup.
        """
        if not self.is_sqlite:
            return True
        deadline, timeout = time.monotonic() + seconds, min(_FIRST_TRY_SECONDS, seconds)
        while True:
            with self._writer, self.process_lock:
                if sqlite.clear_log(self.engine, timeout):
                    return True
            if (remaining := deadline - time.monotonic() - timeout) <= 0:
                return False
            time.sleep(timeout)
            timeout = min(timeout * 2, _MAX_TRY_SECONDS, remaining)

    def close(self) -> None:
        self.engine.dispose()


def revision_of(connection: Connection) -> str | None:
    """The database's revision, or None if it is empty. Raises a `SchemaError` for one that this version lacks."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    known = _known_revisions()
    if not revision or revision in known:
        return revision
    if revision > known[-1]:
        raise NewerSchemaError
    bridge = "version 0.1.0 (commit 41e9fad)" if revision < known[0] else "commit 3cdb7d0"
    raise SchemaError(f"an unreleased Wikifold (revision {revision})", f"Start {bridge} on it once, to upgrade it.")


def is_current(connection: Connection) -> bool:
    return revision_of(connection) == _known_revisions()[-1]


def _known_revisions() -> list[str]:
    return sorted(path.name[1:5] for path in (_MIGRATIONS / "versions").glob("r*.py"))


def lock_name(session: Session, name: str) -> None:
    """Keep other writers that lock this name waiting until the transaction ends. For what no wiki's lock covers."""
    connection = session.connection()
    if connection.dialect.name != "sqlite":  # where a writer is alone already
        postgres.lock(connection, name)
