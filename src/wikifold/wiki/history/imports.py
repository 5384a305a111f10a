"""Undoing a whole import: its conversations, and all that was filed from them, in one change."""

from collections import defaultdict
from collections.abc import Iterable

from sqlmodel import Session, col, select

from wikifold.base.errors import ConflictError, InvalidInputError
from wikifold.store.changes import Author
from wikifold.store.tables import Change, Evidence, Message, Revision, Transcript, Wiki
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.history.evidence import EvidenceRemoval
from wikifold.wiki.history.log import IS_UNDO, REVISION_CHANGE_JOIN, group_of, is_undo, message_ranges, open_undo
from wikifold.wiki.history.undo import swap_messages, undo_change
from wikifold.wiki.transcripts.visibility import IS_VISIBLE


def import_arrivals(session: Session, change: Change) -> list[Revision]:
    """The transcript revisions made by the import that this change belongs to, except those that were undone."""
    if change.final or is_undo(change):
        return []
    numbers = [member.number for member in group_of(session, change) if not member.undone_by]
    query = select(Revision).where(Revision.wiki_id == change.wiki_id, col(Revision.change).in_(numbers))
    query = query.join(Transcript, col(Transcript.id) == Revision.subject_id).where(Revision.kind == "transcript")
    return list(session.exec(query.order_by(col(Revision.change))))


def hidden_by(session: Session, change: Change) -> list[str]:
    """The ids of the transcripts that this undo hid, and that are still stored and hidden."""
    query = select(Transcript.id).join(Revision, col(Revision.subject_id) == Transcript.id)
    query = query.where(Revision.wiki_id == change.wiki_id, Revision.change == change.number, ~IS_VISIBLE)
    return (
        list(session.exec(query.where(Revision.kind == "transcript")))
        if is_undo(change) and not change.undone_by
        else []
    )


def undo_import(session: Session, wiki: Wiki, old: Change, author: Author) -> Change:
    """Undo the import that `old` belongs to, in a locked wiki. On a refusal the transaction must be rolled back."""
    arrivals = import_arrivals(session, old)
    if not arrivals:
        if old.undone_by:
            raise ConflictError("That import was already undone.")
        raise InvalidInputError("That change added no conversation that is still here. Undo it by itself.")
    filings = _find_filings(session, wiki, arrivals)
    others = (
        select(Revision.subject_id).filter_by(wiki_id=wiki.id, change=old.number).where(Revision.kind != "transcript")
    )
    if session.exec(others.limit(1)).first():
        # A folder brought pages too, which only reverting takes back.
        for filing in reversed(filings):
            undo_change(session, wiki, filing, author)
        return undo_change(session, wiki, old, author)

    first, *rest = (session.get_one(Change, (wiki.id, arrival.change)) for arrival in arrivals)
    change = open_undo(session, wiki, author, first, [*rest, *filings])
    by_transcript = defaultdict(list)
    for arrival in arrivals:
        by_transcript[arrival.subject_id].append(arrival)
    evidence: list[Evidence] = []
    for transcript_id, own_arrivals in by_transcript.items():
        added, replaced = _message_numbers(own_arrivals, "added"), _message_numbers(own_arrivals, "retired")
        live = set(session.exec(select(Message.number).filter_by(transcript_id=transcript_id, retired=False)))
        transcript = session.get_one(Transcript, transcript_id)
        # What the import had replaced was withdrawn from the pages, so it is filed again.
        if (returning := replaced - added - live) and min(returning) < transcript.next_number:
            transcript.next_number, transcript.next_offset = min(returning), 0
        swap_messages(
            session, change, transcript, retire=message_ranges(added & live), revive=message_ranges(returning)
        )
        cited = session.exec(select(Evidence).where(Evidence.transcript_id == transcript_id))
        evidence += [source for source in cited if source.message in added]
    EvidenceRemoval(ChangeSet(session, change), filings).run(evidence, hides=True)
    return change


def _find_filings(session: Session, wiki: Wiki, arrivals: list[Revision]) -> list[Change]:
    """The changes, not undone, that filed nothing but the import's messages, oldest first."""
    first_arrivals = {arrival.subject_id: arrival.change for arrival in reversed(arrivals)}
    later = select(Revision.subject_id, Revision.kind, Change).join(Change, REVISION_CHANGE_JOIN)
    later = later.where(col(Revision.subject_id).in_(first_arrivals), col(Change.undone_by).is_(None), ~IS_UNDO)
    arrival_changes = {arrival.change for arrival in arrivals}
    continued: set[str] = set()
    filings: dict[int, Change] = {}
    for transcript_id, kind, change in session.exec(later.order_by(col(Revision.change))):
        if change.number > first_arrivals[transcript_id] and change.number not in arrival_changes:
            if kind == "transcript":
                continued.add(transcript_id)
            elif transcript_id not in continued:
                filings[change.number] = change
    # A stored change may have filed several conversations, of which some are not the import's.
    filed = select(Revision.change, Revision.subject_id).filter_by(wiki_id=wiki.id, kind="filing")
    shared = {
        number
        for number, subject in session.exec(filed.where(col(Revision.change).in_(filings)))
        if subject not in first_arrivals
    }
    return [change for number, change in filings.items() if number not in shared]


def _message_numbers(arrivals: Iterable[Revision], key: str) -> set[int]:
    return {number for arrival in arrivals for span in arrival.snapshot[key] for number in range(*span)}
