"""Takes a page's forgotten names out of the links to it. The links still lead there, by its id."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sqlalchemy import ColumnElement, and_, or_
from sqlmodel import Session, col, select

from wikifold.base.text import ID_PATTERN
from wikifold.markdown.links import HEADING_IN_LINK
from wikifold.store.tables import Page, Revision, TimelineEntry
from wikifold.store.tables.vault import Properties
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.rewriting import rewrite_page

_LINK = re.compile(
    # By its id, or by its address in the web view.
    rf"\[(?P<label>(?:\\.|[^\[\]\\\n]){{1,600}})\]\(<?(?:Page:|[^()\s]{{0,300}}/pages/)(?P<id>{ID_PATTERN})[^()\n]{{0,300}}\)"
    # By its file, in a folder.
    r"|\[(?P<text>(?:\\.|[^\[\]\\\n]){1,600})\]\((?P<file>[^()\s:]{1,900})\.md(?:#[^()\s]{0,300})?\)"
    r"|!?\[\[(?P<title>[^\[\]|\n]{1,300}?)(?:\\?\|(?P<shown>[^\[\]\n]{1,300}))?\]\]"
)
_PLAIN_WORD = re.compile(r"[A-Za-z0-9]+")
_MOST_SEARCHED_FOR = 20  # pages and names. The database tries each in turn


@dataclass(frozen=True)
class Relabeller:
    page_once_named: Callable[[str], str | None]  # the page that has lost this name
    gives_away: Callable[[str, str], bool]  # whether a label has a forgotten name of this page in it

    def __call__(self, text: str) -> str:
        return _LINK.sub(self._relabel, text) if "[" in text else text

    def _relabel(self, link: re.Match[str]) -> str:
        name = HEADING_IN_LINK.sub("", link["title"] or unquote(link["file"] or ""))
        page_id = link["id"] or self.page_once_named(name) or self.page_once_named(name.rpartition("/")[2])
        label = link["label"] or link["text"] or link["shown"]
        if not page_id:
            return link[0]
        if label and not self.gives_away(page_id, label):
            return link[0] if link["id"] else f"[{label}](Page:{page_id})"
        # A bare id is shown as the page's present title, if it stands apart from the words around it.
        before, after = link.string[max(link.start() - 1, 0) : link.start()], link.string[link.end() : link.end() + 1]
        return f"{' ' * before.isalnum()}Page:{page_id}{' ' * after.isalnum()}"


def relabel_links(
    change_set: ChangeSet, relabel: Relabeller, page_ids: Collection[str], names: Collection[str]
) -> set[str]:
    """Relabel the links to these pages, which have lost these names, everywhere. Returns the pages that changed."""
    changed = set()
    for page_id in sorted(
        {*page_ids, *_pages_that_may_link(change_set.session, change_set.change.wiki_id, page_ids, names)}
    ):
        was_open = page_id in change_set.editors
        if rewrite_page(change_set.editor(page_id), relabel):
            changed.add(page_id)
        elif not was_open:
            del change_set.editors[page_id]
    return changed


def _pages_that_may_link(session: Session, wiki_id: str, page_ids: Collection[str], names: Collection[str]) -> set[str]:
    """The ids of pages that may link to these pages or names, in any revision, their timeline or their properties.

    `Link` rows won't do, since they cover only the present text.
    """

    def may_link(text: Any) -> ColumnElement[bool]:
        if len(page_ids) + len(names) > _MOST_SEARCHED_FOR:
            return or_(text.contains("[["), text.contains("Page:"), text.contains("/pages/"))
        named = (and_(text.contains("[["), text.icontains(_longest_plain_word(name))) for name in names)
        return or_(*map(text.contains, page_ids), *named)

    revisions = select(Revision.subject_id).where(Revision.wiki_id == wiki_id, Revision.kind == "page")
    timelines = select(TimelineEntry.page_id).join(Page).where(Page.wiki_id == wiki_id)
    properties = select(Properties.page_id).join(Page).where(Page.wiki_id == wiki_id)
    queries = (
        (revisions, col(Revision.snapshot)["content"].as_string()),
        (timelines, col(TimelineEntry.event)),
        (properties, col(Properties.text)),
    )
    return {page_id for query, text in queries for page_id in session.exec(query.where(may_link(text)).distinct())}


def _longest_plain_word(name: str) -> str:
    """The longest ASCII word of a name, since SQLite ignores the case of ASCII letters only."""
    return str(max(_PLAIN_WORD.findall(name), key=len, default=""))
