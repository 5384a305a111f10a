"""The filing backlog of one wiki or of all. It reads only unfiled transcripts, so it is cheap to poll."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, false, true
from sqlmodel import Session, col, func, select

from wikifold.base.clock import now
from wikifold.base.vocabulary import WAITING
from wikifold.llm.holds import BY_HAND
from wikifold.store.tables import Transcript, Wiki


class FilingBacklog(BaseModel):
    pending: int
    failed: int
    live_seconds: float = Field(description="How long the oldest live conversation has waited.")
    imported_seconds: float = Field(description="The same for those imported in bulk, which yield to live ones.")
    holds: dict[str, int] = Field(description="Wikis that are not filing, by the code of the cause.")


NO_BACKLOG = FilingBacklog(pending=0, failed=0, live_seconds=0, imported_seconds=0, holds={})


def read_backlog(session: Session, wiki_id: str | None = None) -> FilingBacklog:
    in_wiki = Transcript.wiki_id == wiki_id if wiki_id else true()
    unfiled = select(Transcript.status, func.count()).where(in_wiki, col(Transcript.status).in_([*WAITING, "failed"]))
    counts = dict(session.exec(unfiled.group_by(col(Transcript.status))).all())
    held = select(Wiki.hold_code, func.count()).where(col(Wiki.hold_code).is_not(None))
    held = held.where(Wiki.id == wiki_id if wiki_id else true()).group_by(col(Wiki.hold_code))

    def longest_wait(since: datetime, *conditions: ColumnElement[bool]) -> float:
        """Return the oldest transcript's wait in seconds, leaving out wikis that a person has paused."""
        query = select(func.min(since)).join(Wiki).where(in_wiki, col(Transcript.status).in_(WAITING), *conditions)
        oldest = session.exec(query.where(col(Wiki.hold_code).is_distinct_from(BY_HAND))).one()
        return round(max((now() - oldest).total_seconds(), 0), 1) if oldest else 0

    return FilingBacklog(
        pending=sum(counts.get(status, 0) for status in WAITING),
        failed=counts.get("failed", 0),
        live_seconds=longest_wait(Transcript.queued_at, col(Transcript.backlog) == false()),
        # An import is queued by the date of its conversation, so its wait is counted from its arrival.
        imported_seconds=longest_wait(
            Transcript.created_at, col(Transcript.backlog) == true(), ~col(Transcript.refiling)
        ),
        holds={str(code): count for code, count in session.exec(held)},
    )
