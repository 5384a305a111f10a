"""Repairs the dates that earlier versions stored: they believed the future, and took an import's arrival for its date.

It runs once for each wiki after an upgrade, and after such a version's export is imported.
"""

from collections import Counter
from datetime import datetime, timedelta

from sqlmodel import Session, col, select, update

from wikifold.base.clock import UNDATED, day, is_in_future, localize, now, offset_minutes
from wikifold.markdown.document import Document
from wikifold.plans.commit import LIBRARIAN, save_page
from wikifold.store.changes import Author, lock_wiki_if_there, open_change, record
from wikifold.store.database import Database
from wikifold.store.tables import Change, Evidence, Message, Page, Revision, Statement, TimelineEntry, Transcript, Wiki
from wikifold.wiki.change_set import ChangeSet, standing_evidence
from wikifold.wiki.pages.editor import cite, predecessors
from wikifold.wiki.pages.ordering import date_of, newest
from wikifold.wiki.transcripts.dating import future_date_notice

_OF_ITS_CHANGE = (col(Change.wiki_id) == Revision.wiki_id) & (col(Change.number) == Revision.change)
_OF_ITS_MESSAGE = (col(Message.transcript_id) == Evidence.transcript_id) & (col(Message.number) == Evidence.message)
_FOLDER_IMPORTS = ("Imported a folder", "Added files of a synced folder")


def repair_unchecked_dates(database: Database) -> None:
    with database.reading() as session:
        wiki_ids = session.exec(select(Wiki.id).where(~col(Wiki.dates_checked))).all()
    for wiki_id in wiki_ids:
        with database.writing() as session:
            wiki = lock_wiki_if_there(session, wiki_id)
            if wiki and not wiki.dates_checked:  # another node may have been first
                _mark_undated_imports(session, wiki)
                _mark_undated_notes(session, wiki)
                _drop_future_dates(session, wiki)
                wiki.dates_checked = True


def _mark_undated_imports(session: Session, wiki: Wiki) -> None:
    """No page changes: a statement that has displaced another keeps its place, and takes that one's date."""
    filings = select(Revision.subject_id, Revision.snapshot).filter_by(wiki_id=wiki.id, kind="filing")
    starts = Counter(subject for subject, made in session.exec(filings) if made.get("window", [None])[0] == [1, 0])
    messages = select(Message).join(Transcript).where(Transcript.wiki_id == wiki.id, ~col(Message.undated))
    # Refiling puts live transcripts in the backlog too, and turns that came later may have been live.
    imported = (col(Transcript.backlog), ~col(Transcript.refiling), col(Message.said_at) == Transcript.created_at)
    statements: dict[str, Statement] = {}
    for message in session.exec(messages.where(col(Message.date_assumed), *imported)).all():
        message.undated = starts[message.transcript_id] < 2
    outdated = select(Evidence, Statement).join(Statement).join(Message, _OF_ITS_MESSAGE)
    outdated = outdated.where(Statement.wiki_id == wiki.id, col(Message.undated), ~col(Evidence.undated))
    for item, statement in session.exec(outdated).all():
        item.undated, statements[statement.id] = True, statement
    redated = [statement for statement in statements.values() if not statement.by_hand]
    for statement in redated:
        statement.said_at = min(statement.said_at, date_of(_evidence(session, statement)))
    for statement in redated:
        statement.said_at = max(one.said_at for one in [statement, *predecessors(session, statement)])


def _mark_undated_notes(session: Session, wiki: Wiki) -> None:
    """A page from a note with no date was created at the time of its import."""
    first = select(Page, Change.at).join(Revision, col(Revision.subject_id) == Page.id).join(Change, _OF_ITS_CHANGE)
    imported = first.where(Page.wiki_id == wiki.id, Revision.number == 1, col(Change.reason).in_(_FOLDER_IMPORTS))
    for page, imported_at in session.exec(imported).all():
        if page.created_at.microsecond and page.created_at > imported_at - timedelta(minutes=1):
            hashes = (placed.block.hash for placed in Document(page.content).placed())
            page.written_at = dict.fromkeys(hashes, UNDATED.isoformat()) | page.written_at


def _drop_future_dates(session: Session, wiki: Wiki) -> None:
    """What was dated after its own arrival becomes undated, and gives way to whatever it had kept off the page."""
    later = select(Message, Transcript).join(Transcript).where(Transcript.wiki_id == wiki.id)
    later = later.where(~col(Message.date_assumed), col(Message.said_at) > Transcript.created_at)
    arrivals: dict[str, dict[int, datetime]] = {}
    mistakes = []
    for message, transcript in session.exec(later):
        if transcript.id not in arrivals:
            arrivals[transcript.id] = _arrivals(session, transcript)
        is_first = message.said_at == transcript.said_at
        arrival = transcript.created_at if is_first else arrivals[transcript.id].get(message.number, now())
        if is_in_future(message.local_time, arrival):
            mistakes.append((message, transcript, localize(arrival, wiki.zone)))
    if not mistakes:
        return

    change = open_change(session, wiki, Author(LIBRARIAN), "Dropped dates that lay in the future")
    change.final = True
    change_set, wrong_dates = ChangeSet(session, change), {message.said_at for message, _, _ in mistakes}
    for message, transcript, arrival in mistakes:
        _make_undated(change_set, message, transcript, arrival)
    for transcript in {transcript.id: transcript for _, transcript, _ in mistakes}.values():
        record(session, change, "transcript", transcript.id, transcript.version, {"added": [], "retired": []})
    # Not only by their evidence: a statement can take the date of one that it replaced.
    everything = session.exec(
        select(Statement).where(Statement.wiki_id == wiki.id, Statement.said_at >= min(wrong_dates))
    )
    misdated = [statement for statement in everything if statement.said_at in wrong_dates]
    for statement in misdated:
        page = change_set.editor(statement.page_id).page
        statement.said_at = page.updated_at if statement.reworded else date_of(_evidence(session, statement))
    for statement in misdated:
        _put_newest_on_page(change_set, statement)
    for editor in change_set.editors.values():
        editor.touch()
        save_page(editor, tidied=False, by_model=False)


def _arrivals(session: Session, transcript: Transcript) -> dict[int, datetime]:
    """When each message was stored, by its number."""
    changes = select(Revision.snapshot, Change.at).join(Change, _OF_ITS_CHANGE).order_by(col(Change.number).desc())
    found = session.exec(changes.where(Revision.subject_id == transcript.id, Revision.kind == "transcript"))
    return {number: at for snapshot, at in found for numbers in snapshot.get("added", []) for number in range(*numbers)}


def _make_undated(change_set: ChangeSet, message: Message, transcript: Transcript, arrival: datetime) -> None:
    session, wrong = change_set.session, message.local_time
    said = {"said_at": arrival, "utc_offset": offset_minutes(arrival), "date_assumed": True, "undated": True}
    message.sqlmodel_update(said)
    transcript.receipt = transcript.receipt | {"warning": future_date_notice(wrong)}
    if transcript.said_at == wrong:
        transcript.said_at = transcript.created_at
        transcript.queued_at = min(transcript.queued_at, transcript.created_at)
    if transcript.occurred_at == wrong:
        transcript.occurred_at = None
    entries = update(TimelineEntry).filter_by(transcript_id=transcript.id, at=wrong, by_hand=False)
    session.exec(entries.values(at=arrival, day=day(arrival)))
    for item in session.exec(select(Evidence).filter_by(transcript_id=transcript.id, message=message.number)).all():
        item.sqlmodel_update(said)
        statement, relabelled = session.get_one(Statement, item.statement_id), cite(item)
        if statement.state == "current":
            citations = change_set.placed(statement).block.citations
            change_set.recite(statement, [relabelled if one == relabelled else one for one in citations])


def _put_newest_on_page(change_set: ChangeSet, statement: Statement) -> None:
    head = statement
    while head.state == "superseded" and head.successor_id:
        head = change_set.session.get_one(Statement, head.successor_id)
    earlier = predecessors(change_set.session, head)
    heir = newest([head, *(one for one in earlier if one.by_hand or standing_evidence(change_set, one))], head) or head
    if head.state == "current" and heir is not head:
        change_set.give_way(head, heir, "Superseded, as its date lay in the future", superseded=True)
        head = heir
    for one in earlier:
        one.successor_id = None if one is head else head.id
    head.said_at = max(one.said_at for one in [head, *earlier])


def _evidence(session: Session, statement: Statement) -> list[Evidence]:
    return list(session.exec(select(Evidence).where(Evidence.statement_id == statement.id)))
