"""What a wiki's librarian is doing, as callers see it."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, func
from sqlmodel import Session, col, select

from wikifold.settings import Settings
from wikifold.store.tables import Transcript, Wiki
from wikifold.vocabulary import WAITING

_UNFILED = (
    select(Transcript.status, func.count())
    .where(Transcript.wiki_id == bindparam("wiki"), col(Transcript.status).in_([*WAITING, "failed"]))
    .group_by(col(Transcript.status))
)


class Pause(BaseModel):
    code: str
    reason: str
    retry_at: datetime | None = Field(description="When filing is tried again by itself; never, if a person paused it.")


class LibrarianStatus(BaseModel):
    librarian: str = Field(description="`local`, or the model's name.")
    pending: int = Field(description="Transcripts not yet filed.")
    failed: int
    paused: Pause | None


def librarian_status(session: Session, settings: Settings, wiki: Wiki) -> LibrarianStatus:
    counts = dict(session.exec(_UNFILED, params={"wiki": wiki.id}).all())
    return LibrarianStatus(
        librarian=settings.model,
        pending=sum(counts.get(status, 0) for status in WAITING),
        failed=counts.get("failed", 0),
        paused=pause_of(wiki),
    )


def pause_of(wiki: Wiki) -> Pause | None:
    return Pause(code=wiki.hold_code, reason=wiki.hold_reason, retry_at=wiki.hold_until) if wiki.hold_code else None
