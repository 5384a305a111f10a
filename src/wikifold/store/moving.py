"""Moving a home's SQLite database to PostgreSQL."""

import shutil
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel
from sqlmodel import select

from wikifold.clock import now
from wikifold.errors import ConflictError, SetupError
from wikifold.settings import Settings
from wikifold.store.copying import copy_tables
from wikifold.store.opening import moved_marker, open_migrated
from wikifold.store.stopped import stopped
from wikifold.store.tables import Wiki


class Moved(BaseModel):
    rows: dict[str, int]
    old_database: Path


def move_to_postgres(settings: Settings) -> Moved:
    """Cut short at any point, it leaves the SQLite file whole."""
    file = settings.database_file
    if not settings.database_url.startswith("postgres"):
        raise SetupError("Set WIKIFOLD_DATABASE_URL to the PostgreSQL database to move to: postgresql://user@host/name")
    if not file.exists():
        raise SetupError(f"There is no {file} to move. Check WIKIFOLD_HOME.")
    # Out of the home, since forgetting will no longer scrub it.
    shelf = settings.backup_dir or settings.home.with_name(f"{settings.home.name}-backups")
    try:
        shelf.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"{shelf} can't be made ({error.strerror}). Set WIKIFOLD_BACKUP_DIR.") from None
    with stopped(settings):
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
        moved_marker(settings).write_text(
            "This home's database is in PostgreSQL: see WIKIFOLD_DATABASE_URL.\n", encoding="utf-8"
        )
        kept = shutil.move(file, shelf / f"before-postgres-{now():%Y%m%d-%H%M%S}.db")
    return Moved(rows=rows, old_database=kept)
