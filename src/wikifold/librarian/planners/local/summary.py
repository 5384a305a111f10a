"""A page's summary: its few most central statements that can be read alone."""

import re

from wikifold.base.language.words import WordKind, stems_of
from wikifold.base.text import ID_PATTERN, count_words
from wikifold.librarian.planners.local.drafts import DraftPage, Drafts, DraftStatement

_PAGE_LINK = re.compile(f"Page:{ID_PATTERN}")
_REPLY = re.compile(r" — [^:]{1,40}: |\b(?:[Ss]orry|I meant|, actually)\b")  # it may take back its own opening
_MOST_STATEMENTS = 3
_MOST_WORDS = 55
_CONSIDERED = 24  # the page's first statements, and as many of its latest
_MOST_LINKS = 8
_TOO_ALIKE = 0.65
_SAME_SECTION = 0.2  # taken off, so that the summary speaks for the whole page


def summary_of(page: DraftPage, drafts: Drafts) -> tuple[str, list[str]]:
    """The summary, and the handles of the statements in it. It keeps its links to the other parts of a split page."""
    facts = [statement for statement in page.facts if _may_open_a_page(statement)]
    by_date = sorted(facts, key=lambda statement: statement.said_at)
    considered = list(dict.fromkeys([*facts[: _CONSIDERED // 2], *by_date[-_CONSIDERED:]]))
    whole = drafts.gist(page.facts, page.language, page.title)
    gists = {statement: drafts.gist([statement], page.language) for statement in considered}

    title = stems_of(page.title, page.language)

    def worth(statement: DraftStatement) -> float:
        has_particulars = bool(statement.claim.stems(WordKind.NUMBER, WordKind.NAME, WordKind.TIME))
        recency = by_date.index(statement) / len(by_date) if statement.said_at > by_date[0].said_at else 0
        is_clumsy = statement.claim.is_first_person or bool(statement.claim.stems(WordKind.LITERAL))
        is_on_title = not title.isdisjoint(statement.claim.weights)
        is_settled = statement.kind in ("decision", "rule") or statement.claim.announces or statement is facts[0]
        bonus = 0.15 * (is_settled + has_particulars - is_clumsy) + 0.1 * (recency + is_on_title)
        return gists[statement].likeness(whole) + bonus - 0.012 * abs(count_words(statement.text) - 14)

    worths = {statement: worth(statement) for statement in considered}
    chosen: list[DraftStatement] = []
    while worths and len(chosen) < min(_MOST_STATEMENTS, 1 + len(page.facts) // 3):
        told = {statement.heading for statement in chosen}
        best = max(worths, key=lambda statement: worths[statement] - _SAME_SECTION * (statement.heading in told))
        del worths[best]
        fits = sum(count_words(each.text) for each in (*chosen, best)) <= _MOST_WORDS
        if fits and all(gists[best].likeness(gists[other]) < _TOO_ALIKE for other in chosen):
            chosen.append(best)
    chosen.sort(key=facts.index)
    sentences = [statement.text for statement in chosen]
    former = _PAGE_LINK.findall(page.briefed.summary) if page.briefed else []
    links = [link for link in former if all(link not in sentence for sentence in sentences)]
    if links := list(dict.fromkeys([*links, *(f"Page:{other.id}" for other in page.see_also)]))[-_MOST_LINKS:]:
        sentences.append(page.language.see_also.format(page.language.listing(links)))
    return (" " if page.language.spaced else "").join(sentences), [statement.handle for statement in chosen]


def _may_open_a_page(statement: DraftStatement) -> bool:
    is_plain = not any(mark in statement.text for mark in ("\n", "Page:", "? — ")) and statement.text[0] != "["
    leans = statement.page.language.back_reference.search(statement.claim.prose)
    is_plain = is_plain and not (_REPLY.search(statement.text) or statement.text.endswith("?"))
    return is_plain and not (leans or statement.is_earlier or statement.is_fixed or statement.kind == "idea")
