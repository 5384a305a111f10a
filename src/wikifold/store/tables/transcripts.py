"""Transcripts and their messages."""

from datetime import datetime, timedelta, timezone
from typing import Any

from sqlalchemy import JSON, Index, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from wikifold.base.clock import UNDATED
from wikifold.base.vocabulary import TranscriptStatus
from wikifold.store.tables.columns import (
    Scrubbed,
    Wordless,
    belongs_to,
    index_where_set,
    new_key,
    optional_timestamp,
    timestamp,
)


def in_zone(moment: datetime, utc_offset: int) -> datetime:
    return moment.astimezone(timezone(timedelta(minutes=utc_offset)))


def speaker_name(name: str | None, role: str) -> str:
    return name or role[:1].upper() + role[1:]


class Transcript(SQLModel, table=True):
    __table_args__ = (
        UniqueConstraint("wiki_id", "external_id"),
        Index(None, "wiki_id", "status", "backlog", "queued_at", "id"),
        Index(None, "wiki_id", "created_at", "id"),
        Index(None, "wiki_id", "status", "created_at", "id"),
        index_where_set("origin"),
    )

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    title: Scrubbed[str] = ""
    opening: Scrubbed[str] = ""  # its first words, which stand in for a missing title
    external_id: Scrubbed[str | None] = None
    origin: Wordless[str | None] = None  # a hash of the file that it was read from, and of who added it to which wiki
    # A hash of the latest turns that came, if their sender left earlier ones out.
    last_batch: Wordless[str | None] = None
    occurred_at: datetime | None = optional_timestamp()
    created_at: datetime = timestamp()
    said_at: datetime = timestamp()  # the best date known for its first message
    queued_at: datetime = timestamp()  # its place in the queue: arrival, or for a backlog `said_at`
    reserved_until: datetime | None = optional_timestamp()  # while the caller is writing its plan
    backlog: bool = False  # imported in bulk, so it yields to live conversations
    content_hash: Wordless[str] = Field(default="", index=True)  # the `chain` of its last message
    last_number: int = 0
    version: int = 1  # rises when a message retires, which voids any plan in flight
    status: Wordless[TranscriptStatus] = Field(default="pending", sa_type=String, index=True)
    # Filing goes on at this character of this message.
    next_number: int = 1
    next_offset: int = 0
    window_halvings: int = 0
    refiling: bool = False  # what the local librarian quoted from it is being replaced
    receipt: Scrubbed[dict[str, Any]] = Field(default_factory=dict, sa_type=JSON)

    @property
    def label(self) -> str:
        return self.title or self.opening


class DatedRow(SQLModel):
    """When a message was said: its own date, else its transcript's, else its arrival, which counts as assumed."""

    said_at: datetime = timestamp()
    utc_offset: int = 0  # minutes, so that a late evening's message keeps the day that its speakers knew
    date_assumed: bool = False
    undated: bool = False  # it was imported without a date, or dated in the future, so its arrival says nothing

    @property
    def local_time(self) -> datetime:
        return in_zone(self.said_at, self.utc_offset)

    @property
    def dated_at(self) -> datetime:
        """The date that a statement gets from this message."""
        return UNDATED if self.undated else self.local_time


class Message(DatedRow, table=True):
    __table_args__ = (Index(None, "transcript_id", "position"),)

    transcript_id: str = belongs_to("transcript", primary_key=True)
    number: int = Field(primary_key=True)  # never reused, because citations name it
    position: int  # its place in the conversation, shared with any retired message that stood there
    role: Scrubbed[str]
    name: Scrubbed[str | None] = None
    at: datetime | None = optional_timestamp()
    retired: bool = False
    # A hash of the conversation up to here, to know it when sent again.
    chain: Wordless[str] = Field(default="", index=True)
    first_chain: Wordless[str | None] = Field(default=None, index=True)  # `chain` before an earlier message was edited
    # A hash of its id in the program that wrote it, or else the `origin` of its file.
    source_id: Wordless[str | None] = None
    # Its fingerprint as it was sent, if words have since been erased from it.
    original_hash: Wordless[str | None] = None
    content: Scrubbed[str]

    @property
    def speaker(self) -> str:
        return speaker_name(self.name, self.role)


class Tombstone(SQLModel, table=True):
    """A hash by which a forgotten conversation is known if it is sent again. It outlives its wiki."""

    wiki_id: Wordless[str] = Field(primary_key=True)
    hash: Wordless[str] = Field(primary_key=True)
    transcript_id: Wordless[str] = Field(primary_key=True, index=True)
