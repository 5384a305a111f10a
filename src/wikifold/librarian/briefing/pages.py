"""A stored page as a planner sees it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo

from sqlmodel import Session

from wikifold.base.clock import stored_in_zone
from wikifold.markdown.blocks import Piece
from wikifold.markdown.document import Document
from wikifold.markdown.relative_dates import relative_words
from wikifold.plans.briefing import BriefedStatement, ListedPage, OpenPage
from wikifold.store.tables import Page, Statement, Wiki
from wikifold.wiki.pages.editor import DerivedKind, current_statements, is_by_hand, written_at
from wikifold.wiki.pages.ordering import local_dates


def to_listed_page(page: Page) -> ListedPage:
    return ListedPage(page.id, page.title, page.type, page.shelf, page.summary, page.words)


def read_page(session: Session, page: Page) -> OpenPage:
    def by_hand(kind: DerivedKind, value: str) -> bool:
        return is_by_hand(session, page.id, kind, value)

    dates, zone = local_dates(session, Statement.page_id == page.id), session.get_one(Wiki, page.wiki_id).zone
    return to_open_page(page, Document(page.content), current_statements(session, page.id), by_hand, dates, zone)


def _date_note(block: Piece, text: str) -> str:
    """The first date note among the block's citations that explains a relative date in this text."""
    notes = [note for citation in block.citations if (note := citation.date_note)]
    phrases = relative_words(text) if notes else set()
    return next((note for note in notes if any(f"“{phrase}”" in note.lower() for phrase in phrases)), "")


def to_open_page(
    page: Page,
    document: Document,
    current: Iterable[Statement],
    is_by_hand: Callable[[DerivedKind, str], bool],
    dates: Mapping[str, datetime],
    zone: tzinfo,
) -> OpenPage:
    """The page with its statements, as yet without handles. A consolidated paragraph's are shown one by one."""

    def said_at(statement: Statement) -> datetime:
        return dates.get(statement.id) or stored_in_zone(statement.said_at, zone)

    by_block: dict[str, list[Statement]] = defaultdict(list)
    for statement in current:
        by_block[statement.block_hash].append(statement)
    briefed = []
    for placed in document.facts():
        block, statements = placed.block, by_block[placed.block.hash]
        by_hand = not statements or any(statement.by_hand for statement in statements)
        whole = BriefedStatement(
            handle="",
            page_id=page.id,
            block_hash=block.hash,
            statement_id=statements[0].id if statements else None,
            heading=placed.topic,
            text=block.text,
            said_at=max(map(said_at, statements)) if statements else stored_in_zone(written_at(page, block.hash), zone),
            date_note=_date_note(block, block.text),
            speakers=tuple(dict.fromkeys(citation.speaker for citation in block.citations if citation.speaker)),
            by_hand=by_hand,
            quoted=any(statement.quoted for statement in statements),
        )
        if by_hand or len(statements) == 1:
            briefed.append(whole)
        else:
            briefed += [
                replace(
                    whole,
                    statement_id=part.id,
                    text=part.text,
                    said_at=said_at(part),
                    date_note=_date_note(block, part.text),
                    consolidated=True,
                )
                for part in statements
            ]
    summary = document.summary()
    return OpenPage(
        page=to_listed_page(page),
        score=0,
        summary=summary,
        statements=briefed,
        title_by_hand=is_by_hand("title", page.title),
        summary_by_hand=is_by_hand("summary", summary),
    )
