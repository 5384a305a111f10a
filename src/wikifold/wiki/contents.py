"""A wiki's contents as read: what people wrote, then a generated list of every page that their text doesn't link."""

import re
from dataclasses import dataclass
from itertools import groupby

from pydantic import TypeAdapter
from sqlalchemy import tuple_
from sqlmodel import Session, col, select

from wikifold.base.errors import InvalidInputError
from wikifold.base.text import digest, one_line
from wikifold.markdown.blocks import parse
from wikifold.markdown.compose import escape
from wikifold.markdown.links import refs_in
from wikifold.store.paging import decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Page, Wiki
from wikifold.wiki.pages.lookup import LISTED, resolve_pages

_PAGES_PER_PART = 200
_UNSHELVED = "Pages"
_CURSOR = TypeAdapter(tuple[str, str, str])

# The first marker carries a checksum of the list, which tells an edited list from one that is merely out of date.
_START = "<!-- page list {}: generated, so edit outside these markers -->"
_END = "<!-- end of page list -->"
_START_PATTERN = re.compile(_START.format("([0-9a-f]{8})"))


@dataclass(frozen=True)
class Contents:
    written: str  # empty in every part but the first
    listing: str  # Markdown
    next_cursor: str | None

    @property
    def marked(self) -> str:
        """The written text and the page list as one text, which `strip_listing` splits again byte for byte."""
        if not self.listing:
            return self.written
        listing = f"{_START.format(_checksum(self.listing))}\n\n{self.listing}\n{_END}\n"
        return f"{self.written}\n\n{listing}" if self.written else listing


def read_contents(session: Session, wiki: Wiki, cursor: str | None) -> Contents:
    linked = {page.id for page in resolve_pages(session, wiki.id, set(refs_in(wiki.content))).values()}
    order = (col(Page.shelf), col(Page.title_key), col(Page.id))
    query = select(Page.shelf, Page.title_key, Page.id, Page.title).add_columns(col(Page.summary))
    query = query.where(col(Page.wiki_id) == wiki.id, LISTED).order_by(*order)
    if cursor:
        query = query.where(tuple_(*order) > decode_cursor(_CURSOR, cursor))
    rows = session.connection().execute(query.limit(_PAGES_PER_PART + len(linked) + 1))
    unlinked = (row for row in rows if row.id not in linked)
    pages, more = within_budget(unlinked, lambda row: len(row.title) + len(row.summary) + 30, _PAGES_PER_PART)

    shelves = []
    for shelf, shelved in groupby(pages, key=lambda row: row.shelf):
        lines = (
            f"- [{escape(row.title)}](Page:{row.id}){row.summary and ': '}{escape(row.summary)}\n" for row in shelved
        )
        shelves.append(f"## {escape(shelf or _UNSHELVED)}\n\n{''.join(lines)}")
    next_cursor = encode_cursor(_CURSOR, tuple(pages[-1][:3])) if more else None
    return Contents("" if cursor else wiki.content, "\n".join(shelves), next_cursor)


def strip_listing(content: str) -> str:
    """The written part of contents that were read, edited and sent back."""
    kept: list[str] = []
    position = 0
    for start in _START_PATTERN.finditer(content):
        end = content.find(_END, start.end())
        if end < 0 or _checksum(content[start.end() : end]) != start[1]:
            raise _edited_listing_error()
        kept.append(re.sub(r"(\r?\n){1,2}\Z", "", content[position : start.start()]))
        position = end + len(_END)
    rest = content[position:]
    if _END in rest and any(piece.source.strip() == _END for piece in parse(rest)):
        raise _edited_listing_error()
    if not position:
        return content
    return "\n\n".join(filter(None, [*kept, rest.lstrip("\r\n") if rest.strip() else ""]))


def _checksum(listing: str) -> str:
    return digest(one_line(listing))[:8]


def _edited_listing_error() -> InvalidInputError:
    return InvalidInputError(
        "The page list between the markers is generated, so an edit there would be lost. Write outside the markers "
        "(a page that your text links leaves the list), or change the page's own title, shelf or summary."
    )
