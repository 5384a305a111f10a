"""Pages, and the rows kept beside their Markdown: links, statements, evidence, timelines and entities."""

from datetime import datetime
from typing import Literal

from sqlalchemy import JSON, Index, String, event, text
from sqlmodel import Field, SQLModel

from wikifold.base.text import name_key
from wikifold.base.vocabulary import PageType, Progress, StatementKind, StatementState, StoredPageStatus
from wikifold.store.tables.columns import (
    Derived,
    Scrubbed,
    Wordless,
    belongs_to,
    index_where_set,
    new_key,
    optional_timestamp,
    timestamp,
)
from wikifold.store.tables.transcripts import DatedRow, Message

# SQL for the pages that may have a checkbox. A query must repeat `HAS_CHECKBOX` word for word to use its index.
SHOWS_PROGRESS: dict[Progress, str] = {
    "open": "content LIKE '%[ ]%'",
    "done": "content LIKE '%[x]%' OR content LIKE '%[X]%'",
    "dropped": "content LIKE '%[-]%'",
}
HAS_CHECKBOX = " OR ".join(SHOWS_PROGRESS.values())


class Page(SQLModel, table=True):
    __table_args__ = (
        Index(None, "wiki_id", "title_key", "id"),
        Index(None, "wiki_id", "type", "title_key", "id"),
        # The columns after the id let pages be counted without being read.
        Index("ix_page_by_shelf", "wiki_id", "shelf", "title_key", "id", "status", "merged_into"),
        Index("ix_page_by_status", "wiki_id", "status", "title_key", "id", "merged_into"),
        Index(None, "wiki_id", "change"),
        Index(None, "untidy", "wiki_id"),
        index_where_set("merged_into"),
        Index("ix_page_with_checkbox", "wiki_id", sqlite_where=text(HAS_CHECKBOX), postgresql_where=text(HAS_CHECKBOX)),
    )

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    title: Scrubbed[str]
    title_key: Derived[str] = ""
    type: Wordless[PageType] = Field(default="concept", sa_type=String)
    status: Wordless[StoredPageStatus] = Field(default="active", sa_type=String)
    tags: Scrubbed[list[str]] = Field(default_factory=list, sa_type=JSON)
    shelf: Scrubbed[str] = ""
    summary: Scrubbed[str] = ""  # one line of plain text, taken from the content on every save
    words: int = 0
    untidy: bool = False  # due to be split or consolidated
    tidied_words: int = 0  # its length when that was last tried
    revision: int = 0
    change: int = 0
    merged_into: Wordless[str | None] = None
    created_at: datetime = timestamp()
    updated_at: datetime = timestamp()
    # When a person wrote each block, by its hash. Blocks of the first revision date from `created_at`.
    written_at: Wordless[dict[str, str]] = Field(default_factory=dict, sa_type=JSON)
    content: Scrubbed[str] = ""


class Link(SQLModel, table=True):
    """A link in a page's content. The target is a page id, or `[[` and the key of a title."""

    __table_args__ = (Index(None, "wiki_id", "target"),)

    page_id: str = belongs_to("page", primary_key=True)
    target: Derived[str] = Field(primary_key=True)
    relation: Wordless[str] = Field(default="", primary_key=True)  # its type, if it stands under Relations
    wiki_id: Wordless[str]


class Statement(SQLModel, table=True):
    """A filed fact. Several share a block once they are consolidated into one paragraph."""

    __table_args__ = (
        Index(None, "page_id", "state"),
        Index(None, "wiki_id", "text_hash"),
        Index(None, "wiki_id", "change"),
        Index(None, "wiki_id", "kind", "said_at", "id"),
        index_where_set("wiki_id", "disputes_id"),
    )

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    page_id: str = belongs_to("page")
    block_hash: Wordless[str]
    text: Scrubbed[str]  # its wording as filed, without citations
    text_hash: Wordless[str]
    state: Wordless[StatementState] = Field(default="current", sa_type=String)
    successor_id: Wordless[str | None] = Field(default=None, index=True)
    said_at: datetime = timestamp()  # of its latest evidence or hand edit
    by_hand: bool = False  # a person wrote or reworded its block
    reworded: bool = False  # its block no longer says what `text` does
    quoted: bool = False  # the local librarian filed it, in the speaker's own words
    change: int = 0
    ended_change: int | None = None
    kind: Wordless[StatementKind] = Field(default="fact", sa_type=String)
    progress: Wordless[Progress | None] = Field(default=None, sa_type=String)  # what its block's checkbox shows
    # A statement that it may conflict with, but could not replace. They are disputed for as long as both are current.
    disputes_id: Wordless[str | None] = None


class Evidence(DatedRow, table=True):
    __table_args__ = (Index(None, "transcript_id", "message"),)

    statement_id: str = belongs_to("statement", primary_key=True)
    transcript_id: str = belongs_to("transcript", primary_key=True)
    message: int = Field(primary_key=True)
    quote: Scrubbed[str]  # exactly as it stands in the message
    speaker: Scrubbed[str]
    change: int = 0
    as_of: datetime | None = optional_timestamp()  # when it was true, if the words say that this was earlier

    @property
    def dated_at(self) -> datetime:
        return self.as_of or super().dated_at


def evidence_from(message: Message, quote: str) -> Evidence:
    dates = message.model_dump(include=set(DatedRow.model_fields))
    return Evidence(
        statement_id="",
        transcript_id=message.transcript_id,
        message=message.number,
        quote=quote,
        speaker=message.speaker,
        **dates,
    )


class TimelineEntry(SQLModel, table=True):
    """An event on a page's append-only timeline. An entry about a statement follows it to another page."""

    __tablename__ = "timeline"
    __table_args__ = (Index(None, "page_id", "at"),)

    id: int | None = Field(default=None, primary_key=True)
    page_id: str = belongs_to("page")
    at: datetime = timestamp()
    day: Wordless[str]  # as its speakers knew it
    event: Scrubbed[str]  # Markdown
    transcript_id: Wordless[str | None] = Field(default=None, index=True)
    message: int | None = None
    statement_id: Wordless[str | None] = Field(default=None, index=True)
    by_hand: bool = False
    change: int = 0


class Entity(SQLModel, table=True):
    """A named person or thing, in the registry for as long as it has an alias. Its canonical name is one of them."""

    __table_args__ = (Index(None, "wiki_id", "name_key", "id"),)

    id: str = new_key()
    wiki_id: str = belongs_to("wiki")
    name: Scrubbed[str]
    name_key: Derived[str] = ""
    type: Wordless[PageType] = Field(default="entity", sa_type=String)
    page_id: str | None = belongs_to("page", default=None, index=True)


@event.listens_for(Entity, "before_insert")
@event.listens_for(Entity, "before_update")
def _set_name_key(_: object, __: object, entity: Entity) -> None:
    entity.name_key = name_key(entity.name)


class Alias(SQLModel, table=True):
    """A name of a page (a former title), of an entity, or of both. With neither, it is kept only for undo."""

    __table_args__ = (Index(None, "wiki_id", "key"), Index(None, "page_id", "key"), Index(None, "wiki_id", "change"))

    id: int | None = Field(default=None, primary_key=True)
    wiki_id: str = belongs_to("wiki")
    page_id: str | None = belongs_to("page", default=None)
    key: Derived[str]
    name: Scrubbed[str]
    entity_id: Wordless[str | None] = Field(default=None, index=True)
    change: int = 0


class Derivation(SQLModel, table=True):
    """Words on a page that are not a statement, with the transcript they came from, so forgetting can find them."""

    __table_args__ = (Index(None, "page_id", "kind"),)

    id: int | None = Field(default=None, primary_key=True)
    page_id: str = belongs_to("page")
    kind: Wordless[Literal["title", "shelf", "tag", "heading", "summary", "alias"]] = Field(sa_type=String)
    value: Scrubbed[str]
    previous: Scrubbed[str] = ""
    # Unset when derived from the page's own statements.
    transcript_id: Wordless[str | None] = Field(default=None, index=True)
    rests_on: Wordless[list[str]] = Field(default_factory=list, sa_type=JSON)  # for a summary: hashes of wordings
    change: int = 0


class Mention(SQLModel, table=True):
    """A page that cites a transcript, or did in any of its revisions: where forgetting must look."""

    transcript_id: Wordless[str] = Field(primary_key=True)
    page_id: str = belongs_to("page", primary_key=True, index=True)
