"""Repairs the dates that earlier versions stored: they accepted future dates, and dated imports by arrival.

It runs once for each wiki after an upgrade, and after such a version's export is imported.
"""

from collections import Counter
from datetime import datetime, timedelta

from sqlmodel import Session, col, select, update

from wikifold.base.clock import UNDATED, day, is_in_future, localize, now, offset_minutes
from wikifold.markdown.document import Document
from wikifold.store.changes import Author, lock_wiki_if_exists, open_change
from wikifold.store.database import Database
from wikifold.store.tables import Change, Evidence, Message, Page, Revision, Statement, TimelineEntry, Transcript, Wiki
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import EVIDENCE_MESSAGE_JOIN, ChangeSet, settle_and_save
from wikifold.wiki.history.log import REVISION_CHANGE_JOIN, record_messages
from wikifold.wiki.pages.editor import cite, latest_version, predecessors
from wikifold.wiki.pages.ordering import date_of
from wikifold.wiki.transcripts.conversation import future_date_notice

_FOLDER_IMPORT_REASONS = ("Imported a folder", "Added files of a synced folder")


def repair_unchecked_dates(database: Database) -> None:
    with database.reading() as session:
        wiki_ids = session.exec(select(Wiki.id).where(~col(Wiki.dates_checked))).all()
    for wiki_id in wiki_ids:
        with database.writing() as session:
            wiki = lock_wiki_if_exists(session, wiki_id)
            if wiki and not wiki.dates_checked:  # another node may have been first
                _mark_undated_imports(session, wiki)
                _mark_undated_notes(session, wiki)
                _drop_future_dates(session, wiki)
                wiki.dates_checked = True


def _mark_undated_imports(session: Session, wiki: Wiki) -> None:
    """Mark imported messages that had no date of their own as undated.

    No page changes: a statement that has displaced another keeps its place, and takes that one's date.
    """
    filings = select(Revision.subject_id, Revision.snapshot).filter_by(wiki_id=wiki.id, kind="filing")
    filing_counts = Counter(
        subject for subject, snapshot in session.exec(filings) if snapshot.get("window", [None])[0] == [1, 0]
    )
    messages = select(Message).join(Transcript).where(Transcript.wiki_id == wiki.id, ~col(Message.undated))
    # Refiling puts live transcripts in the backlog too, and turns that came later may have been live.
    imported = (col(Transcript.backlog), ~col(Transcript.refiling), col(Message.said_at) == Transcript.created_at)
    statements: dict[str, Statement] = {}
    for message in session.exec(messages.where(col(Message.date_assumed), *imported)).all():
        message.undated = filing_counts[message.transcript_id] < 2
    outdated = select(Evidence, Statement).join(Statement).join(Message, EVIDENCE_MESSAGE_JOIN)
    outdated = outdated.where(Statement.wiki_id == wiki.id, col(Message.undated), ~col(Evidence.undated))
    for evidence, statement in session.exec(outdated).all():
        evidence.undated, statements[statement.id] = True, statement
    redated = [statement for statement in statements.values() if not statement.by_hand]
    for statement in redated:
        lifecycle.redate(statement, min(statement.said_at, _date_by_evidence(session, statement)))
    for statement in redated:
        lifecycle.keep_newest(session, statement)


def _mark_undated_notes(session: Session, wiki: Wiki) -> None:
    """Mark the blocks of imported notes that had no date. Such a page was created at the time of its import."""
    pages = (
        select(Page, Change.at).join(Revision, col(Revision.subject_id) == Page.id).join(Change, REVISION_CHANGE_JOIN)
    )
    imported = pages.where(
        Page.wiki_id == wiki.id, Revision.number == 1, col(Change.reason).in_(_FOLDER_IMPORT_REASONS)
    )
    for page, imported_at in session.exec(imported).all():
        if page.created_at.microsecond and page.created_at > imported_at - timedelta(minutes=1):
            hashes = (placed.block.hash for placed in Document(page.content).placed())
            page.written_at = dict.fromkeys(hashes, UNDATED.isoformat()) | page.written_at


def _drop_future_dates(session: Session, wiki: Wiki) -> None:
    """Make messages dated after their own arrival undated, and restore the statements that they had superseded."""
    query = select(Message, Transcript).join(Transcript).where(Transcript.wiki_id == wiki.id)
    query = query.where(~col(Message.date_assumed), col(Message.said_at) > Transcript.created_at)
    arrivals: dict[str, dict[int, datetime]] = {}
    future_messages = []
    for message, transcript in session.exec(query):
        if transcript.id not in arrivals:
            arrivals[transcript.id] = _arrival_times(session, transcript)
        is_first = message.said_at == transcript.said_at
        arrival = transcript.created_at if is_first else arrivals[transcript.id].get(message.number, now())
        if is_in_future(message.local_time, arrival):
            future_messages.append((message, transcript, localize(arrival, wiki.zone)))
    if not future_messages:
        return

    change = open_change(session, wiki, Author("Librarian"), "Dropped dates that lay in the future")
    change.final = True
    change_set, wrong_dates = ChangeSet(session, change), {message.said_at for message, _, _ in future_messages}
    for message, transcript, arrival in future_messages:
        _make_undated(change_set, message, transcript, arrival)
    for transcript in {transcript.id: transcript for _, transcript, _ in future_messages}.values():
        record_messages(session, change, transcript)
    # Matched by date and not by evidence, since a statement can take the date of one that it replaced.
    candidates = session.exec(
        select(Statement).where(Statement.wiki_id == wiki.id, Statement.said_at >= min(wrong_dates))
    )
    misdated = [statement for statement in candidates if statement.said_at in wrong_dates]
    for statement in misdated:
        page = change_set.editor(statement.page_id).page
        lifecycle.redate(statement, page.updated_at if statement.reworded else _date_by_evidence(session, statement))
    for statement in misdated:
        _put_newest_on_page(change_set, statement)
    for editor in change_set.editors.values():
        editor.touch()
        settle_and_save(editor)


def _arrival_times(session: Session, transcript: Transcript) -> dict[int, datetime]:
    """When each message was stored, by its number."""
    changes = (
        select(Revision.snapshot, Change.at).join(Change, REVISION_CHANGE_JOIN).order_by(col(Change.number).desc())
    )
    rows = session.exec(changes.where(Revision.subject_id == transcript.id, Revision.kind == "transcript"))
    return {number: at for snapshot, at in rows for numbers in snapshot.get("added", []) for number in range(*numbers)}


def _make_undated(change_set: ChangeSet, message: Message, transcript: Transcript, arrival: datetime) -> None:
    session, wrong_date = change_set.session, message.local_time
    date_fields = {"said_at": arrival, "utc_offset": offset_minutes(arrival), "date_assumed": True, "undated": True}
    message.sqlmodel_update(date_fields)
    transcript.receipt = transcript.receipt | {"warning": future_date_notice(wrong_date)}
    if transcript.said_at == wrong_date:
        transcript.said_at = transcript.created_at
        transcript.queued_at = min(transcript.queued_at, transcript.created_at)
    if transcript.occurred_at == wrong_date:
        transcript.occurred_at = None
    entries = update(TimelineEntry).filter_by(transcript_id=transcript.id, at=wrong_date, by_hand=False)
    session.exec(entries.values(at=arrival, day=day(arrival)))
    for evidence in session.exec(select(Evidence).filter_by(transcript_id=transcript.id, message=message.number)).all():
        evidence.sqlmodel_update(date_fields)
        statement, relabelled = session.get_one(Statement, evidence.statement_id), cite(evidence)
        if statement.state == "current":
            citations = change_set.placed(statement).block.citations
            change_set.set_citations(
                statement, [relabelled if citation == relabelled else citation for citation in citations]
            )


def _put_newest_on_page(change_set: ChangeSet, statement: Statement) -> None:
    session = change_set.session
    head = latest_version(session, statement)
    if head.state == "current":
        head = change_set.give_way_if_older(head, "Superseded, as its date lay in the future")
    lifecycle.set_successor(predecessors(session, head), head.id)
    lifecycle.keep_newest(session, head)


def _date_by_evidence(session: Session, statement: Statement) -> datetime:
    return date_of(session.exec(select(Evidence).where(Evidence.statement_id == statement.id)))
