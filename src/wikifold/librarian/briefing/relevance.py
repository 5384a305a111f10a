"""Likeness by shared words, which is cheap: it chooses the statements that a briefing has room for."""

import math
from collections import Counter
from dataclasses import replace

from wikifold.base.language.terms import count_stems, statement_stems
from wikifold.base.text import estimate_tokens
from wikifold.plans.briefing import BriefedStatement, OpenPage

_HANDLE_TOKENS = 8  # its handle and date
_NAMED = 0.5  # what a page's score gains if the talk has a word that only its title has
# The likeliest home is shown whole if it is this far ahead of the next, and takes no more than this much of the budget.
_CLEAR_LEAD = 1.15
_WHOLE_PAGE_SHARE = 0.85


def size(statement: BriefedStatement) -> int:
    return estimate_tokens(statement.text) + _HANDLE_TOKENS


def by_fit(scores: dict[str, float], titles: dict[str, str], talk: str) -> dict[str, float]:
    """Search's pages, best first. Of several on much the same subject, the talk names the one that it means."""
    said = count_stems(talk).keys()
    named = {page_id: statement_stems(title) for page_id, title in titles.items()}
    spread = Counter(term for terms in named.values() for term in terms)
    bonus = {page_id: max((1 / spread[term] for term in terms & said), default=0) for page_id, terms in named.items()}
    fits = {page_id: min(scores[page_id] * (1 + _NAMED * bonus[page_id]), 1) for page_id in titles}
    return dict(sorted(fits.items(), key=lambda item: -item[1]))


def trim(pages: list[OpenPage], talk: str, tokens: int) -> list[OpenPage]:
    """Keep the statements that share the rarest words with the talk: those are what it may repeat or contradict."""
    statements = [statement for page in pages for statement in page.statements]
    if sum(map(size, statements)) <= tokens:
        return pages
    said = frozenset(count_stems(talk))
    shared = {statement: statement_stems(statement.text) & said for statement in statements}
    spread = Counter(term for terms in shared.values() for term in terms)
    weights = {term: math.log(1 + len(statements) / count) ** 2 for term, count in spread.items()}
    fit = {page.page.id: 0.5 + page.score for page in pages}

    def worth(statement: BriefedStatement) -> float:
        overlap = sum(weights[term] for term in shared[statement])
        return (overlap + 1) * fit[statement.page_id] / math.sqrt(size(statement))

    best = pages[0].statements
    leads = all(pages[0].score >= _CLEAR_LEAD * page.score for page in pages[1:])
    kept = set(best) if leads and sum(map(size, best)) <= tokens * _WHOLE_PAGE_SHARE else set()
    room = tokens - sum(map(size, kept))
    for statement in sorted(statements, key=worth, reverse=True):
        if statement not in kept and size(statement) <= room:
            kept.add(statement)
            room -= size(statement)
    trimmed = []
    for page in pages:
        if shown := [statement for statement in page.statements if statement in kept]:
            trimmed.append(replace(page, statements=shown, hidden=len(page.statements) - len(shown)))
    return trimmed
