"""A snapshot of a whole wiki, read once for all the lint checks."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from sqlmodel import Session, col, select

from wikifold.base.text import name_key
from wikifold.base.vocabulary import RELATIONS
from wikifold.librarian.briefing.pages import to_open_page
from wikifold.markdown.document import Document
from wikifold.markdown.links import refs_in
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.store.tables import Derivation, Page, Statement, Wiki
from wikifold.wiki.graph import Links, wiki_links
from wikifold.wiki.pages.lookup import LISTED, resolve_pages
from wikifold.wiki.pages.ordering import local_dates

_RELATIONS = name_key(RELATIONS)


@dataclass(frozen=True)
class PageSnapshot:
    page: Page
    document: Document
    opened: OpenPage

    @cached_property
    def claims(self) -> list[BriefedStatement]:
        return claims_of(self.opened)

    @property
    def is_record(self) -> bool:
        """Whether the page records one occasion, so that it neither ages nor should be kept up to date."""
        return self.page.type in ("query", "meeting")


def claims_of(page: OpenPage) -> list[BriefedStatement]:
    """Return a page's statements, other than its relations."""
    return [statement for statement in page.statements if not is_relation_statement(statement)]


def is_relation_statement(statement: BriefedStatement) -> bool:
    return bool(statement.heading) and name_key(statement.heading) == _RELATIONS


class WikiSnapshot:
    def __init__(self, session: Session, wiki: Wiki) -> None:
        self.session, self.wiki = session, wiki
        current: dict[str, list[Statement]] = defaultdict(list)
        filed = select(Statement).where(Statement.wiki_id == wiki.id, Statement.state == "current")
        for statement in session.exec(filed.order_by(col(Statement.said_at), col(Statement.change))):
            current[statement.page_id].append(statement)
        derivations = select(Derivation.page_id, Derivation.kind, Derivation.value).join(Page)
        derived = set(
            session.exec(derivations.where(Page.wiki_id == wiki.id, col(Derivation.kind).in_(["title", "summary"])))
        )

        dates = local_dates(session, Statement.wiki_id == wiki.id)

        def snapshot_page(page: Page) -> PageSnapshot:
            document = Document(page.content)
            opened = to_open_page(
                page,
                document,
                current[page.id],
                lambda kind, value: bool(value) and (page.id, kind, value) not in derived,
                dates,
                wiki.zone,
            )
            return PageSnapshot(page, document, opened)

        # Oldest first, so that the first of two similar pages is the original.
        pages = select(Page).where(Page.wiki_id == wiki.id, LISTED).order_by(col(Page.created_at), col(Page.id))
        self.pages = {page.id: snapshot_page(page) for page in session.exec(pages)}
        self.opened = {page_id: page_snapshot.opened for page_id, page_snapshot in self.pages.items()}

    @cached_property
    def graph(self) -> Links:
        return wiki_links(self.session, self.wiki.id)

    @cached_property
    def links(self) -> set[tuple[str, str]]:
        """The (source, target) ids of the links from live pages to any page."""
        return {(source, target) for source, target, _ in self.graph.edges if source in self.pages}

    @cached_property
    def linked_from_contents(self) -> set[str]:
        """The ids of the pages that the wiki's own text links."""
        return {page.id for page in resolve_pages(self.session, self.wiki.id, set(refs_in(self.wiki.content))).values()}
