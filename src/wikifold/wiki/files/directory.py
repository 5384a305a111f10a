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
    pages: dict[str, DirectoryEntry]  # those that are neither deleted nor merged, oldest first
    merged: dict[str, str]  # where each merged page's id leads
    aliases: list[tuple[str, str]]  # the key of each, and its page

    def names(self, *more: DirectoryEntry) -> dict[str, str]:
        """The page that `[[name]]` leads to, by the name's key, as `pages.lookup` decides it."""
        newest_first = sorted([*self.pages.values(), *more], key=lambda head: head.created_at, reverse=True)
        return dict(self.aliases) | {head.title_key: head.id for head in newest_first}


def read_directory(session: Session, wiki_id: str) -> PageDirectory:
    query = select(*(getattr(Page, name) for name in DirectoryEntry._fields)).where(col(Page.wiki_id) == wiki_id)
    rows = session.connection().execute(query.order_by(col(Page.created_at), col(Page.id)))
    heads = {row.id: DirectoryEntry(*row) for row in rows}
    pages = {head.id: head for head in heads.values() if not head.merged_into and head.status != "deleted"}
    merged = {}
    for head in heads.values():
        successor = head
        while successor.merged_into:
            successor = heads[successor.merged_into]
        if successor is not head:
            merged[head.id] = successor.id
    named = select(col(Alias.key), col(Alias.page_id)).where(col(Alias.wiki_id) == wiki_id).order_by(col(Alias.id))
    aliases = ((key, merged.get(page_id, page_id)) for key, page_id in session.connection().execute(named) if page_id)
    return PageDirectory(pages, merged, [(key, page_id) for key, page_id in aliases if page_id in pages])
