"""A wiki's contents, and finding its pages by name."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import String, cast, func
from sqlmodel import Session, col, select

from wikifold.accounts.access import open_wiki
from wikifold.base.errors import NotFoundError
from wikifold.base.text import Line, name_key
from wikifold.base.vocabulary import PageType, StoredPageStatus
from wikifold.markdown.links import refs_in
from wikifold.operations.rendering import to_html_in_session
from wikifold.services.context import RequestContext
from wikifold.store.tables import Alias, Page, Wiki
from wikifold.web.views.frame import Frame, frame_of
from wikifold.wiki.pages.lookup import (
    LISTED,
    PAGES_WITHOUT_CONTENT,
    UNMERGED,
    pages_by_id,
    pages_by_name,
    resolve_pages,
)

_PAGES_PER_PART = 100
_SHELVES_SHOWN = 60
_LAST_CHARACTER = "\U0010ffff"


class ShelfFilter(BaseModel):
    """Which of a wiki's pages to list."""

    shelf: Line | None = None
    tag: Line | None = None
    type: PageType | None = None
    status: StoredPageStatus | None = None
    part: Annotated[int, Field(ge=1, le=10**6)] = 1

    @property
    def filters(self) -> dict[str, str]:
        return self.model_dump(exclude={"part"}, exclude_none=True)


@dataclass(frozen=True)
class WikiContents:
    frame: Frame
    selection: ShelfFilter
    written: str  # HTML
    shelves: dict[str, list[Page]]
    part_count: int
    counts: dict[str, int]  # of the pages on the largest shelves
    total: int


def read_shelves(ctx: RequestContext, wiki: str, selection: ShelfFilter) -> WikiContents:
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        pages, parts = _select_pages(session, row, selection)
        sizes = select(Page.shelf, func.count()).where(Page.wiki_id == row.id, LISTED).group_by(col(Page.shelf))
        counts = sorted(session.exec(sizes), key=lambda count: -count[1])
        return WikiContents(
            frame=frame_of(session, ctx, row),
            selection=selection,
            written=to_html_in_session(session, ctx, row.id, [row.content])[0] if selection == ShelfFilter() else "",
            shelves={shelf: list(group) for shelf, group in groupby(pages, key=lambda page: page.shelf)},
            part_count=parts,
            counts=dict(sorted(counts[:_SHELVES_SHOWN])),
            total=sum(count for _, count in counts),
        )


def find_page_id(ctx: RequestContext, wiki: str, name: str) -> str:
    """The id of the page that has this title, or had it, or has it as an alias."""
    with ctx.services.database.reading() as session:
        for page in pages_by_name(session, open_wiki(session, ctx, wiki).id, [name_key(name)]).values():
            return page.id
    raise NotFoundError(f"No page is or was called {name!r}. Try searching for it.")


def complete_title(ctx: RequestContext, wiki: str, typed: str, limit: int = 8) -> list[Page]:
    """Pages with these letters in their title, those that start with them first; then those with them in an alias."""
    key = name_key(typed)
    with ctx.services.database.reading() as session:
        wiki_id = open_wiki(session, ctx, wiki).id
        title = col(Page.title_key)
        by_title = PAGES_WITHOUT_CONTENT.where(Page.wiki_id == wiki_id, LISTED).order_by(title).limit(limit)
        matches = list(session.exec(by_title.where(title.between(key, key + _LAST_CHARACTER))))
        if len(matches) == limit:
            return matches
        matches += session.exec(by_title.where(title.contains(key, autoescape=True)))
        by_alias = (
            select(Page.id).join(Alias).where(Alias.wiki_id == wiki_id, col(Alias.key).contains(key, autoescape=True))
        )
        aliased = pages_by_id(session, wiki_id, session.exec(by_alias.limit(limit))).values()
        return list({page.id: page for page in (*matches, *aliased)}.values())[:limit]


def _select_pages(session: Session, wiki: Wiki, selection: ShelfFilter) -> tuple[list[Page], int]:
    conditions = [col(Page.wiki_id) == wiki.id]
    conditions += [UNMERGED, col(Page.status) == selection.status] if selection.status else [LISTED]
    if selection.shelf is not None:
        conditions.append(col(Page.shelf) == selection.shelf)
    if selection.type:
        conditions.append(col(Page.type) == selection.type)
    if selection.tag:
        conditions.append(cast(Page.tags, String).contains(json.dumps(selection.tag), autoescape=True))
    if not selection.filters:  # as in the contents that agents read, a page that the wiki's text links leaves the list
        linked = resolve_pages(session, wiki.id, set(refs_in(wiki.content))).values()
        conditions.append(col(Page.id).not_in([page.id for page in linked]))
    count = session.exec(select(func.count()).select_from(Page).where(*conditions)).one()
    query = PAGES_WITHOUT_CONTENT.where(*conditions).order_by(col(Page.shelf), col(Page.title_key), col(Page.id))
    pages = session.exec(query.offset((selection.part - 1) * _PAGES_PER_PART).limit(_PAGES_PER_PART))
    return list(pages), -(-count // _PAGES_PER_PART)
