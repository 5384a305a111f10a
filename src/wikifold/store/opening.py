"""Opening the database that the settings name, as several nodes may at once, and moving it to PostgreSQL."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import select

from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import one_line
from wikifold.store import postgres
from wikifold.store.copying import copy_tables
from wikifold.store.database import Database, SchemaError, lock_name
from wikifold.store.tables import Installation, Wiki

logger = logging.getLogger(__name__)

_MOVED_MARKER = "moved-to-postgres"


def open_database(settings: Settings, on_change: Callable[[str], None] = lambda wiki_id: None) -> tuple[Database, str]:
    """The database, migrated, and its installation's id. `on_change` hears of each wiki that a commit changed."""
    moved_marker = settings.home / _MOVED_MARKER
    if not settings.database_url and moved_marker.exists() and not settings.database_file.exists():
        raise SetupError(
            f"The database of {settings.home} was moved to PostgreSQL. Set WIKIFOLD_DATABASE_URL, "
            f"or delete {moved_marker} to start an empty one."
        )
    if settings.database_url.startswith("postgres") and settings.database_file.exists():
        logger.warning("%s is not in use. `wikifold move-to-postgres` brings its wikis along.", settings.database_file)
    where = "that WIKIFOLD_DATABASE_URL names" if settings.database_url else f"in {settings.home}"
    with (lock := _shared_writer_lock(settings)):
        database = open_migrated(
            settings.database, where, settings.database_connections, on_change=on_change, process_lock=lock
        )
    with database.writing() as session:
        lock_name(session, "installation")
        installation = session.exec(select(Installation)).first() or Installation()
        session.add(installation)
    return database, installation.id


def open_migrated(url: str, where: str, connections: int = Settings.database_connections, **options: Any) -> Database:
    """Open and migrate a database. `where` names it in errors, since its URL may hold a password."""
    try:
        database = Database(url, connections, **options)
    except (ArgumentError, ValueError) as error:
        # What could not be read as a port is often a part of the password.
        cause = error if isinstance(error, ArgumentError) else "its URL is malformed"
        raise SetupError(f"The database {where} can't be opened: {cause}.") from None
    try:
        database.migrate()
    except SchemaError as error:
        database.close()
        raise SetupError(f"The database {where} can't be opened: it was made by {error.maker}. {error.fix}") from None
    except DBAPIError as error:
        database.close()
        raise SetupError(f"The database {where} can't be opened: {one_line(str(error.orig)).rstrip('.')}.") from None
    return database


class MoveReport(BaseModel):
    rows: dict[str, int]
    old_database: Path


def move_to_postgres(settings: Settings) -> MoveReport:
    """Copy the home's SQLite database to PostgreSQL. Cut short at any point, it leaves the SQLite file whole."""
    file = settings.database_file
    if not settings.database_url.startswith("postgres"):
        raise SetupError("Set WIKIFOLD_DATABASE_URL to the PostgreSQL database to move to: postgresql://user@host/name")
    if not file.exists():
        raise SetupError(f"There is no {file} to move. Check WIKIFOLD_HOME.")
    # The old file leaves the home, since forgetting will no longer scrub it.
    backup_dir = settings.backup_dir or settings.home.with_name(f"{settings.home.name}-backups")
    try:
        backup_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{backup_dir} can't be made ({error.strerror}). Set WIKIFOLD_BACKUP_DIR.") from None
    with while_stopped(settings):
        with (
            closing(open_migrated(Settings(home=settings.home).database, f"in {settings.home}")) as source,
            closing(open_migrated(settings.database_url, "that WIKIFOLD_DATABASE_URL names")) as target,
        ):
            with target.reading() as session:
                if session.exec(select(Wiki.id)).first():
                    raise ConflictError("That PostgreSQL database already holds wikis. Move to an empty one.")
            if not source.clear_log():  # or the file that is put away would lack what the log holds
                raise SetupError(f"Another program has {file} open. Close it first.")
            rows = copy_tables(source, target)
        (settings.home / _MOVED_MARKER).write_text(
            "This home's database is in PostgreSQL: see WIKIFOLD_DATABASE_URL.\n", encoding="utf-8"
        )
        old_database = shutil.move(file, backup_dir / f"before-postgres-{now():%Y%m%d-%H%M%S}.db")
    return MoveReport(rows=rows, old_database=old_database)


# Locks on a home and its database: for one service alone, for nodes together, or for an offline command.


def lock_home(settings: Settings, *, shared: bool = False) -> AbstractContextManager[object]:
    """Lock the home. Several processes can hold it `shared` at once, except on Windows."""
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = settings.home / "lock"
    in_use = SetupError(f"Wikifold is already running from {settings.home}. Set WIKIFOLD_HOME to run another.")
    if shared and sys.platform != "win32":
        import fcntl

        file = path.open("a", encoding="utf-8")
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise in_use from None
        return file
    try:
        return FileLock(path, blocking=False).acquire()
    except Timeout:
        raise in_use from None


def _shared_writer_lock(settings: Settings) -> AbstractContextManager[object]:
    """The lock that nodes sharing a home's SQLite file hold while they write.

    Before 3.51.3, SQLite can corrupt a file if one process checkpoints it just as another commits.
    """
    if settings.database_url.startswith("postgres") or not settings.temporal_address:
        return nullcontext()
    return FileLock(settings.home / "writer.lock", poll_interval=0.002)


@contextmanager
def while_stopped(settings: Settings) -> Iterator[None]:
    """Keeps this home from being started. Refuses while it runs, or while a node elsewhere uses its PostgreSQL."""
    try:
        lock = lock_home(settings)
    except SetupError:
        raise SetupError(f"Wikifold is running from {settings.home}. Stop it first.") from None
    with lock:
        if _others_are_connected(settings):
            raise SetupError("Other Wikifold nodes are connected to this database. Stop them first.")
        yield


def _others_are_connected(settings: Settings) -> bool:
    try:
        with closing(Database(settings.database)) as database:
            return not database.is_sqlite and postgres.has_other_connections(database.engine)
    except (ArgumentError, DBAPIError, ValueError):
        return False  # whoever opens it next says what is wrong
