"""Statements and pages that say the same, and entities that are registered twice."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations

from rapidfuzz.distance import OSA
from sqlmodel import select

from wikifold.base.text import count_words, one_line
from wikifold.features.dream.findings import NewFinding, found, identity
from wikifold.features.dream.repairs.checker import is_a_copy
from wikifold.features.dream.repairs.plan import JoinEntities, Repair, SupersedeBy, address
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot
from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.plan import Merge
from wikifold.store.tables.dream import ANY_PAGE
from wikifold.store.tables.vault import Origin, Properties
from wikifold.wiki.entities.likeness import likely_duplicates, numbers_in
from wikifold.wiki.entities.registry import entities_of

# Code, options and signs count just as they are: `-d` is not `-D`, ".5" not "5", and "x > 5" not "x < 5".
_WORD = re.compile(r"(`[^`]*`|(?<!\w)[-.]+\w+|!=|[^\w\s.,;:!\"'“”‘’*_。，])|(\w+(?:[.,:'’-]\w+)*)")
# Dropping or swapping one of these leaves a statement's sense much as it was.
_FILLERS = {"a", "an", "the", "that", "is", "are", "get", "gets"}
_FILLERS |= {"also", "now", "still", "currently", "just", "really", "actually"}
_SHORTEST = 4  # words; anything less recurs by chance
_SHORTEST_NEAR = 6
_SHORTEST_WITH_SLIP = 5  # letters
_CROWD = 8  # so many that differ in one word are a list, not a slip

_BOILERPLATE = 3  # a wording on more pages than this is a form that they share
_SHARED_PART = 0.8
_LEAST_SHARED_WORDS = 12
_SHORTEST_ELSEWHERE = 6  # words
# On each page, these stand for something else.
_PRONOUNS = frozenset(("it", "its", "he", "his", "she", "her", "they", "their", "this", "these", "here", "i", "my"))


def words_of(text: str) -> list[str]:
    return [exact or word.casefold() for exact, word in _WORD.findall(text)]


def is_verbatim(one: str, other: str) -> bool:
    return one_line(one).rstrip(".。") == one_line(other).rstrip(".。")


def alike_statements(facts: Iterable[BriefedStatement]) -> list[list[BriefedStatement]]:
    """The same words in the same order, but for fillers and one misspelling. Each group is in the order given."""
    groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]] = defaultdict(list)
    for place, fact in enumerate(facts):
        # Code and lead-ins belong with their neighbours, so they recur without being said twice.
        is_code = fact.text[:1] in "`~|" and fact.text[-1:] in "`~|"
        if not (is_code or fact.text.endswith(":")) and count_words(fact.text) >= _SHORTEST:
            words = words_of(fact.text)
            telling = (word for word in words if word not in _FILLERS) if len(words) >= _SHORTEST_NEAR else words
            groups[tuple(telling)].append((place, fact))
    _join_misspelt(groups)
    return [[fact for _, fact in sorted(group)] for group in groups.values() if len(group) > 1]


def _join_misspelt(groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]]) -> None:
    but_one: dict[int, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)  # by the hash of all the other words
    for words in [words for words in groups if len(words) >= _SHORTEST_NEAR]:
        hashes = [hash(placed) for placed in enumerate(words)]
        whole, text = sum(hashes), groups[words][0][1].text
        for own, word in zip(hashes, words, strict=True):
            # In lower case as written, since two names a letter apart are two things.
            if len(word) >= _SHORTEST_WITH_SLIP and word.isalpha() and word in text:
                others = but_one[whole - own]
                if twin := next(
                    (key for other, key in others if OSA.distance(word, other) == 1 and key in groups), None
                ):
                    groups[twin] += groups.pop(words)
                    break
                others += [(word, words)] * (len(others) < _CROWD)


def duplicates(survey: WikiSnapshot) -> Iterator[NewFinding]:
    sheets = [sheet for sheet in survey.sheets.values() if sheet.page.type != "query"]
    groups = alike_statements(fact for sheet in sheets for fact in sheet.claims)
    alike = [group for group in groups if len({fact.page_id for fact in group}) <= _BOILERPLATE]
    twins = _twin_pages(survey, sheets, alike)
    yield from _twin_findings(survey, twins)
    merging = {frozenset((page.page.id, original.page.id)) for page, original in twins}
    for group in alike:
        kept = max(group, key=lambda fact: (_opens_with_its_title(survey, fact), fact.by_hand))
        for fact in group:
            if fact is not kept and frozenset((fact.page_id, kept.page_id)) not in merging:
                yield from _duplicate_statement(survey, fact, kept)


def duplicate_pages(page: OpenPage, into: OpenPage, says: str, *, doubtful: bool) -> NewFinding:
    ids = [page.page.id, into.page.id]
    repair = Repair(does=f"Merge Page:{ids[0]} into Page:{ids[1]}", merge=[Merge(page=ids[0], into=ids[1])])
    shared = {fact.block_hash for fact in into.statements}
    facts = sorted(page.statements, key=lambda fact: fact.block_hash not in shared)[:2]
    facts += [fact for fact in into.statements if fact.block_hash not in {one.block_hash for one in facts}][:2]
    return found("duplicate_pages", sorted(ids), says, pages=ids, facts=facts, repairs=[repair], doubtful=doubtful)


def _duplicate_statement(survey: WikiSnapshot, fact: BriefedStatement, kept: BriefedStatement) -> Iterator[NewFinding]:
    """The same words under two headings, as on two pages, may be said of two things."""
    if fact.page_id == kept.page_id:
        says, is_sure = f"Page:{fact.page_id} says the same thing twice.", True
        is_filed_loosely = not (fact.by_hand or kept.by_hand) and not (fact.heading and kept.heading)
        may_be_one = (fact.heading == kept.heading or is_filed_loosely) and not (
            fact.consolidated and address(fact) == address(kept)
        )
    else:
        says = f"Page:{fact.page_id} repeats what Page:{kept.page_id} says."
        is_sure = _opens_with_its_title(survey, kept)
        stands_alone = count_words(fact.text) >= _SHORTEST_ELSEWHERE and _PRONOUNS.isdisjoint(words_of(fact.text)[:1])
        stands_alone &= not _are_a_series(survey, fact.page_id, kept.page_id)
        may_be_one = (is_sure or stands_alone) and not any(
            survey.sheets[one.page_id].is_a_record for one in (fact, kept)
        )
    if may_be_one:
        does = f"Keep it once, on Page:{kept.page_id}, with the sources of both"
        repair = Repair(does=does, yields=[SupersedeBy(statement=address(fact), to=address(kept), because="duplicate")])
        about, doubtful = sorted(map(identity, (fact, kept))), not (is_sure and is_verbatim(fact.text, kept.text))
        yield found("duplicate_statement", about, says, facts=[fact, kept], repairs=[repair], doubtful=doubtful)


def _opens_with_its_title(survey: WikiSnapshot, fact: BriefedStatement) -> bool:
    """Then the page's subject is the statement's, wherever else it stands."""
    title = _title_words(survey.sheets[fact.page_id].page.title)
    return bool(title) and _title_words(fact.text[:300])[: len(title)] == title


def _are_a_series(survey: WikiSnapshot, *page_ids: str) -> bool:
    """As "Gate 14" and "Gate 15" are, of which the same may well be true."""
    one, other = (numbers_in(survey.sheets[page_id].page.title) for page_id in page_ids)
    return one != other


def _title_words(title: str) -> tuple[str, ...]:
    """Without plurals. A stemmer would go further, and make one word of "University" and "Universe"."""
    words = words_of(title.replace("-", " ").replace("_", " "))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words if word != "the")


def _twin_pages(
    survey: WikiSnapshot, sheets: list[PageSnapshot], alike: list[list[BriefedStatement]]
) -> list[tuple[PageSnapshot, PageSnapshot]]:
    """Each page with the older one that it might be merged into."""
    originals: dict[str, PageSnapshot] = {}
    # Every folder may have its README, and every week its stand-up.
    titled: dict[object, list[PageSnapshot]] = defaultdict(list)
    for sheet in (sheet for sheet in sheets if not sheet.is_a_record):
        same = titled[_title_words(sheet.page.title) or sheet.page.title_key, sheet.page.shelf]
        copied = (one for one in same[:_BOILERPLATE] if sheet.claims and is_a_copy(sheet.opened, one.opened))
        if original := next(copied, same[0] if len(same) == 1 else None):
            originals[sheet.page.id] = original
        same.append(sheet)

    @cache
    def length(page_id: str) -> int:
        return sum(count_words(fact.text) for fact in survey.sheets[page_id].claims)

    shared: Counter[tuple[str, str]] = Counter()
    for group in alike:
        shared.update(
            dict.fromkeys(combinations(dict.fromkeys(f.page_id for f in group), 2), count_words(group[0].text))
        )
    for (older, newer), words in shared.items():
        mostly = words >= max(_LEAST_SHARED_WORDS, _SHARED_PART * max(length(older), length(newer)))
        if mostly and not _are_a_series(survey, older, newer):
            originals.setdefault(newer, survey.sheets[older])
    return [(survey.sheets[page_id], original) for page_id, original in originals.items()]


def _twin_findings(survey: WikiSnapshot, twins: list[tuple[PageSnapshot, PageSnapshot]]) -> Iterator[NewFinding]:
    """A page from a folder is somebody's file, with front matter and a place of its own, so it never goes unasked."""
    from_files = select(Origin.page_id).where(Origin.wiki_id == survey.wiki.id)
    with_properties = select(Properties.page_id).where(Properties.wiki_id == survey.wiki.id)
    files = {*survey.session.exec(from_files), *survey.session.exec(with_properties)} if twins else set()
    for page, original in twins:
        pair = f"Page:{page.page.id} and Page:{original.page.id}"
        if is_same := is_a_copy(page.opened, original.opened):
            says = f"{pair} are the same, word for word."
        else:
            same_title = _title_words(page.page.title) == _title_words(original.page.title)
            says = f"{pair} have much the same {'title' if same_title else 'statements'}."
        rest = [(_uncited(sheet), sheet.page.tags, sheet.page.status) for sheet in (page, original)]
        is_sure = is_same and rest[0] == rest[1] and files.isdisjoint((page.page.id, original.page.id))
        yield duplicate_pages(page.opened, original.opened, says, doubtful=not is_sure)


def _uncited(sheet: PageSnapshot) -> str:
    return CITATION_AND_SPACE.sub("", sheet.page.content).strip()


def duplicate_entities(survey: WikiSnapshot) -> Iterator[NewFinding]:
    for pair in likely_duplicates(entities_of(survey.session, survey.wiki.id)):
        described = (f"“{one.name}”" + (f" (on Page:{one.page_id})" if one.page_id else "") for one in pair)
        finding = found(
            "duplicate_entities",
            sorted(one.entity_id for one in pair),
            f"{' and '.join(described)} may be the same.",
            repairs=[
                Repair(
                    does=f"Merge them as “{kept.name}”",
                    join=[JoinEntities(entity=other.entity_id, into=kept.entity_id)],
                )
                for kept, other in (pair, pair[::-1])
            ],
        )
        finding.drawn_from = ANY_PAGE
        yield finding
