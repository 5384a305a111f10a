"""A stored page as a planner sees it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import chain

from sqlmodel import Session

from wikifold.base.clock import stored_in_zone
from wikifold.base.language.terms import count_stems, statement_stems
from wikifold.base.text import estimate_tokens
from wikifold.markdown.blocks import Piece
from wikifold.markdown.document import Document
from wikifold.markdown.relative_dates import relative_words
from wikifold.markdown.tasks import read_task
from wikifold.plans.briefing import BriefedStatement, ListedPage, OpenPage
from wikifold.store.tables import Page, Statement, Wiki
from wikifold.wiki.pages.editor import DerivedKind, current_statements, is_by_hand, written_at
from wikifold.wiki.pages.ordering import local_dates

_HANDLE_TOKENS = 8  # its handle and date
_TITLE_BONUS = 0.5  # what a page's score gains if the conversation has a word that only its title has
# The best page is shown whole if it is this far ahead of the next, and takes no more than this much of the budget.
_CLEAR_LEAD = 1.15
_WHOLE_PAGE_SHARE = 0.85
_OPEN_ITEMS_SHARE = 0.3
# A page that search scores below this is unlikely to be where anything goes.
_LIKELY_SCORE = 0.25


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
    current_ids = {statement.id for statements in by_block.values() for statement in statements}
    rivals: dict[str, set[str]] = defaultdict(set)
    for statement in chain.from_iterable(by_block.values()):
        if statement.disputes_id in current_ids:
            rivals[statement.id].add(statement.disputes_id)
            rivals[statement.disputes_id].add(statement.id)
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
            kind=statements[0].kind if statements else "fact",
            rivals=frozenset(rival for statement in statements for rival in rivals[statement.id]),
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
                    kind=part.kind,
                    rivals=frozenset(rivals[part.id]),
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


# Ranks pages and statements by shared words, which is cheap, to choose what a briefing has room for.


def size(statement: BriefedStatement) -> int:
    return estimate_tokens(statement.text) + _HANDLE_TOKENS


def rank_pages(scores: dict[str, float], titles: dict[str, str], text: str) -> dict[str, float]:
    """Rank search results, best first. Among pages on similar subjects, one whose title the text uses wins."""
    text_stems = count_stems(text).keys()
    title_stems = {page_id: statement_stems(title) for page_id, title in titles.items()}
    document_frequency = Counter(term for terms in title_stems.values() for term in terms)
    bonus = {
        page_id: max((1 / document_frequency[term] for term in terms & text_stems), default=0)
        for page_id, terms in title_stems.items()
    }
    fits = {page_id: min(scores[page_id] * (1 + _TITLE_BONUS * bonus[page_id]), 1) for page_id in titles}
    return dict(sorted(fits.items(), key=lambda item: -item[1]))


def focus(pages: list[OpenPage], text: str, likely_ids: Collection[str]) -> list[OpenPage]:
    """Leave out closed tasks, and all but the open ones of an unlikely page, unless the text has two of their words."""
    text_stems = frozenset(count_stems(text))

    def bears_on_text(statement: BriefedStatement) -> bool:
        return statement.is_open or len(statement_stems(statement.text) & text_stems) > 1

    focused = []
    for page in pages:
        is_likely = page.score >= _LIKELY_SCORE or page.page.id in likely_ids
        shown = [
            statement
            for statement in page.statements
            if (is_likely and not read_task(statement.text)) or bears_on_text(statement)
        ]
        if shown or is_likely:
            focused.append(replace(page, statements=shown, hidden=len(page.statements) - len(shown)))
    return focused


def trim(pages: list[OpenPage], text: str, tokens: int) -> list[OpenPage]:
    """Keep the statements that share the rarest words with the text, which may repeat or contradict them."""
    statements = [statement for page in pages for statement in page.statements]
    if sum(map(size, statements)) <= tokens:
        return pages
    text_stems = frozenset(count_stems(text))
    shared = {statement: statement_stems(statement.text) & text_stems for statement in statements}
    document_frequency = Counter(term for terms in shared.values() for term in terms)
    weights = {term: math.log(1 + len(statements) / count) ** 2 for term, count in document_frequency.items()}
    page_weights = {page.page.id: 0.5 + page.score for page in pages}

    def value(statement: BriefedStatement) -> float:
        overlap = sum(weights[term] for term in shared[statement])
        return (overlap + 1) * page_weights[statement.page_id] / math.sqrt(size(statement))

    best = pages[0].statements
    leads = all(pages[0].score >= _CLEAR_LEAD * page.score for page in pages[1:])
    kept = set(best) if leads and sum(map(size, best)) <= tokens * _WHOLE_PAGE_SHARE else set()
    ranked = sorted(statements, key=value, reverse=True)

    def fill(candidates: Iterable[BriefedStatement], room: float) -> None:
        for statement in candidates:
            if statement not in kept and size(statement) <= room:
                kept.add(statement)
                room -= size(statement)

    # A task is often finished in other words than it was opened in, and can be closed only if it is shown.
    room = tokens - sum(map(size, kept))
    fill((statement for statement in ranked if statement.is_open), min(room, tokens * _OPEN_ITEMS_SHARE))
    fill(ranked, tokens - sum(map(size, kept)))
    trimmed = []
    for page in pages:
        if shown := [statement for statement in page.statements if statement in kept]:
            trimmed.append(replace(page, statements=shown, hidden=page.hidden + len(page.statements) - len(shown)))
    return trimmed
