"""Which transcripts and messages are hidden because their arrival was undone. They stay stored until forgotten."""

from sqlalchemy import ColumnElement, and_, false, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from wikifold.store.tables import Change, Message, Revision, Statement, TimelineEntry, Transcript
from wikifold.wiki.history.log import IS_UNDO, REVISION_CHANGE_JOIN

_MESSAGE = aliased(Message)

# Nothing but an undo leaves a transcript without a live message, so adding it again is all it takes to show it.
IS_VISIBLE = select(_MESSAGE.number).where(_MESSAGE.transcript_id == Transcript.id, ~col(_MESSAGE.retired)).exists()

# The words of a statement whose filing was undone are not shown on a timeline either.
IS_VISIBLE_ENTRY = ~(
    select(Statement.id).where(Statement.id == TimelineEntry.statement_id, Statement.state == "undone").exists()
)


def is_visible(session: Session, transcript_id: str) -> bool:
    return session.exec(select(Transcript.id).where(Transcript.id == transcript_id, IS_VISIBLE)).first() is not None


def visible_messages(session: Session, transcript_id: str) -> ColumnElement[bool]:
    """The condition for a transcript's messages that may be shown, which include those that an edit replaced."""
    arrivals = select(Revision.snapshot).join(Change, REVISION_CHANGE_JOIN)
    arrivals = arrivals.where(Revision.subject_id == transcript_id, Revision.kind == "transcript", ~IS_UNDO)
    undone = session.exec(arrivals.where(col(Change.undone_by).is_not(None)))
    spans = [col(Message.number).between(first, end - 1) for snapshot in undone for first, end in snapshot["added"]]
    return and_(col(Message.transcript_id) == transcript_id, ~and_(col(Message.retired), or_(false(), *spans)))
