"""Restoring a backup. All is prepared on a copy, so the real database changes once, or not at all."""

import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session

from wikifold.accounts.users import ensure_owner
from wikifold.base.clock import now
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.base.settings import Settings
from wikifold.base.text import ID_PATTERN, plural
from wikifold.features.backups import archive, snapshots
from wikifold.features.backups.archive import BackupManifest
from wikifold.features.backups.folder import Backup, backup_folder, backups_in, workspace
from wikifold.features.backups.making import place_of, plainly, publish, unmigrated
from wikifold.features.backups.schedules import keep_backup_schedule, settle_mirrors
from wikifold.features.backups.withdrawals import Withdrawals, carry_over
from wikifold.services.context import Services
from wikifold.store.database import Database, NewerSchemaError
from wikifold.store.home_lock import stopped

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
# Each names a folder of the search index, so none may be a path.
_WIKI_IDS = "SELECT id FROM wiki UNION SELECT wiki_id FROM cleanup UNION SELECT wiki_id FROM erasure"

# Is told what would be replaced, and raises to refuse.
Confirm = Callable[[str], None]


class Restored(BaseModel):
    backup: Backup
    replaced_data: str | None  # where it was saved
    withdrawals: Withdrawals
    paused_mirrors: list[tuple[str, str]]  # the kind, and the wiki's name
    token_file: str


def find_backup(settings: Settings, given: Path | None) -> Path:
    """The file itself, or the newest in a folder."""
    if given and not given.is_dir():
        return given
    folder = given or backup_folder(settings)
    found = [(path, manifest) for path, manifest in backups_in(folder) if manifest.occasion != "before-restore"]
    if not found:
        raise NotFoundError(f"There is no backup in {folder}. Name the file, or the folder that holds it.")
    with closing(unmigrated(settings)) as database:
        source = snapshots.source_of(database)
    newest = found[0][0]
    if (own := next((path for path, manifest in found if manifest.source == source), newest)) != newest:
        raise ConflictError(f"The newest backup, {newest}, is of another database. This one's is {own}. Name the file.")
    return newest


def check(settings: Settings, path: Path) -> Backup:
    """Do all that a restore would, short of touching the home or the database."""
    with plainly("The backup could not be checked"), workspace(backup_folder(settings)) as work:
        return Backup.of(path, _prepare(path, work / archive.DATABASE))


def restore(settings: Settings, path: Path, confirm: Confirm, *, exact: bool = False) -> Restored:
    folder = backup_folder(settings)
    with stopped(settings):
        with (
            plainly("Nothing was restored"),
            workspace(folder) as work,
            closing(unmigrated(settings)) as database,
        ):
            staged = work / archive.DATABASE
            manifest = _prepare(path, staged)
            backup = Backup.of(path, manifest)
            present, saved = _save_present(settings, database, work / "present.db", folder, confirm, manifest.made_at)
            with _same_installation(present, staged) as today:
                withdrawals = carry_over(today, staged, manifest.gave_way_to) if today and not exact else Withdrawals()
                with closing(snapshots.open_snapshot(staged)) as copy, copy.writing() as session:
                    paused = settle_mirrors(session, today)
                    if today:
                        keep_backup_schedule(session, today)
            snapshots.put_back(staged, database)
        # These are made again from the database. An index may hold words that the backup doesn't.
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
def _same_installation(present: Path | None, staged: Path) -> Iterator[Session | None]:
    """What is being replaced, if it is another state of the backup's. Its schema may be newer, so name the columns."""
    if not present or snapshots.installation_of(present) != snapshots.installation_of(staged):
        yield None
        return
    with closing(snapshots.open_snapshot(present)) as database:
        with suppress(NewerSchemaError):
            database.migrate()
        with database.reading() as today:
            yield today


def _prepare(path: Path, staged: Path) -> BackupManifest:
    """Unpack a backup, check it, and bring it to today's schema."""
    manifest = archive.unpack(path, staged)
    try:
        snapshots.require_sound(staged)
        with closing(snapshots.open_snapshot(staged)) as copy:
            copy.migrate()
        wiki_ids = snapshots.rows(staged, _WIKI_IDS)
    except sqlite3.DatabaseError as error:
        raise archive.damaged(path, str(error)) from None
    except NewerSchemaError:
        raise archive.too_new(path) from None
    if not all(re.fullmatch(ID_PATTERN, str(wiki_id)) for (wiki_id,) in wiki_ids):
        raise archive.damaged(path, "a wiki has an id that Wikifold would never give")
    return manifest


def _save_present(
    settings: Settings, database: Database, present: Path, folder: Path, confirm: Confirm, gives_way_to: datetime
) -> tuple[Path | None, str | None]:
    """Ask before data is replaced, and keep a copy. Returns its snapshot if it can be read, and where the copy is."""
    try:
        if not snapshots.has_schema(database):
            return None, None
        snapshots.take(database, present)
        snapshots.require_sound(present)
    except (sqlite3.DatabaseError, DBAPIError) as error:
        # A full disk or a lock is no reason to give a database up. A failed check has no code.
        code = getattr(getattr(error, "orig", error), "sqlite_errorname", _DAMAGE[0])
        if not ((file := snapshots.sqlite_file(database)) and code.startswith(_DAMAGE)):
            raise
        confirm(f"{file} is damaged, and would be moved aside.")
        database.close()
        return None, str(_move_aside(file, folder))
    counts = snapshots.count(present)
    if not counts.wikis and counts.users <= 1:  # as a first start leaves it
        return present, None
    held = f"{plural(counts.pages, 'page')} and {plural(counts.transcripts, 'transcript')}"
    confirm(f"This would replace {plural(counts.wikis, 'wiki')} with {held} in {place_of(settings)}.")
    return present, str(publish(present, database, folder, "before-restore", gives_way_to)[0])


def _move_aside(file: Path, folder: Path) -> Path:
    aside = folder / f"damaged-{now():%Y%m%dT%H%M%S%fZ}"
    aside.mkdir(mode=0o700)
    for part in (file, file.with_name(f"{file.name}-wal"), file.with_name(f"{file.name}-shm")):
        if part.exists():
            shutil.move(part, aside)
    return aside
