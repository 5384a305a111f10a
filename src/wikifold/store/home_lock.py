"""Locks on a home and its database: for one service alone, for nodes together, or for an offline command."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from filelock import FileLock, Timeout
from sqlalchemy.exc import ArgumentError, DBAPIError

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.store import postgres
from wikifold.store.database import Database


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


def shared_writer_lock(settings: Settings) -> AbstractContextManager[object]:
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
