"""A stored page as a planner sees it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlmodel import Session

from wikifold.librarian.briefing.parts import BriefedStatement, ListedPage, OpenPage
from wikifold.markdown.document import Document
from wikifold.pages.editor import DerivedKind, current_statements, is_by_hand, written_at
from wikifold.store.tables import Page, Statement


def listed(page: Page) -> ListedPage:
    return ListedPage(page.id, page.title, page.type, page.shelf, page.summary, page.words)


def read_page(session: Session, page: Page) -> OpenPage:
    def by_hand(kind: DerivedKind, value: str) -> bool:
        return is_by_hand(session, page.id, kind, value)

    return opened_page(page, Document(page.content), current_statements(session, page.id), by_hand)


def opened_page(
    page: Page, document: Document, current: Iterable[Statement], is_by_hand: Callable[[DerivedKind, str], bool]
) -> OpenPage:
    """The page's statements, as yet without handles. Those of a consolidated paragraph are shown one by one."""
    in_block: dict[str, list[Statement]] = defaultdict(list)
    for statement in current:
        in_block[statement.block_hash].append(statement)
    facts = []
    for placed in document.facts():
        block, statements = placed.block, in_block[placed.block.hash]
        by_hand = not statements or any(statement.by_hand for statement in statements)
        whole = BriefedStatement(
            handle="",
            page_id=page.id,
            block_hash=block.hash,
            statement_id=statements[0].id if statements else None,
            heading=placed.topic,
            text=block.text,
            said_at=max(one.said_at for one in statements) if statements else written_at(page, block.hash),
            speakers=tuple(dict.fromkeys(citation.speaker for citation in block.citations if citation.speaker)),
            by_hand=by_hand,
            quoted=any(statement.quoted for statement in statements),
        )
        if by_hand or len(statements) == 1:
            facts.append(whole)
        else:
            facts += [
                replace(whole, statement_id=part.id, text=part.text, said_at=part.said_at, consolidated=True)
                for part in statements
            ]
    summary = document.summary()
    return OpenPage(
        page=listed(page),
        score=0,
        summary=summary,
        statements=facts,
        title_by_hand=is_by_hand("title", page.title),
        summary_by_hand=is_by_hand("summary", summary),
    )
