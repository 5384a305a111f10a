"""A snapshot is the whole database at one moment, as one SQLite file, whichever kind of database it came from."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, inspect

from wikifold.base.text import digest
from wikifold.features.backups.archive import BackupCounts
from wikifold.store.copying import copy_tables
from wikifold.store.database import Database, revision_of
from wikifold.store.sqlite import copy_file

# Plain SQL that works on every schema version, because a snapshot may be older or newer than this code.
_COUNTS = {
    "users": "user",
    "wikis": "wiki",
    "pages": "page WHERE status != 'deleted' AND merged_into IS NULL",
    "transcripts": "transcript",
    "pending": "transcript WHERE status IN ('pending', 'ingesting')",
}


def source_of(database: Database) -> str:
    url = database.engine.url
    return digest(str(url.host), str(url.port), str(url.database))


def has_schema(database: Database) -> bool:
    if database.sqlite_file and not database.sqlite_file.exists():  # connecting would make it
        return False
    return inspect(database.engine).has_table("installation")


def take(database: Database, snapshot: Path) -> None:
    """Copy the database while writers carry on. It is not migrated, so an older service may be running on it."""
    if database.sqlite_file:
        copy_file(database.sqlite_file, snapshot)  # only the backup made from it has to be durable
    else:
        with database.engine.connect() as connection:
            revision = revision_of(connection) or "head"
        with closing(open_snapshot(snapshot)) as target:
            target.migrate(revision)
            copy_tables(database, target)
    rows(snapshot, "PRAGMA journal_mode=DELETE")  # so that the one file is all of it


def replace_database(snapshot: Path, database: Database) -> None:
    """Replace all that the database holds with a migrated snapshot, in one transaction."""
    if database.sqlite_file:
        copy_file(snapshot, database.sqlite_file, durable=True)
    else:
        database.migrate()
        with closing(open_snapshot(snapshot)) as copy:
            copy_tables(copy, database)


def open_snapshot(snapshot: Path) -> Database:
    return Database(url_of(snapshot))


def url_of(snapshot: Path) -> str:
    return URL.create("sqlite", database=str(snapshot)).render_as_string()


def check_integrity(snapshot: Path) -> None:
    """Raises sqlite3.DatabaseError unless every page can be read and every index agrees with its table."""
    ((verdict,),) = rows(snapshot, "PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict)


def count(snapshot: Path) -> BackupCounts:
    counts = {name: rows(snapshot, f"SELECT count(*) FROM {source}")[0][0] for name, source in _COUNTS.items()}
    return BackupCounts.model_validate(counts)


def installation_of(snapshot: Path) -> str:
    return next((installation_id for (installation_id,) in rows(snapshot, "SELECT id FROM installation")), "")


def rows(snapshot: Path, query: str) -> list[tuple[str, ...]]:
    with closing(sqlite3.connect(snapshot)) as connection:
        connection.execute("PRAGMA synchronous=OFF")
        connection.execute("PRAGMA cache_size=-65536")
        return connection.execute(query).fetchall()
