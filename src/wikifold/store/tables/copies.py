"""What is kept of a wiki's copies elsewhere: mirrors and Markdown folders."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Index, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import (
    ErrorMessage,
    Kept,
    Scrubbed,
    Wordless,
    belongs_to,
    new_key,
    optional_timestamp,
)

MirrorKind = Literal["notion", "openviking"]


# What has been copied to other services. These rows hold ids and hashes, and none of a wiki's words.


class Mirror(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("wiki_id", "kind"),)

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    kind: Wordless[MirrorKind] = Field(sa_type=String)
    user_id: str = belongs_to("user")  # who set it up; it runs with their access
    parent: Kept[str] = ""  # where they asked for it to go
    memories: bool = True
    place: Wordless[str] = ""  # where the copies are, in the other service's terms
    change: int = 0  # pages that changed up to here have been marked as due
    unsure: bool = True  # the other service may hold copies that these rows don't list
    midway: bool = False  # a run has turns left to take
    # A lease, so that only one turn runs at a time across all nodes.
    runner: Wordless[str] = ""
    runner_until: datetime | None = optional_timestamp()
    ran_at: datetime | None = optional_timestamp()
    error: ErrorMessage = ""


class MirroredPage(SQLModel, table=True):
    __tablename__ = "mirrored_page"
    __table_args__ = (Index(None, "mirror_id", "due"),)

    mirror_id: str = belongs_to("mirror", primary_key=True)
    # No foreign key: the copy of a page that is gone must still be removed.
    page_id: Wordless[str] = Field(primary_key=True)
    remote_id: Wordless[str] = ""
    fingerprint: Wordless[str] = ""  # of what the copy holds; empty if that is not known
    due: bool = True
    loose_links: bool = False  # it links to pages that had no copy yet
    problem: ErrorMessage = ""  # why the other side refused it


class MirroredMemory(SQLModel, table=True):
    __tablename__ = "mirrored_memory"

    mirror_id: str = belongs_to("mirror", primary_key=True)
    key: Wordless[str] = Field(primary_key=True)  # a hash of its address, which is made of its words
    stamp: Wordless[str]  # changes when the memory does


# What is kept of Markdown folders. A row counts only while its change stands, so undo need not know these tables.


class Properties(SQLModel, table=True):
    """The front matter that Wikifold has no field for, as a person wrote it. A page's latest row holds."""

    page_id: str = belongs_to("page", primary_key=True)
    change: int = Field(primary_key=True)
    wiki_id: Wordless[str]
    text: Scrubbed[str]


class Origin(SQLModel, table=True):
    """The file that a page was imported from. Names are hashed, since they may hold words that get forgotten."""

    wiki_id: str = belongs_to("wiki", primary_key=True)
    folder: Wordless[str] = Field(primary_key=True)
    file: Wordless[str] = Field(primary_key=True)
    change: int = Field(primary_key=True)
    page_id: Wordless[str]
    content_hash: Wordless[str]
    revision: int  # the page's last that was just as the file had it, and so the base of a merge
    # When an export's page had last changed where it came from, or by when a note with forgotten words was written.
    as_of: datetime | None = optional_timestamp()
