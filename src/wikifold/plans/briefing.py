"""What a planner is told. `librarian.briefing` builds it, and renders it for a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count

from wikifold.base.vocabulary import PageType, StatementKind
from wikifold.plans.jobs import TranscriptCursor
from wikifold.wiki.pages.ordering import TimeSpan

MASK = "⟦from the wiki⟧"


@dataclass(frozen=True)
class BriefedMessage:
    """A message, or the part of a long one that falls in this window."""

    label: int  # what a plan's sources call it; unique within the briefing
    transcript_id: str
    number: int
    role: str  # "user", "assistant", or whatever else the sender called it
    speaker: str
    said_at: datetime
    date_assumed: bool
    content: str
    undated: bool = False


@dataclass(frozen=True)
class Window:
    """The stretch of one transcript to be filed now."""

    transcript_id: str
    title: str
    messages: list[BriefedMessage]
    earlier: list[BriefedMessage] = field(default_factory=list)  # just before the window: context, filed already
    filed_on: list[str] = field(default_factory=list)  # pages that earlier windows of this transcript went to
    has_more: bool = False  # the transcript goes on after it


@dataclass(frozen=True)
class BriefedStatement:
    """One statement on a page, or a block that a person wrote."""

    handle: str
    page_id: str
    block_hash: str
    statement_id: str | None  # unset for a block that a person wrote and nothing has cited yet
    heading: str  # its topic; empty directly under Key Facts
    text: str  # Markdown, without citations
    said_at: datetime  # on the day that a reader is shown; `UNDATED` if it has none
    speakers: tuple[str, ...] = ()
    by_hand: bool = False
    quoted: bool = False
    consolidated: bool = False  # it shares its block, a paragraph, with other statements
    date_note: str = ""  # what its relative dates come to, from its citations
    kind: StatementKind = "fact"
    rivals: frozenset[str] = frozenset()  # the ids of the statements that it is in dispute with

    @property
    def disputed(self) -> bool:
        return bool(self.rivals)

    @property
    def is_open(self) -> bool:
        """Whether it is a task or question that is still open."""
        return self.text.startswith("[ ] ")

    def span_in(self, spans: Mapping[str, TimeSpan]) -> TimeSpan | None:
        """When it was last said, given that of each statement by id. A person's words may date from any time."""
        return None if self.by_hand else spans.get(self.statement_id or "")


@dataclass(frozen=True)
class ListedPage:
    id: str
    title: str
    type: PageType
    shelf: str
    summary: str  # one line
    words: int


@dataclass(frozen=True)
class OpenPage:
    """A page with its statements: a likely place to file what was said."""

    page: ListedPage
    score: float  # how well search thinks it fits, from 0 to 1
    summary: str  # the whole Executive Summary
    statements: list[BriefedStatement]
    title_by_hand: bool = False
    summary_by_hand: bool = False
    hidden: int = 0  # statements for which there was no room


@dataclass(frozen=True)
class KnownEntity:
    name: str
    aliases: list[str]
    page_id: str
    needs_page: bool = False  # a person or an organisation that recurs, and has no page of its own


@dataclass
class Briefing:
    wiki_id: str
    wiki_name: str
    description: str = ""
    guide: str = ""
    change: int = 0  # the wiki's last change when this was read
    all_pages_listed: bool = True
    pages: list[ListedPage] = field(default_factory=list)  # all of them, or the most relevant if there are many
    open_pages: list[OpenPage] = field(default_factory=list)  # best first
    entities: list[KnownEntity] = field(default_factory=list)
    # Usually one. Several short, related transcripts may share a briefing, oldest first. With none, the job
    # is to tidy the one open page, which has grown long.
    windows: list[Window] = field(default_factory=list)
    ends: list[TranscriptCursor] = field(default_factory=list)  # each transcript's cursor once its window is filed
    is_refiling: bool = False
    refusals: int = 0  # of a caller's plans for it

    @property
    def messages(self) -> dict[int, BriefedMessage]:
        return {message.label: message for window in self.windows for message in window.messages}

    @property
    def statements(self) -> dict[str, BriefedStatement]:
        return {statement.handle: statement for page in self.open_pages for statement in page.statements}

    @property
    def known_pages(self) -> dict[str, ListedPage]:
        return {page.id: page for page in [*self.pages, *(opened.page for opened in self.open_pages)]}

    def open(self, page: OpenPage) -> OpenPage:
        """Add a page, or more of one, and give its statements handles. Those already given out stay valid."""
        existing = {
            (statement.page_id, statement.block_hash, statement.statement_id): statement
            for statement in self.statements.values()
        }
        numbers = count(len(self.statements) + 1)
        statements = [
            existing.get((statement.page_id, statement.block_hash, statement.statement_id))
            or replace(statement, handle=f"b{next(numbers)}")
            for statement in page.statements
        ]
        handles = {statement.handle for statement in statements}
        statements += [
            statement
            for statement in existing.values()
            if statement.page_id == page.page.id and statement.handle not in handles
        ]
        opened = replace(page, statements=statements)
        self.open_pages = [*(other for other in self.open_pages if other.page.id != page.page.id), opened]
        return opened
