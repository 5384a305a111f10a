"""The checks of `wikifold check`, which find breaches of the invariants in a wiki's rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import sqlalchemy
from sqlalchemy import ColumnElement, Executable, Row, inspect
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, exists, func, select

from wikifold.base.errors import SetupError
from wikifold.base.settings import Settings
from wikifold.base.text import one_line
from wikifold.features.health.preflight import open_and_check_database
from wikifold.markdown.document import Document
from wikifold.store.database import Database
from wikifold.store.opening import open_migrated
from wikifold.store.paging import batches
from wikifold.store.sqlite import copy_file
from wikifold.store.tables import Change, Evidence, Message, Page, Revision, Statement, TimelineEntry, Transcript, Wiki
from wikifold.wiki.change_set import timeline_text
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN
from wikifold.wiki.pages.editor import SNAPSHOT_FIELDS
from wikifold.wiki.unverified import STATEMENTS_AT_ONCE, WikiNames, find_unverified, worded_statements

Invariant = Literal["kept", "once", "whole", "sourced", "newest"]

INVARIANTS: dict[Invariant, str] = {
    "kept": "Nothing that was acknowledged is lost.",
    "once": "Nothing is filed twice.",
    "whole": "No change is partial.",
    "sourced": "Every filed statement has a source, and every citation resolves.",
    "newest": "No statement was superseded by an older one.",
}

_PAGE = [getattr(Page, name) for name in ("id", "revision", "change", *sorted(SNAPSHOT_FIELDS))]
_SUCCESSOR = aliased(Statement)
_STATEMENTS = sqlalchemy.select(
    *(getattr(Statement, name) for name in ("page_id", "id", "state", "block_hash", "text", "by_hand", "reworded")),
    (col(_SUCCESSOR.said_at) < Statement.said_at).label("lost_to_older"),
    select(Evidence).where(Evidence.statement_id == Statement.id).exists().label("sourced"),
).outerjoin(_SUCCESSOR, col(_SUCCESSOR.id) == Statement.successor_id)

_CURSOR = (Transcript.id, Transcript.status, Transcript.version, Transcript.next_number, Transcript.next_offset)

_PAGES_AT_ONCE = 50
_TRANSCRIPTS_AT_ONCE = 500


@dataclass(frozen=True)
class Breach:
    """A broken invariant. It names things by id and holds no user text, so it can go into a bug report."""

    invariant: Invariant
    subject: str
    detail: str
    maybe_typed: bool = False  # a page may hold any text, so a person's edit can cause this one too

    def __str__(self) -> str:
        return f"{self.subject} {self.detail}"


def _check_pages(session: Session, wiki_id: str, ids: Sequence[str]) -> Iterator[Breach]:
    pages = _read_columns(session, *_PAGE, where=col(Page.id).in_(ids))
    documents = {page.id: Document(page.content) for page in pages}
    statements = _group_rows(session, _STATEMENTS.where(col(Statement.page_id).in_(ids)))
    events = select(TimelineEntry.page_id, TimelineEntry.statement_id, TimelineEntry.event)
    timelines = _group_rows(session, events.where(col(TimelineEntry.page_id).in_(ids)))
    yield from _check_revisions(session, pages)
    yield from _check_quotes(session, ids)
    yield from _check_citations(session, wiki_id, documents)
    for page in pages:
        yield from _check_statements(page, documents[page.id], statements[page.id])
        yield from _check_superseded(page, statements[page.id], timelines[page.id])


def _check_revisions(session: Session, pages: Sequence[Row[Any]]) -> Iterator[Breach]:
    of_pages = col(Revision.subject_id).in_([page.id for page in pages])
    count_query = select(Revision.subject_id, func.count()).where(of_pages).group_by(col(Revision.subject_id))
    counts = dict(session.exec(count_query).all())
    is_last = (col(Page.id) == Revision.subject_id) & (col(Page.change) == Revision.change)
    last = dict(session.exec(select(Revision.subject_id, Revision.snapshot).join(Page, is_last).where(of_pages)).all())
    for page in pages:
        name, snapshot = f"Page:{page.id}", last.get(page.id, {})
        if (count := counts.get(page.id, 0)) != page.revision:
            yield Breach("whole", name, f"is at revision {page.revision}, but its history holds {count}.")
        elif differing := sorted(field for field in SNAPSHOT_FIELDS if snapshot.get(field) != getattr(page, field)):
            yield Breach("whole", name, f"differs from its last revision in its {', '.join(differing)}.")


def _check_statements(page: Row[Any], document: Document, statements: list[Row[Any]]) -> Iterator[Breach]:
    name, blocks = f"Page:{page.id}", [placed.block for placed in document.facts()]
    present = {block.hash for block in blocks}
    cited = Counter(block.hash for block in blocks if block.citations)
    if repeated := sum(count > 1 for count in cited.values()):
        yield Breach("once", name, f"shows {repeated} of its statements more than once.", maybe_typed=True)
    if statements and page.merged_into:
        yield Breach("whole", name, "was merged into another, but has kept statements.")
    for statement in statements:
        if not (statement.by_hand or statement.sourced):
            yield Breach("sourced", name, f"has a filed statement, {statement.id}, with no evidence.")
        if statement.state != "current":
            continue
        if statement.block_hash not in present:
            yield Breach("kept", name, f"doesn't show its statement {statement.id}.")
        elif not (statement.by_hand or statement.block_hash in cited):
            yield Breach("sourced", name, f"shows its statement {statement.id} with no citation.", maybe_typed=True)


def _check_superseded(page: Row[Any], statements: list[Row[Any]], timeline: list[Row[Any]]) -> Iterator[Breach]:
    name, latest = f"Page:{page.id}", {entry.statement_id: entry.event for entry in timeline}
    for statement in (row for row in statements if row.state == "superseded" and not row.reworded):
        words = one_line(timeline_text(statement.text))
        # Nearly always in its own entry. Statements that shared a block have one between them.
        events = (one_line(entry.event) for entry in timeline)
        if words not in one_line(latest.get(statement.id, "")) and not any(words in event for event in events):
            yield Breach("kept", name, f"doesn't have its superseded statement {statement.id} on its timeline.")
        if statement.lost_to_older:
            yield Breach("newest", name, f"has a statement, {statement.id}, that an older one superseded.")


def _check_quotes(session: Session, page_ids: Sequence[str]) -> Iterator[Breach]:
    """Check that quotes are in their messages. Each message is read once for a batch, however often it is quoted."""
    evidence = select(Evidence.transcript_id, Evidence.message, Evidence.quote, Statement.page_id).join(Statement)
    evidence = evidence.where(col(Statement.page_id).in_(page_ids))
    quoted = sorted(session.exec(evidence).all())
    messages = evidence.with_only_columns(col(Evidence.transcript_id), col(Evidence.message)).distinct().subquery()
    is_quoted = (col(Message.transcript_id) == messages.c.transcript_id) & (col(Message.number) == messages.c.message)
    texts = select(Message.transcript_id, Message.number, Message.content).join(messages, is_quoted)
    contents = {(transcript_id, number): content for transcript_id, number, content in session.exec(texts)}
    for transcript_id, number, quote, page_id in quoted:
        source = f"Transcript:{transcript_id}#m{number}"
        if (content := contents.get((transcript_id, number))) is None:
            yield Breach("sourced", f"Page:{page_id}", f"rests on {source}, which is gone.")
        elif quote not in content:
            yield Breach("sourced", f"Page:{page_id}", f"rests on a quote that is not in {source}.")


def _check_citations(session: Session, wiki_id: str, documents: dict[str, Document]) -> Iterator[Breach]:
    cited = {
        (page_id, citation.transcript_id, citation.message)
        for page_id, document in documents.items()
        for placed in document.placed()
        for citation in placed.block.citations
    }
    numbers = select(Message.transcript_id, Message.number, Transcript.wiki_id).join(Transcript)
    is_cited = col(Message.transcript_id).in_({transcript_id for _, transcript_id, _ in cited})
    existing = set(map(tuple, session.exec(numbers.where(is_cited))))
    for page_id, transcript_id, number in sorted(cited):
        if (transcript_id, number, wiki_id) not in existing:
            detail = f"cites Transcript:{transcript_id}#m{number}, which this wiki doesn't have."
            yield Breach("sourced", f"Page:{page_id}", detail, maybe_typed=True)


def _check_transcripts(session: Session, ids: Sequence[str]) -> Iterator[Breach]:
    numbers = select(Message.transcript_id, Message.number, Message.retired)
    messages = _group_rows(session, numbers.where(col(Message.transcript_id).in_(ids)))
    log = select(Revision.subject_id, Revision.kind, Revision.number, Revision.snapshot)
    revisions = _group_rows(session, log.where(col(Revision.subject_id).in_(ids)).order_by(col(Revision.change)))
    for transcript in _read_columns(session, *_CURSOR, where=col(Transcript.id).in_(ids)):
        yield from _check_messages(transcript, messages[transcript.id], revisions[transcript.id])
        yield from _check_filings(transcript, revisions[transcript.id])


def _check_messages(transcript: Row[Any], messages: list[Row[Any]], revisions: list[Row[Any]]) -> Iterator[Breach]:
    name = f"Transcript:{transcript.id}"
    accepted = {
        number for revision in revisions for span in revision.snapshot.get("added", ()) for number in range(*span)
    }
    if lost := accepted - {message.number for message in messages}:
        yield Breach("kept", name, f"has lost {len(lost)} of its messages, the first being m{min(lost)}.")
    unfiled = [
        message.number for message in messages if message.number >= transcript.next_number and not message.retired
    ]
    if unfiled and transcript.status == "ingested":
        yield Breach("kept", name, f"counts as filed, though filing has not passed m{min(unfiled)}.")


def _check_filings(transcript: Row[Any], revisions: list[Row[Any]]) -> Iterator[Breach]:
    """Check that a version's windows follow each other. The cursor only goes back when the version rises."""
    name = f"Transcript:{transcript.id}"
    windows = defaultdict(list)
    for revision in revisions:
        if "window" in revision.snapshot:
            windows[revision.number].append(revision.snapshot["window"])
    for (_, end), (start, _) in (pair for of_version in windows.values() for pair in pairwise(of_version)):
        if start < end:
            yield Breach("once", name, f"was filed again from m{start[0]}.")
        elif start > end:
            yield Breach("kept", name, f"was not filed between m{end[0]} and m{start[0]}.")
    latest = windows[transcript.version]
    if latest and latest[-1][1] != [transcript.next_number, transcript.next_offset]:
        yield Breach("whole", name, "has a cursor that is not where its last filing ended.")


def _check_log(session: Session, wiki_id: str) -> Iterator[Breach]:
    wiki = session.exec(select(Wiki.change_count, Wiki.content).where(Wiki.id == wiki_id)).first()
    if wiki is None:
        return  # deleted meanwhile
    (counter, content), name = wiki, f"Wiki:{wiki_id}"
    count, last = session.exec(select(func.count(), func.max(Change.number)).where(Change.wiki_id == wiki_id)).one()
    if not count == last == counter:
        yield Breach("whole", name, f"has made {counter} changes, but its log holds {count}, up to number {last}.")
    texts = select(Revision.snapshot).where(Revision.subject_id == wiki_id).order_by(col(Revision.change).desc())
    if (session.exec(texts.limit(1)).first() or {}).get("content") != content:
        yield Breach("whole", name, "has a text that its last revision doesn't have.")
    filings = select(Change.id).where(Change.wiki_id == wiki_id, col(Change.reason).startswith("Filed Transcript:"))
    for change_id in session.exec(filings.where(~exists().where(REVISION_CHANGE_JOIN, col(Revision.kind) == "filing"))):
        yield Breach("whole", name, f"has a filing, change {change_id}, that names no transcript as filed.")

    touched = select(Revision.subject_id).where(Revision.wiki_id == wiki_id).distinct()
    pages = touched.where(Revision.kind == "page").outerjoin(Page, col(Page.id) == Revision.subject_id)
    for page_id in session.exec(pages.where(col(Page.id).is_(None))):
        yield Breach("kept", f"Page:{page_id}", "is in the change log, but is gone.")
    transcripts = touched.where(col(Revision.kind).in_(["transcript", "filing"]))
    gone = transcripts.outerjoin(Transcript, col(Transcript.id) == Revision.subject_id)
    forgotten = set(session.exec(transcripts.join(Change, REVISION_CHANGE_JOIN).where(col(Change.final))))
    for transcript_id in session.exec(gone.where(col(Transcript.id).is_(None))):
        if transcript_id not in forgotten:
            yield Breach("kept", f"Transcript:{transcript_id}", "was accepted and never forgotten, but is gone.")


def _read_columns(session: Session, *columns: Any, where: ColumnElement[bool]) -> Sequence[Row[Any]]:
    return session.connection().execute(sqlalchemy.select(*columns).where(where)).all()


def _group_rows(session: Session, query: Executable) -> defaultdict[str, list[Row[Any]]]:
    """Run a query, and group its rows by their first column."""
    groups = defaultdict(list)
    for row in session.connection().execute(query):
        groups[row[0]].append(row)
    return groups


# Runs the integrity checks over a whole database, a batch at a time.
#
# Each invariant concerns one page, transcript or log, so each batch needs only a snapshot of its own. The service can
# go on writing, memory stays small, and no long read keeps forgetting from clearing SQLite's log.


@dataclass(frozen=True)
class UnverifiedStatement:
    """A statement that says more than its source. That is a planner's slip, not damage. It holds no user text."""

    page_id: str
    statement_id: str


@dataclass
class IntegrityReport:
    wikis: int = 0
    pages: int = 0
    transcripts: int = 0
    breaches: list[Breach] = field(default_factory=list)
    unverified: list[UnverifiedStatement] = field(default_factory=list)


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
            report.breaches += _check_log(session, wiki_id)
            pages = session.exec(select(Page.id).where(Page.wiki_id == wiki_id)).all()
            transcripts = session.exec(select(Transcript.id).where(Transcript.wiki_id == wiki_id)).all()
        report.pages += len(pages)
        report.transcripts += len(transcripts)
        for batch in batches(transcripts, _TRANSCRIPTS_AT_ONCE):
            with database.reading() as session:
                report.breaches += _check_transcripts(session, batch)
        for batch in batches(pages, _PAGES_AT_ONCE):
            with database.reading() as session:
                report.breaches += _check_pages(session, wiki_id, batch)
        report.unverified += _unverified_statements(database, wiki_id)
    return report


def _unverified_statements(database: Database, wiki_id: str) -> Iterator[UnverifiedStatement]:
    with database.reading() as session:
        names = WikiNames(session, wiki_id)
        ids = [statement_id for statement_id, _ in worded_statements(session, wiki_id)]
    for batch in batches(ids, STATEMENTS_AT_ONCE):
        with database.reading() as session:
            found = list(find_unverified(session, names, batch))
        yield from (UnverifiedStatement(statement.page_id, statement.statement_id) for statement in found)
