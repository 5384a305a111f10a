"""Making a backup: take a snapshot, check it, pack it, read it back, and only then give it its name."""

import errno
import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import URL, inspect
from sqlalchemy.exc import ArgumentError, DBAPIError

from wikifold.base.clock import now
from wikifold.base.errors import InvalidInputError, NotFoundError, SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import digest
from wikifold.features.backups import archive
from wikifold.features.backups.archive import (
    Backup,
    BackupCounts,
    BackupManifest,
    Occasion,
    backup_folder,
    new_name,
    prune,
    workspace,
)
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


class NewBackup(Backup):
    deleted: list[str]


def back_up(settings: Settings, keep: int | None, occasion: Occasion = "manual", to: Path | None = None) -> NewBackup:
    """Back up the database. It opens its own connections, so it works whether or not the service is running."""
    folder = backup_folder(settings, to)
    with translate_errors("No backup was made, and none was deleted"), closing(open_unmigrated(settings)) as database:
        if not has_schema(database):
            raise NotFoundError(
                f"There is nothing to back up in {describe_location(settings)}. "
                "Set WIKIFOLD_HOME, or WIKIFOLD_DATABASE_URL, as the service has it."
            )
        with workspace(folder) as work_dir:
            take(database, work_dir / archive.DATABASE)
            path, manifest = publish_snapshot(work_dir / archive.DATABASE, database, folder, occasion)
    deleted = prune(folder, manifest, keep) if keep else []
    return NewBackup(**dict(Backup.of(path, manifest)), deleted=list(map(str, deleted)))


def publish_snapshot(
    snapshot: Path, database: Database, folder: Path, occasion: Occasion, gave_way_to: datetime | None = None
) -> tuple[Path, BackupManifest]:
    """Turn a snapshot in one of the folder's workspaces into a verified backup."""
    made_at = now()
    check_integrity(snapshot)
    with snapshot.open("rb") as data:
        sha256 = hashlib.file_digest(data, "sha256").hexdigest()
    manifest = BackupManifest(
        name=new_name(made_at, occasion),
        made_at=made_at,
        occasion=occasion,
        version=version("wikifold"),
        installation_id=installation_of(snapshot),
        source=source_of(database),
        gave_way_to=gave_way_to,
        counts=count(snapshot),
        sha256=sha256,
    )
    unverified = snapshot.with_name(manifest.name)
    archive.pack(unverified, manifest, snapshot)
    try:
        archive.unpack(unverified, None)
    except InvalidInputError:
        raise OSError(errno.EIO, "the file does not read back as it was written", str(folder)) from None
    path = unverified.rename(folder / manifest.name)
    _fsync_folder(folder)
    return path, manifest


def open_unmigrated(settings: Settings) -> Database:
    try:
        return Database(settings.database)
    except (ArgumentError, ValueError):  # their messages can quote a password
        raise SetupError("WIKIFOLD_DATABASE_URL is malformed. It must begin with postgresql:// or sqlite://.") from None


def describe_location(settings: Settings) -> str:
    """Say where the data is, without the database URL, which may hold a password."""
    return "the database that WIKIFOLD_DATABASE_URL names" if settings.database_url else str(settings.home)


@contextmanager
def translate_errors(outcome: str) -> Iterator[None]:
    """Turn disk and database errors into a one-line SetupError that begins with `outcome`."""
    try:
        yield
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        raise SetupError(f"{outcome}: {cause}. WIKIFOLD_BACKUP_DIR says where backups go.") from None
    except (sqlite3.Error, DBAPIError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]  # later lines can quote a row
        raise SetupError(f"{outcome}, because of the database: {cause}.") from None


def _fsync_folder(folder: Path) -> None:
    """Flush a folder, so that a new backup's name survives a power cut before any older backup is deleted."""
    with suppress(OSError):  # Windows, and some network disks, can't do this for a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


# A snapshot is the whole database at one moment, as one SQLite file, whichever kind of database it came from.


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
