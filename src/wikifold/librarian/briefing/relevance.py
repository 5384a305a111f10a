"""Ranks pages and statements by shared words, which is cheap, to choose what a briefing has room for."""

import math
from collections import Counter
from dataclasses import replace

from wikifold.base.language.terms import count_stems, statement_stems
from wikifold.base.text import estimate_tokens
from wikifold.plans.briefing import BriefedStatement, OpenPage

_HANDLE_TOKENS = 8  # its handle and date
_TITLE_BONUS = 0.5  # what a page's score gains if the conversation has a word that only its title has
# The best page is shown whole if it is this far ahead of the next, and takes no more than this much of the budget.
_CLEAR_LEAD = 1.15
_WHOLE_PAGE_SHARE = 0.85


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
    room = tokens - sum(map(size, kept))
    for statement in sorted(statements, key=value, reverse=True):
        if statement not in kept and size(statement) <= room:
            kept.add(statement)
            room -= size(statement)
    trimmed = []
    for page in pages:
        if shown := [statement for statement in page.statements if statement in kept]:
            trimmed.append(replace(page, statements=shown, hidden=len(page.statements) - len(shown)))
    return trimmed
