"""Restoring a backup. Everything is prepared on a copy, so the real database changes once, or not at all."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import and_
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session, col, select

from wikifold.accounts.users import ensure_owner
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError
from wikifold.base.settings import Settings
from wikifold.base.text import ID_PATTERN, plural
from wikifold.features.backups import archive, making
from wikifold.features.backups.archive import Backup, BackupManifest, backup_folder, backups_in, workspace
from wikifold.features.backups.making import describe_location, open_unmigrated, publish_snapshot, translate_errors
from wikifold.features.backups.withdrawals import Withdrawals, reapply_withdrawals
from wikifold.services.context import Services
from wikifold.store.database import Database, NewerSchemaError, SchemaError
from wikifold.store.opening import while_stopped
from wikifold.store.schedules import set_schedule
from wikifold.store.tables import Wiki
from wikifold.store.tables.copies import Mirror
from wikifold.store.tables.dream import Schedule
from wikifold.wiki.mirror_ledger import force_resync_all

_CORRUPTION_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
# Each id names a folder of the search index, so none may be a path.
_WIKI_IDS = "SELECT id FROM wiki UNION SELECT wiki_id FROM cleanup UNION SELECT wiki_id FROM erasure"

# Called with a description of what would be replaced. It raises to refuse.
Confirm = Callable[[str], None]

_RUNS_MIRROR = and_(
    col(Schedule.kind) == Mirror.kind,
    col(Schedule.wiki_id) == Mirror.wiki_id,
    col(Schedule.enabled),
    ~col(Schedule.removed),
)
_SCHEDULE_FIELDS = ("at", "zone", "every_minutes", "enabled", "options")

BACKUP = "backup"


class Restored(BaseModel):
    backup: Backup
    replaced_data: str | None  # where it was saved
    withdrawals: Withdrawals
    paused_mirrors: list[tuple[str, str]]  # the kind, and the wiki's name
    token_file: str


def find_backup(settings: Settings, given: Path | None) -> Path:
    """Return `given` if it is a file, or else the newest backup in that folder or the default one."""
    if given and not given.is_dir():
        return given
    folder = given or backup_folder(settings)
    backups = [(path, manifest) for path, manifest in backups_in(folder) if manifest.occasion != "before-restore"]
    if not backups:
        raise NotFoundError(f"There is no backup in {folder}. Name the file, or the folder that holds it.")
    with closing(open_unmigrated(settings)) as database:
        source = making.source_of(database)
    newest = backups[0][0]
    if (own_backup := next((path for path, manifest in backups if manifest.source == source), newest)) != newest:
        raise ConflictError(
            f"The newest backup, {newest}, is of another database. This one's is {own_backup}. Name the file."
        )
    return newest


def check_backup(settings: Settings, path: Path) -> Backup:
    """Check a backup by preparing it as a restore would, without touching the home or the database."""
    with translate_errors("The backup could not be checked"), workspace(backup_folder(settings)) as work_dir:
        return Backup.of(path, _prepare(path, work_dir / archive.DATABASE))


def restore(settings: Settings, path: Path, confirm: Confirm, *, exact: bool = False) -> Restored:
    folder = backup_folder(settings)
    with while_stopped(settings):
        with (
            translate_errors("Nothing was restored"),
            workspace(folder) as work_dir,
            closing(open_unmigrated(settings)) as database,
        ):
            staged = work_dir / archive.DATABASE
            manifest = _prepare(path, staged)
            backup = Backup.of(path, manifest)
            current_snapshot, saved = _save_current(
                settings, database, work_dir / "present.db", folder, confirm, manifest.made_at
            )
            with _open_if_same_installation(current_snapshot, staged) as current:
                withdrawals = (
                    reapply_withdrawals(current, staged, manifest.gave_way_to)
                    if current and not exact
                    else Withdrawals()
                )
                with closing(making.open_snapshot(staged)) as copy, copy.writing() as session:
                    paused = _pause_stale_mirrors(session, current)
                    if current:
                        _keep_backup_schedule(session, current)
            making.replace_database(staged, database)
        # These are rebuilt from the database. An index may hold text that the backup doesn't.
        for derived in (*settings.home.glob("index*"), settings.home / "temporal"):
            shutil.rmtree(derived, ignore_errors=True)
        with closing(Services.open(settings)) as services:
            ensure_owner(services)
    return Restored(
        backup=backup,
        replaced_data=saved,
        withdrawals=withdrawals,
        paused_mirrors=paused,
        token_file=str(settings.token_file),
    )


@contextmanager
def _open_if_same_installation(current_snapshot: Path | None, staged: Path) -> Iterator[Session | None]:
    """Yield a session on the data being replaced, or None if it is not from the backup's installation.

    Its schema may be newer than this version's, so queries must name their columns.
    """
    if not current_snapshot or making.installation_of(current_snapshot) != making.installation_of(staged):
        yield None
        return
    with closing(making.open_snapshot(current_snapshot)) as database:
        with suppress(NewerSchemaError):
            database.migrate()
        with database.reading() as current:
            yield current


def _prepare(path: Path, staged: Path) -> BackupManifest:
    """Unpack a backup, check it, and migrate it to the current schema."""
    manifest = archive.unpack(path, staged)
    try:
        making.check_integrity(staged)
        with closing(making.open_snapshot(staged)) as copy:
            copy.migrate()
        wiki_ids = making.rows(staged, _WIKI_IDS)
    except sqlite3.DatabaseError as error:
        raise archive.damaged(path, str(error)) from None
    except NewerSchemaError:
        raise archive.too_new(path) from None
    except SchemaError as error:
        raise InvalidInputError(
            f"{path} was made by {error.maker}. Restore it with the version that made it. {error.fix}"
        ) from None
    if not all(re.fullmatch(ID_PATTERN, str(wiki_id)) for (wiki_id,) in wiki_ids):
        raise archive.damaged(path, "a wiki has an id that Wikifold would never give")
    return manifest


def _save_current(
    settings: Settings,
    database: Database,
    current_snapshot: Path,
    folder: Path,
    confirm: Confirm,
    replaced_by: datetime,
) -> tuple[Path | None, str | None]:
    """Ask before data is replaced, and keep a copy. Returns its snapshot (if readable) and the copy's path."""
    try:
        if not making.has_schema(database):
            return None, None
        making.take(database, current_snapshot)
        making.check_integrity(current_snapshot)
    except (sqlite3.DatabaseError, DBAPIError) as error:
        # A full disk or a lock is not corruption. A failed integrity check has no error code, and is.
        code = getattr(getattr(error, "orig", error), "sqlite_errorname", _CORRUPTION_CODES[0])
        if not ((file := database.sqlite_file) and code.startswith(_CORRUPTION_CODES)):
            raise
        confirm(f"{file} is damaged, and would be moved aside.")
        database.close()
        return None, str(_move_aside(file, folder))
    counts = making.count(current_snapshot)
    if not counts.wikis and counts.users <= 1:  # as a first start leaves it
        return current_snapshot, None
    contents = f"{plural(counts.pages, 'page')} and {plural(counts.transcripts, 'transcript')}"
    confirm(f"This would replace {plural(counts.wikis, 'wiki')} with {contents} in {describe_location(settings)}.")
    return current_snapshot, str(publish_snapshot(current_snapshot, database, folder, "before-restore", replaced_by)[0])


def _move_aside(file: Path, folder: Path) -> Path:
    aside = folder / f"damaged-{now():%Y%m%dT%H%M%S%fZ}"
    aside.mkdir(mode=0o700)
    for part in (file, file.with_name(f"{file.name}-wal"), file.with_name(f"{file.name}-shm")):
        if part.exists():
            shutil.move(part, aside)
    return aside


# Adjusts schedules in a restore, so that jobs that reach outside the database don't act on outdated settings.


def _pause_stale_mirrors(session: Session, current: Session | None) -> list[tuple[str, str]]:
    """Pause each mirror that isn't running in the current database, and return their kinds and wikis' names.

    It was stopped on purpose, or else this database is a copy, which would write old pages over the original's.
    """
    force_resync_all(session)
    imports_memories = (
        dict(current.exec(select(Mirror.id, Mirror.memories).join(Schedule, _RUNS_MIRROR)).all()) if current else {}
    )
    paused = []
    for mirror, name in session.exec(select(Mirror, Wiki.name).join(Wiki).join(Schedule, _RUNS_MIRROR)).all():
        if mirror.id in imports_memories:
            mirror.memories &= imports_memories[mirror.id]
        else:
            set_schedule(session, mirror.kind, mirror.wiki_id, enabled=False)
            paused.append((str(mirror.kind), name))
    return sorted(paused)


def _keep_backup_schedule(session: Session, current: Session) -> None:
    """Keep the current backup schedule. The restored one might keep fewer backups, or not exist at all."""
    query = select(*(getattr(Schedule, name) for name in _SCHEDULE_FIELDS)).where(Schedule.kind == BACKUP)
    if row := current.exec(query).first():
        set_schedule(session, BACKUP).sqlmodel_update(dict(zip(_SCHEDULE_FIELDS, row, strict=True)))
