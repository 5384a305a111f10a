"""Statements and pages that say the same, found by hashing so that nothing is compared with everything."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

from wikifold.dream.findings import Found, found, identity
from wikifold.dream.repairs.checking import is_a_copy
from wikifold.dream.repairs.plan import Repair, Yield, address
from wikifold.dream.survey import Sheet, Survey
from wikifold.entities.likeness import numbers_in
from wikifold.librarian.briefing.parts import BriefedStatement, OpenPage
from wikifold.librarian.plan import Merge
from wikifold.search.terms import analyse, fold
from wikifold.text import count_words

# Signs count as words, since "x > 5" is not "x < 5". Only stops, quotes, emphasis and letter case don't.
_WORD = re.compile(r"\w+(?:[.,:'’-]\w+)*|[^\w\s.,;:!\"'“”‘’*_。，]")
_SHORTEST = 4  # words; anything less recurs by chance
_SHORTEST_NEAR = 6
# Dropping one of these leaves a statement's sense as it was. Dropping any other may not.
_FILLERS = frozenset(("a", "an", "the", "that", "also", "now", "still", "currently", "just", "really", "actually"))
_BOILERPLATE = 3  # a wording on more pages than this is a form that they share
_SHARED_STATEMENTS = 0.8
_LEAST_SHARED = 3


def duplicates(survey: Survey) -> Iterator[Found]:
    sheets = [sheet for sheet in survey.sheets.values() if sheet.page.type != "query"]
    alike = _alike_statements(sheets)
    twins = _twin_pages(survey, sheets, alike)
    for page, original in twins:
        yield duplicate_pages(page.opened, original.opened, _why(page.opened, original.opened))
    merging = {frozenset((page.page.id, original.page.id)) for page, original in twins}
    for group in alike:
        kept = max(group, key=lambda fact: (_names_its_page(survey, fact), fact.by_hand))
        for fact in group:
            if fact is not kept and frozenset((fact.page_id, kept.page_id)) not in merging:
                yield from _duplicate_statement(survey, fact, kept)


def duplicate_pages(page: OpenPage, into: OpenPage, says: str, *, doubtful: bool | None = None) -> Found:
    ids = [page.page.id, into.page.id]
    repair = Repair(does=f"Merge Page:{ids[0]} into Page:{ids[1]}", merge=[Merge(page=ids[0], into=ids[1])])
    shared = {fact.block_hash for fact in into.statements}
    facts = sorted(page.statements, key=lambda fact: fact.block_hash not in shared)[:2]
    facts += [fact for fact in into.statements if fact.block_hash not in {one.block_hash for one in facts}][:2]
    doubtful = not is_a_copy(page, into) if doubtful is None else doubtful
    return found("duplicate_pages", sorted(ids), says, pages=ids, facts=facts, repairs=[repair], doubtful=doubtful)


def _why(page: OpenPage, original: OpenPage) -> str:
    pair = f"Page:{page.page.id} and Page:{original.page.id}"
    if is_a_copy(page, original):
        return f"{pair} are the same, word for word."
    same_title = _title_terms(page.page.title) == _title_terms(original.page.title)
    return f"{pair} have much the same {'title' if same_title else 'statements'}."


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _alike_statements(sheets: list[Sheet]) -> list[list[BriefedStatement]]:
    """Groups with the same words in the same order, fillers aside."""
    groups: dict[str, list[BriefedStatement]] = defaultdict(list)
    for sheet in sheets:
        for fact in sheet.claims:
            # Code and lead-ins belong with their neighbours, so they recur without being said twice.
            is_code = fact.text[:1] in "`~|" and fact.text[-1:] in "`~|"
            if not (is_code or fact.text.endswith(":")) and count_words(fact.text) >= _SHORTEST:
                words = _words(fact.text)
                telling = [word for word in words if word not in _FILLERS] if len(words) >= _SHORTEST_NEAR else words
                groups[" ".join(telling)].append(fact)
    return [group for group in groups.values() if len(group) > 1 and len({f.page_id for f in group}) <= _BOILERPLATE]


def _duplicate_statement(survey: Survey, fact: BriefedStatement, kept: BriefedStatement) -> Iterator[Found]:
    if fact.page_id == kept.page_id:
        says = f"Page:{fact.page_id} says the same thing twice."
        # "Runs on PostgreSQL" under two headings, as on two pages, may be said of two things.
        is_one_fact = fact.heading == kept.heading or (
            not (fact.by_hand or kept.by_hand) and not (fact.heading and kept.heading)
        )
    else:
        says = f"Page:{fact.page_id} repeats what Page:{kept.page_id} says."
        is_one_fact = _names_its_page(survey, kept) and not survey.sheets[fact.page_id].is_a_record
    if is_one_fact and (fact.block_hash != kept.block_hash or fact.page_id != kept.page_id or not fact.consolidated):
        does = f"Keep it once, on Page:{kept.page_id}, with the sources of both"
        repair = Repair(does=does, yields=[Yield(statement=address(fact), to=address(kept), because="duplicate")])
        yield found(
            "duplicate_statement",
            sorted(map(identity, (fact, kept))),
            says,
            facts=[fact, kept],
            repairs=[repair],
            doubtful=_words(fact.text) != _words(kept.text),
        )


def _names_its_page(survey: Survey, fact: BriefedStatement) -> bool:
    """So that it means the same wherever it stands."""
    title = _title_terms(survey.sheets[fact.page_id].page.title)
    return bool(title) and title <= set(analyse(fact.text).telling)


def _title_terms(title: str) -> frozenset[str]:
    return frozenset(analyse(title).telling)


def _twin_pages(survey: Survey, sheets: list[Sheet], alike: list[list[BriefedStatement]]) -> list[tuple[Sheet, Sheet]]:
    """Each page with the older one that it should be merged into."""
    originals: dict[str, Sheet] = {}
    titled: dict[object, list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        same = titled[analyse(sheet.page.title).every or fold(sheet.page.title), sheet.page.type == "meeting"]
        copied = (one for one in same[:_BOILERPLATE] if sheet.claims and is_a_copy(sheet.opened, one.opened))
        # Every folder may have its README, and every week its stand-up.
        namesake = (
            same[0] if len(same) == 1 and not sheet.is_a_record and sheet.page.shelf == same[0].page.shelf else None
        )
        if original := next(copied, namesake):
            originals[sheet.page.id] = original
        same.append(sheet)

    shared = Counter(pair for group in alike for pair in combinations(dict.fromkeys(f.page_id for f in group), 2))
    for (older, newer), count in shared.items():
        one, other = survey.sheets[older], survey.sheets[newer]
        mostly = count >= max(_LEAST_SHARED, _SHARED_STATEMENTS * max(len(one.claims), len(other.claims)))
        if mostly and numbers_in(one.page.title) == numbers_in(other.page.title):
            originals.setdefault(newer, one)
    return [(survey.sheets[page_id], original) for page_id, original in originals.items()]
