"""What has been copied to other services. These rows hold ids and hashes, and none of a wiki's words."""

from datetime import datetime
from typing import Literal

from sqlalchemy import Index, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from wikifold.store.tables.columns import belongs_to, new_key, optional_timestamp

MirrorKind = Literal["notion", "openviking"]


class Mirror(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("wiki_id", "kind"),)

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    kind: MirrorKind = Field(sa_type=String)
    user_id: str = belongs_to("user")  # who set it up; it runs with their access
    parent: str = ""  # where they asked for it to go
    memories: bool = True
    place: str = ""  # where the copies are, in the other service's terms
    change: int = 0  # pages that changed up to here have been marked as due
    unsure: bool = True  # the other service may hold copies that these rows don't list
    midway: bool = False  # a run has turns left to take
    # A lease, so that only one turn runs at a time across all nodes.
    runner: str = ""
    runner_until: datetime | None = optional_timestamp()
    ran_at: datetime | None = optional_timestamp()
    error: str = ""


class MirroredPage(SQLModel, table=True):
    __tablename__ = "mirrored_page"
    __table_args__ = (Index(None, "mirror_id", "due"),)

    mirror_id: str = belongs_to("mirror", primary_key=True)
    page_id: str = Field(primary_key=True)  # no foreign key: the copy of a page that is gone must still be removed
    remote_id: str = ""
    fingerprint: str = ""  # of what the copy holds; empty if that is not known
    due: bool = True
    loose_links: bool = False  # it links to pages that had no copy yet
    problem: str = ""  # why the other side refused it


class MirroredMemory(SQLModel, table=True):
    __tablename__ = "mirrored_memory"

    mirror_id: str = belongs_to("mirror", primary_key=True)
    key: str = Field(primary_key=True)  # a hash of its address, which is made of its words
    stamp: str  # changes when the memory does
