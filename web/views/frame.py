"""What surrounds every screen of a wiki: its name, the librarian's state, and the sidebar's pages."""

from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby

from sqlalchemy import bindparam
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import open_wiki, role_in
from wikifold.base.text import digest
from wikifold.features.dream.runs import UNFINISHED
from wikifold.llm.holds import LibrarianStatus, librarian_status
from wikifold.markdown.comments import without_comments
from wikifold.services.context import RequestContext
from wikifold.store.tables import Page, Wiki
from wikifold.store.tables.dream import DreamRun, Finding
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.marks import DISPUTE_COUNT

_SIDEBAR_PAGES = 30

_BY_SHELF = (
    select(Page.shelf, Page.id, Page.title)
    .where(Page.wiki_id == bindparam("wiki"), LISTED)
    .order_by(col(Page.shelf), col(Page.title_key), col(Page.id))
    .limit(_SIDEBAR_PAGES + 1)
)
_ON_SHELF = _BY_SHELF.where(Page.shelf == bindparam("shelf"))
_DREAM_COUNTS = select(
    select(func.count()).where(Finding.wiki_id == bindparam("wiki"), Finding.state == "review").scalar_subquery()
    + DISPUTE_COUNT.scalar_subquery(),
    select(func.count()).where(DreamRun.wiki_id == bindparam("wiki"), UNFINISHED).scalar_subquery(),
)


@dataclass(frozen=True)
class Frame:
    wiki_id: str
    name: str
    description: str
    zone: tzinfo
    can_write: bool
    status: LibrarianStatus
    to_review: int
    pulse: str  # a hash that changes whenever a live screen would
    shelves: dict[str, list[tuple[str, str]]]  # ids and titles: all pages, or in a large wiki one shelf's
    abridged: bool


def read_frame(ctx: RequestContext, wiki: str) -> Frame:
    with ctx.services.database.reading() as session:
        return frame_of(session, ctx, open_wiki(session, ctx, wiki))


def read_pulse(ctx: RequestContext, wiki: str) -> str:
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        return _pulse(row, librarian_status(session, ctx.services.settings, row), _dream_counts(session, row))


def frame_of(session: Session, ctx: RequestContext, wiki: Wiki, shelf: str | None = None) -> Frame:
    status = librarian_status(session, ctx.services.settings, wiki)
    dream_counts = _dream_counts(session, wiki)
    pages = session.exec(_BY_SHELF, params={"wiki": wiki.id}).all()
    if abridged := len(pages) > _SIDEBAR_PAGES:
        pages = [] if shelf is None else session.exec(_ON_SHELF, params={"wiki": wiki.id, "shelf": shelf}).all()
    return Frame(
        wiki_id=wiki.id,
        name=wiki.name,
        description=without_comments(wiki.description),
        zone=wiki.zone,
        can_write=role_in(session, ctx, wiki.id) != "reader",
        status=status,
        to_review=dream_counts[0],
        pulse=_pulse(wiki, status, dream_counts),
        shelves={name: [row[1:] for row in rows] for name, rows in groupby(pages, key=lambda row: row[0])},
        abridged=abridged,
    )


def frame_around(session: Session, ctx: RequestContext, page: Page) -> Frame:
    return frame_of(session, ctx, session.get_one(Wiki, page.wiki_id), page.shelf)


def _dream_counts(session: Session, wiki: Wiki) -> tuple[int, int]:
    """How many findings wait for review, and how many runs are unfinished."""
    return session.exec(_DREAM_COUNTS, params={"wiki": wiki.id}).one()


def _pulse(wiki: Wiki, status: LibrarianStatus, dream_counts: tuple[int, int]) -> str:
    return digest(str(wiki.change_count), status.model_dump_json(), str(dream_counts))
