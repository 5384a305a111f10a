"""Runs the integrity checks over a whole database, a batch at a time.

Each invariant concerns one page, transcript or log, so each batch needs only a snapshot of its own. The service can go
on writing, memory stays small, and no long read keeps forgetting from clearing SQLite's log.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import inspect
from sqlmodel import col, select

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.features.health.integrity.checks import Breach, check_log, check_pages, check_transcripts
from wikifold.features.health.preflight import open_and_check_database
from wikifold.store.database import Database
from wikifold.store.opening import open_migrated
from wikifold.store.paging import batches
from wikifold.store.sqlite import copy_file
from wikifold.store.tables import Page, Transcript, Wiki

_PAGES_AT_ONCE = 50
_TRANSCRIPTS_AT_ONCE = 500


@dataclass
class IntegrityReport:
    wikis: int = 0
    pages: int = 0
    transcripts: int = 0
    breaches: list[Breach] = field(default_factory=list)


def check_home_integrity(settings: Settings) -> IntegrityReport:
    """Check the configured database. This changes nothing, and needs no running service."""
    if not (settings.database_url or settings.database_file.exists()):
        raise SetupError(f"There is no database in {settings.home}. Set WIKIFOLD_HOME or WIKIFOLD_DATABASE_URL.")
    check, current = open_and_check_database(settings)
    if check.state == "fail":
        raise SetupError(f"The database can't be checked. {check.detail} {check.mend}")
    with closing(current) if current else _migrated_copy(settings) as database:
        return check_integrity(database)


@contextmanager
def _migrated_copy(settings: Settings) -> Iterator[Database]:
    """Yield a migrated copy of an earlier version's database, so that it can be checked before an upgrade."""
    with closing(Database(settings.database, 1)) as older:
        if not inspect(older.engine).has_table("wiki"):
            raise SetupError("The database has no tables of Wikifold's. Check WIKIFOLD_DATABASE_URL.")
    if not (file := older.sqlite_file):
        raise SetupError("The database has an earlier version's tables. Start this version once, and check it then.")
    with TemporaryDirectory(dir=file.parent) as folder:
        copy_file(file, copy := Path(folder, file.name))
        with closing(open_migrated(f"sqlite:///{copy}", f"in {file.parent}")) as database:
            yield database


def check_integrity(database: Database, wiki_ids: Sequence[str] | None = None) -> IntegrityReport:
    if wiki_ids is None:
        with database.reading() as session:
            wiki_ids = session.exec(select(Wiki.id).order_by(col(Wiki.id))).all()
    report = IntegrityReport(wikis=len(wiki_ids))
    for wiki_id in wiki_ids:
        with database.reading() as session:
            report.breaches += check_log(session, wiki_id)
            pages = session.exec(select(Page.id).where(Page.wiki_id == wiki_id)).all()
            transcripts = session.exec(select(Transcript.id).where(Transcript.wiki_id == wiki_id)).all()
        report.pages += len(pages)
        report.transcripts += len(transcripts)
        for batch in batches(transcripts, _TRANSCRIPTS_AT_ONCE):
            with database.reading() as session:
                report.breaches += check_transcripts(session, batch)
        for batch in batches(pages, _PAGES_AT_ONCE):
            with database.reading() as session:
                report.breaches += check_pages(session, wiki_id, batch)
    return report
