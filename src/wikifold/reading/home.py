"""A reader's wikis, at a glance."""

from dataclasses import dataclass

from sqlalchemy import func
from sqlmodel import select

from wikifold.accounts.access import open_wiki
from wikifold.core import Call
from wikifold.librarian.status import LibrarianStatus, librarian_status
from wikifold.markdown.comments import without_comments
from wikifold.pages.lookup import LISTED
from wikifold.store.tables import Page
from wikifold.wikis.operations import WikiHead, list_wikis


@dataclass(frozen=True)
class Home:
    wikis: list[tuple[WikiHead, int, LibrarianStatus]]  # each with its number of pages
    next_cursor: str | None


def read_home(call: Call, cursor: str | None) -> Home:
    listing = list_wikis(call, cursor)
    with call.core.database.reading() as session:
        wikis = [
            (
                wiki.model_copy(update={"description": without_comments(wiki.description)}),
                session.exec(select(func.count()).where(Page.wiki_id == wiki.wiki_id, LISTED)).one(),
                librarian_status(session, call.core.settings, open_wiki(session, call, wiki.wiki_id)),
            )
            for wiki in listing.wikis
        ]
    return Home(wikis, listing.next_cursor)
