"""Wikis, their change log, and what is kept for each while it is worked on or once it is forgotten."""

from datetime import datetime, tzinfo
from typing import Any, Literal

from sqlalchemy import JSON, Index, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from wikifold.base.clock import zone_named
from wikifold.base.text import new_id
from wikifold.base.vocabulary import AuthorKind
from wikifold.store.tables.columns import (
    Derived,
    Discarded,
    ErrorMessage,
    Kept,
    Scrubbed,
    Wordless,
    belongs_to,
    index_where_set,
    new_key,
    optional_timestamp,
    timestamp,
)

WHOLE_WIKI = ""


class Installation(SQLModel, table=True):
    """One row, which tells this database's workflows from those of others on a shared Temporal server."""

    id: str = new_key()


class Wiki(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("owner_id", "name_key"),)

    id: str = new_key()
    owner_id: Wordless[str] = Field(foreign_key="user.id")
    name: Scrubbed[str]
    name_key: Derived[str]
    description: Scrubbed[str] = ""
    guide: Scrubbed[str] = ""  # the owner's instructions to the librarian
    content: Scrubbed[str] = ""  # only what people wrote; the page list is added on reading
    time_zone: Wordless[str] = ""  # an IANA name; empty for the service's
    dates_checked: bool = True  # false from an upgrade until its stored dates have been repaired
    revision: int = 1
    change_count: int = 0
    last_forgetting: int = 0  # the number of the last change that forgot anything
    created_at: datetime = timestamp()
    # Why filing is paused, how often in a row, and when it tries again (never, if unset).
    hold_code: Wordless[str | None] = None
    hold_reason: ErrorMessage = ""
    hold_count: int = 0
    hold_until: datetime | None = optional_timestamp()

    def forgot_since(self, change: int) -> bool:
        """Whether text that was read as of this change may hold words that have since been forgotten."""
        return self.last_forgetting > change

    @property
    def has_forgotten(self) -> bool:
        return self.forgot_since(0)

    @property
    def zone(self) -> tzinfo:
        """The time zone in which the wiki's dates are given."""
        return zone_named(self.time_zone)


class Change(SQLModel, table=True):
    """One transaction on a wiki. The random id tells apart changes that share a number after a restore."""

    __table_args__ = (index_where_set("wiki_id", "undone_by"), index_where_set("wiki_id", "group_id"))

    wiki_id: str = belongs_to("wiki", primary_key=True)
    number: int = Field(primary_key=True)
    id: Wordless[str] = Field(default_factory=new_id, unique=True)
    author: Kept[str]
    author_kind: Wordless[AuthorKind] = Field(default="person", sa_type=String)
    user_id: Wordless[str | None] = None  # unset for the librarian
    reason: Wordless[str]
    at: datetime = timestamp()
    final: bool = False  # it can't be undone
    undone_by: int | None = None
    group_id: Wordless[str | None] = None  # shared by the arrivals of one import, or by the filings of one model call
    journal: Wordless[dict[str, Any]] = Field(default_factory=dict, sa_type=JSON)  # see store/changes.py


class Revision(SQLModel, table=True):
    """One thing that a change touched. Pages and wikis keep their state after it; transcripts keep none."""

    __table_args__ = (Index(None, "subject_id", "change"),)

    wiki_id: str = belongs_to("wiki", primary_key=True)
    change: int = Field(primary_key=True)
    subject_id: Wordless[str] = Field(primary_key=True)
    # `transcript`: its messages or title changed. `filing`: the change filed it, and its words are as they were.
    kind: Wordless[Literal["wiki", "page", "transcript", "filing"]] = Field(sa_type=String)
    number: int = 0
    snapshot: Scrubbed[dict[str, Any]] = Field(default_factory=dict, sa_type=JSON)


class Cleanup(SQLModel, table=True):
    """A wiki from which words were deleted that may still lie in the index or the database's log."""

    id: str = new_key()
    wiki_id: Wordless[str]


class SavedPlan(SQLModel, table=True):
    """A checked plan between its planning and its commit."""

    __tablename__ = "saved_plan"

    subject_id: Wordless[str] = Field(primary_key=True)  # the job's first transcript, or its page
    wiki_id: str = belongs_to("wiki", index=True)
    job_key: Wordless[str]
    plan: Discarded[dict[str, Any]] = Field(sa_type=JSON)


class Spending(SQLModel, table=True):
    """What models cost, by UTC day. It outlives its wiki, so that deleting one does not lift the cap."""

    day: Wordless[str] = Field(primary_key=True)
    wiki_id: Wordless[str] = Field(primary_key=True)
    calls: int = 0
    cost: float = 0.0


class Vector(SQLModel, table=True):
    """A passage's embedding, kept here so that no node computes it twice."""

    wiki_id: str = belongs_to("wiki", primary_key=True)
    model: Wordless[str] = Field(primary_key=True)
    text_hash: Wordless[str] = Field(primary_key=True)
    data: Derived[bytes]


# What is kept of forgotten words, which is hashes, and how nodes tell each other of an erasure.


class Fingerprint(SQLModel, table=True):
    """A hash of erased words, by which they are known in an older copy."""

    wiki_id: Wordless[str] = Field(primary_key=True)
    # The page or wiki text that had them, or `WHOLE_WIKI` for a phrase.
    subject_id: Wordless[str] = Field(primary_key=True)
    change: int = Field(primary_key=True)
    hash: Wordless[str] = Field(primary_key=True)
    # For finding a phrase in a text: its length in words, and one byte of its first word's hash.
    words: int = 0
    anchor: int = 0
    at: datetime = timestamp()


class FormerWiki(SQLModel, table=True):
    """A deleted wiki that had forgotten something, and whose it was."""

    __tablename__ = "former_wiki"

    id: Wordless[str] = Field(primary_key=True)
    owner_id: Wordless[str]


class Erasure(SQLModel, table=True):
    """A finished `Cleanup`, kept so that every node clears its own index, however long it has been down.

    Numbers rise in the order of their commits. The id tells apart erasures that share a number after a restore.
    """

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    id: Wordless[str] = Field(unique=True)
    wiki_id: Wordless[str]
