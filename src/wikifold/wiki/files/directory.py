"""All of a wiki's pages by id and by name, read at once: a folder has too many links to look each one up."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select
from sqlmodel import Session, col

from wikifold.base.vocabulary import PageType, StoredPageStatus
from wikifold.store.tables import Alias, Page


class DirectoryEntry(NamedTuple):
    id: str
    title: str
    title_key: str
    type: PageType
    status: StoredPageStatus
    shelf: str
    summary: str
    created_at: datetime
    revision: int
    merged_into: str | None


@dataclass(frozen=True)
class PageDirectory:
    pages: dict[str, DirectoryEntry]  # pages that are neither deleted nor merged, oldest first
    merged: dict[str, str]  # from each merged page's id to its successor's
    aliases: list[tuple[str, str]]  # each alias's key and page id

    def names(self, *new_pages: DirectoryEntry) -> dict[str, str]:
        """Map each name's key to the page that `[[name]]` leads to, by the same rules as `pages.lookup`."""
        newest_first = sorted([*self.pages.values(), *new_pages], key=lambda page: page.created_at, reverse=True)
        return dict(self.aliases) | {page.title_key: page.id for page in newest_first}


def read_directory(session: Session, wiki_id: str) -> PageDirectory:
    query = select(*(getattr(Page, name) for name in DirectoryEntry._fields)).where(col(Page.wiki_id) == wiki_id)
    rows = session.connection().execute(query.order_by(col(Page.created_at), col(Page.id)))
    all_pages = {row.id: DirectoryEntry(*row) for row in rows}
    pages = {page.id: page for page in all_pages.values() if not page.merged_into and page.status != "deleted"}
    merged = {}
    for page in all_pages.values():
        successor = page
        while successor.merged_into:
            successor = all_pages[successor.merged_into]
        if successor is not page:
            merged[page.id] = successor.id
    alias_query = (
        select(col(Alias.key), col(Alias.page_id)).where(col(Alias.wiki_id) == wiki_id).order_by(col(Alias.id))
    )
    aliases = (
        (key, merged.get(page_id, page_id)) for key, page_id in session.connection().execute(alias_query) if page_id
    )
    return PageDirectory(pages, merged, [(key, page_id) for key, page_id in aliases if page_id in pages])
