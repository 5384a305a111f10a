"""Finds duplicate statements, duplicate pages, and entities that are registered twice."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations

from rapidfuzz.distance import OSA
from sqlmodel import select

from wikifold.base.text import count_words, one_line
from wikifold.features.dream.findings import NewFinding, new_finding, statement_key
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot
from wikifold.markdown.links import CITATION_AND_SPACE
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.edits.pages import JoinEntities, Merge, is_exact_copy
from wikifold.plans.edits.statements import SupersedeBy
from wikifold.plans.plan import Repair
from wikifold.store.tables.copies import Origin, Properties
from wikifold.store.tables.dream import ANY_PAGE
from wikifold.wiki.entities.registry import entities_of, likely_duplicates, numbers_in

# Code, options and signs count just as they are: `-d` is not `-D`, ".5" not "5", and "x > 5" not "x < 5".
_WORD = re.compile(r"(`[^`]*`|(?<!\w)[-.]+\w+|!=|[^\w\s.,;:!\"'“”‘’*_。，])|(\w+(?:[.,:'’-]\w+)*)")
# Dropping or swapping one of these leaves a statement's sense much as it was.
_FILLERS = {"a", "an", "the", "that", "is", "are", "get", "gets"}
_FILLERS |= {"also", "now", "still", "currently", "just", "really", "actually"}
_MIN_WORDS = 4  # anything shorter recurs by chance
_MIN_WORDS_FOR_NEAR_MATCH = 6
_MIN_LETTERS_FOR_TYPO = 5
_MAX_TYPO_VARIANTS = 8  # more statements than this that differ in one word are a list, not typos

_BOILERPLATE_PAGES = 3  # a wording on more pages than this is a template that they share
_MIN_SHARED_FRACTION = 0.8
_MIN_SHARED_WORDS = 12
_MIN_WORDS_ACROSS_PAGES = 6
# These refer to something different on each page.
_PRONOUNS = frozenset(("it", "its", "he", "his", "she", "her", "they", "their", "this", "these", "here", "i", "my"))


def words_of(text: str) -> list[str]:
    return [exact or word.casefold() for exact, word in _WORD.findall(text)]


def is_verbatim(text: str, other: str) -> bool:
    return one_line(text).rstrip(".。") == one_line(other).rstrip(".。")


def similar_statements(statements: Iterable[BriefedStatement]) -> list[list[BriefedStatement]]:
    """Group statements with the same words in order, apart from fillers and one typo. Groups keep the given order."""
    groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]] = defaultdict(list)
    for position, statement in enumerate(statements):
        # Code and lead-ins belong with their neighbours, so they recur without being said twice.
        is_code = statement.text[:1] in "`~|" and statement.text[-1:] in "`~|"
        if not (is_code or statement.text.endswith(":")) and count_words(statement.text) >= _MIN_WORDS:
            words = words_of(statement.text)
            significant = (
                (word for word in words if word not in _FILLERS) if len(words) >= _MIN_WORDS_FOR_NEAR_MATCH else words
            )
            groups[tuple(significant)].append((position, statement))
    _join_misspelt(groups)
    return [[statement for _, statement in sorted(group)] for group in groups.values() if len(group) > 1]


def _join_misspelt(groups: dict[tuple[str, ...], list[tuple[int, BriefedStatement]]]) -> None:
    # Each word with its statement, keyed by the hash of all the other words.
    by_other_words: dict[int, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
    for words in [words for words in groups if len(words) >= _MIN_WORDS_FOR_NEAR_MATCH]:
        hashes = [hash(placed) for placed in enumerate(words)]
        total, text = sum(hashes), groups[words][0][1].text
        for word_hash, word in zip(hashes, words, strict=True):
            # Only words written in lower case, since two names a letter apart are two things.
            if len(word) >= _MIN_LETTERS_FOR_TYPO and word.isalpha() and word in text:
                others = by_other_words[total - word_hash]
                if match := next(
                    (key for other, key in others if OSA.distance(word, other) == 1 and key in groups), None
                ):
                    groups[match] += groups.pop(words)
                    break
                others += [(word, words)] * (len(others) < _MAX_TYPO_VARIANTS)


def duplicates(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    pages = [page_snapshot for page_snapshot in snapshot.pages.values() if page_snapshot.page.type != "query"]
    groups = similar_statements(statement for page_snapshot in pages for statement in page_snapshot.claims)
    similar = [group for group in groups if len({statement.page_id for statement in group}) <= _BOILERPLATE_PAGES]
    page_pairs = _find_duplicate_pages(snapshot, pages, similar)
    yield from _duplicate_page_findings(snapshot, page_pairs)
    merging = {frozenset((page.page.id, original.page.id)) for page, original in page_pairs}
    for group in similar:
        kept = max(group, key=lambda statement: (_opens_with_its_title(snapshot, statement), statement.by_hand))
        for statement in group:
            if statement is not kept and frozenset((statement.page_id, kept.page_id)) not in merging:
                yield from _duplicate_statement(snapshot, statement, kept)


def duplicate_pages(page: OpenPage, into: OpenPage, says: str, *, doubtful: bool) -> NewFinding:
    ids = [page.page.id, into.page.id]
    repair = Repair(does=f"Merge Page:{ids[0]} into Page:{ids[1]}", merge=[Merge(page=ids[0], into=ids[1])])
    shared = {statement.block_hash for statement in into.statements}
    statements = sorted(page.statements, key=lambda statement: statement.block_hash not in shared)[:2]
    statements += [
        statement
        for statement in into.statements
        if statement.block_hash not in {shown.block_hash for shown in statements}
    ][:2]
    return new_finding(
        "duplicate_pages", sorted(ids), says, pages=ids, statements=statements, repairs=[repair], doubtful=doubtful
    )


def _duplicate_statement(
    snapshot: WikiSnapshot, statement: BriefedStatement, kept: BriefedStatement
) -> Iterator[NewFinding]:
    """Report a repeated statement, unless its copies under two headings or on two pages may be about two things."""
    if statement.page_id == kept.page_id:
        says, is_sure = f"Page:{statement.page_id} says the same thing twice.", True
        is_filed_loosely = not (statement.by_hand or kept.by_hand) and not (statement.heading and kept.heading)
        may_be_one = (statement.heading == kept.heading or is_filed_loosely) and not (
            statement.consolidated and address(statement) == address(kept)
        )
    else:
        says = f"Page:{statement.page_id} repeats what Page:{kept.page_id} says."
        is_sure = _opens_with_its_title(snapshot, kept)
        stands_alone = count_words(statement.text) >= _MIN_WORDS_ACROSS_PAGES and _PRONOUNS.isdisjoint(
            words_of(statement.text)[:1]
        )
        stands_alone &= not _are_numbered_series(snapshot, statement.page_id, kept.page_id)
        may_be_one = (is_sure or stands_alone) and not any(
            snapshot.pages[copy.page_id].is_record for copy in (statement, kept)
        )
    if may_be_one:
        does = f"Keep it once, on Page:{kept.page_id}, with the sources of both"
        repair = Repair(
            does=does, yields=[SupersedeBy(statement=address(statement), to=address(kept), because="duplicate")]
        )
        about, doubtful = (
            sorted(map(statement_key, (statement, kept))),
            not (is_sure and is_verbatim(statement.text, kept.text)),
        )
        yield new_finding(
            "duplicate_statement", about, says, statements=[statement, kept], repairs=[repair], doubtful=doubtful
        )


def _opens_with_its_title(snapshot: WikiSnapshot, statement: BriefedStatement) -> bool:
    """Whether a statement opens with its page's title, which shows that it belongs on that page."""
    title = _title_words(snapshot.pages[statement.page_id].page.title)
    return bool(title) and _title_words(statement.text[:300])[: len(title)] == title


def _are_numbered_series(snapshot: WikiSnapshot, *page_ids: str) -> bool:
    """Whether the titles differ in a number, like "Gate 14" and "Gate 15", of which the same may well be true."""
    first, second = (numbers_in(snapshot.pages[page_id].page.title) for page_id in page_ids)
    return first != second


def _title_words(title: str) -> tuple[str, ...]:
    """Return a title's words in the singular. A stemmer would go too far, and equate "University" and "Universe"."""
    words = words_of(title.replace("-", " ").replace("_", " "))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words if word != "the")


def _find_duplicate_pages(
    snapshot: WikiSnapshot, pages: list[PageSnapshot], similar: list[list[BriefedStatement]]
) -> list[tuple[PageSnapshot, PageSnapshot]]:
    """Pair each likely duplicate page with the older one that it might be merged into."""
    originals: dict[str, PageSnapshot] = {}
    # Every folder may have its README, and every week its stand-up.
    titled: dict[object, list[PageSnapshot]] = defaultdict(list)
    for page_snapshot in (page_snapshot for page_snapshot in pages if not page_snapshot.is_record):
        namesakes = titled[
            _title_words(page_snapshot.page.title) or page_snapshot.page.title_key, page_snapshot.page.shelf
        ]
        copied = (
            earlier
            for earlier in namesakes[:_BOILERPLATE_PAGES]
            if page_snapshot.claims and is_exact_copy(page_snapshot.opened, earlier.opened)
        )
        if original := next(copied, namesakes[0] if len(namesakes) == 1 else None):
            originals[page_snapshot.page.id] = original
        namesakes.append(page_snapshot)

    @cache
    def length(page_id: str) -> int:
        return sum(count_words(statement.text) for statement in snapshot.pages[page_id].claims)

    shared: Counter[tuple[str, str]] = Counter()
    for group in similar:
        shared.update(
            dict.fromkeys(
                combinations(dict.fromkeys(statement.page_id for statement in group), 2), count_words(group[0].text)
            )
        )
    for (older, newer), words in shared.items():
        mostly = words >= max(_MIN_SHARED_WORDS, _MIN_SHARED_FRACTION * max(length(older), length(newer)))
        if mostly and not _are_numbered_series(snapshot, older, newer):
            originals.setdefault(newer, snapshot.pages[older])
    return [(snapshot.pages[page_id], original) for page_id, original in originals.items()]


def _duplicate_page_findings(
    snapshot: WikiSnapshot, page_pairs: list[tuple[PageSnapshot, PageSnapshot]]
) -> Iterator[NewFinding]:
    """Report duplicate pages. One that is somebody's file, with its own path and front matter, needs review."""
    from_files = select(Origin.page_id).where(Origin.wiki_id == snapshot.wiki.id)
    with_properties = select(Properties.page_id).where(Properties.wiki_id == snapshot.wiki.id)
    files = {*snapshot.session.exec(from_files), *snapshot.session.exec(with_properties)} if page_pairs else set()
    for page, original in page_pairs:
        pair = f"Page:{page.page.id} and Page:{original.page.id}"
        if is_same := is_exact_copy(page.opened, original.opened):
            says = f"{pair} are the same, word for word."
        else:
            same_title = _title_words(page.page.title) == _title_words(original.page.title)
            says = f"{pair} have much the same {'title' if same_title else 'statements'}."
        details = [
            (_without_citations(page_snapshot), page_snapshot.page.tags, page_snapshot.page.status)
            for page_snapshot in (page, original)
        ]
        is_sure = is_same and details[0] == details[1] and files.isdisjoint((page.page.id, original.page.id))
        yield duplicate_pages(page.opened, original.opened, says, doubtful=not is_sure)


def _without_citations(page_snapshot: PageSnapshot) -> str:
    return CITATION_AND_SPACE.sub("", page_snapshot.page.content).strip()


def duplicate_entities(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    for pair in likely_duplicates(entities_of(snapshot.session, snapshot.wiki.id)):
        described = (f"“{entity.name}”" + (f" (on Page:{entity.page_id})" if entity.page_id else "") for entity in pair)
        finding = new_finding(
            "duplicate_entities",
            sorted(entity.entity_id for entity in pair),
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
