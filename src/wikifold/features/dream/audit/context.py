"""The input to one auditor call: a few changed pages, and statements elsewhere that resemble their new ones."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from heapq import nlargest

from sqlmodel import Session, col, select

from wikifold.base.clock import day, now
from wikifold.base.language.terms import statement_stems
from wikifold.base.text import count_words, estimate_tokens, one_line, shorten
from wikifold.features.dream.audit import progress
from wikifold.features.dream.repairs import address, wording_hash
from wikifold.features.dream.snapshot import claims_of, is_relation_statement
from wikifold.librarian.briefing import pages
from wikifold.librarian.briefing.pages import read_page
from wikifold.librarian.briefing.text import element, page_text, purpose_text
from wikifold.llm.budgets import Budget
from wikifold.markdown.comments import without_comments
from wikifold.markdown.links import CITATION_AND_SPACE, plain, refs_in
from wikifold.plans.briefing import BriefedStatement, Briefing, OpenPage
from wikifold.search.embedder import EmbedderUnavailableError, Vectors
from wikifold.search.query import Filters, Query
from wikifold.search.ranking import Hit
from wikifold.services.context import Services
from wikifold.store.tables import Page, TimelineEntry, Wiki
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.transcripts.visibility import IS_VISIBLE_ENTRY

_PAGES_PER_CALL = 8
_EVENTS_SHOWN = 12
_EVENT_CHARACTERS = 300
_SIMILAR_PAGES = 2  # pages that may have the same subject
_MIN_PAGE_SIMILARITY = 0.4

_PAGES_SEARCHED = 5
_BY_WORDS_PER_PAGE = 2
_PAIRS_PER_STATEMENT = 3
_MIN_SIMILARITY = 0.3  # low, since a contradiction may share hardly a word with what it contradicts
_MIN_WORD_OVERLAP = 0.15  # used when there is no embedding model
_MAX_CHARACTERS = 400
_MIN_WORDS = 3
_LIVE_PAGES = Filters.of(kind="page")


@dataclass
class AuditedPage:
    """A page under audit."""

    change: int
    fresh: list[BriefedStatement]  # statements that have not been compared yet
    compared: set[str]  # hashes of the wordings compared so far, including those of `fresh`
    is_finished: bool
    events: list[str]


@dataclass
class AuditContext:
    briefing: Briefing
    today: str
    subjects: dict[str, AuditedPage] = field(default_factory=dict)
    whole: dict[str, OpenPage] = field(default_factory=dict)  # every page that is shown, even in part
    pairs: list[tuple[BriefedStatement, BriefedStatement]] = field(default_factory=list)

    def text(self) -> str:
        handles = {address(statement): handle for handle, statement in self.briefing.statements.items()}
        parts = purpose_text(self.briefing)
        for opened in self.briefing.open_pages:
            parts.append(page_text(opened, auditing=True))
            if (subject := self.subjects.get(opened.page.id)) and subject.events:
                parts.append(element("timeline", "\n".join(subject.events), page=opened.page.id))
        if self.pairs:
            parts.append(
                element("pairs", "\n".join(" ".join(handles[address(side)] for side in pair) for pair in self.pairs))
            )
        parts.append(element("task", f"Today is {self.today}. Audit these pages: {' '.join(self.subjects)}"))
        return "\n\n".join(parts)


def build_context(services: Services, wiki_id: str, budget: Budget, *, alone: bool) -> AuditContext | None:
    """Build the context for the next auditor call, or return None if nothing is left to audit."""
    with services.database.reading() as session:
        wiki = session.get_one(Wiki, wiki_id)
        context = AuditContext(
            Briefing(
                wiki.id, wiki.name, without_comments(wiki.description), without_comments(wiki.guide), wiki.change_count
            ),
            day(now().astimezone(wiki.zone)),
        )
        tokens_left = budget.window  # for new statements, each of which brings up to three more
        shown: list[OpenPage] = []
        for page in progress.next_unaudited(session, wiki_id, 1 if alone else _PAGES_PER_CALL):
            opened = read_page(session, page)
            audited = _audited_page(session, page, opened, budget.window // 2)
            fresh_text = "\n".join(statement.text for statement in audited.fresh)
            relevant = [
                statement
                for trimmed in pages.trim([opened], fresh_text, budget.window)
                for statement in trimmed.statements
            ]
            excerpt = _with_statements(opened, [*audited.fresh, *relevant])
            tokens_left -= estimate_tokens(page_text(excerpt)) + estimate_tokens(fresh_text)
            if shown and tokens_left < 0:
                break
            shown.append(excerpt)
            context.subjects[page.id], context.whole[page.id] = audited, opened
    if not shown:
        return None
    for opened in _add_comparisons(services, context, shown):
        context.briefing.open(opened)
    return context


def _audited_page(session: Session, page: Page, opened: OpenPage, tokens: int) -> AuditedPage:
    claims = claims_of(opened)
    compared = progress.compared_wordings(session, page.id) & set(map(wording_hash, claims))
    fresh: list[BriefedStatement] = []
    for statement in claims:
        if wording_hash(statement) not in compared and (tokens > 0 or not fresh):
            fresh.append(statement)
            compared.add(wording_hash(statement))
            tokens -= pages.size(statement)
    # Tallies of what was filed say nothing that a summary could disagree with.
    is_informative = col(TimelineEntry.by_hand) | col(TimelineEntry.statement_id).is_not(None)
    latest = select(TimelineEntry).where(TimelineEntry.page_id == page.id, is_informative, IS_VISIBLE_ENTRY)
    entries = session.exec(latest.order_by(col(TimelineEntry.at).desc(), col(TimelineEntry.id)).limit(_EVENTS_SHOWN))
    events = [
        f"{entry.day}: {shorten(CITATION_AND_SPACE.sub('', without_comments(entry.event)), _EVENT_CHARACTERS)}"
        for entry in entries
    ]
    return AuditedPage(page.change, fresh, compared, compared.issuperset(map(wording_hash, claims)), events[::-1])


def _with_statements(page: OpenPage, statements: list[BriefedStatement]) -> OpenPage:
    """Return a copy of the page with only these statements, in the page's order."""
    wanted = set(statements)
    kept = [statement for statement in page.statements if statement in wanted]
    return replace(page, statements=kept, hidden=len(page.statements) - len(kept))


def _add_comparisons(services: Services, context: AuditContext, shown: list[OpenPage]) -> list[OpenPage]:
    """Return the audited pages plus the excerpts of other pages to compare them with. Sets `context.pairs`."""
    wiki_id = context.briefing.wiki_id

    @cache
    def open_page(page_id: str) -> OpenPage | None:
        if page_id in context.subjects:
            return context.whole[page_id]
        with services.database.reading() as session:
            page = session.exec(select(Page).where(Page.id == page_id, LISTED)).first()
            return read_page(session, page) if page and page.wiki_id == wiki_id else None

    finder = PairFinder(services, wiki_id, context.briefing.change, open_page)
    wanted: dict[str, list[BriefedStatement]] = defaultdict(
        list, {excerpt.page.id: list(excerpt.statements) for excerpt in shown}
    )
    pairs = {}
    for excerpt in shown:
        for statement in context.subjects[excerpt.page.id].fresh:
            for other in finder.counterparts(statement):
                pairs[frozenset((statement, other))] = (statement, other)
                wanted[other.page_id].append(other)
        description = f"{excerpt.page.title}. {excerpt.summary or excerpt.page.summary}"
        similar = [
            similar_id
            for similar_id, score in services.search.related_pages(wiki_id, description, _SIMILAR_PAGES + 1)
            if score >= _MIN_PAGE_SIMILARITY
        ]
        related = [
            ref.target
            for statement in filter(is_relation_statement, excerpt.statements)
            for ref in refs_in(statement.text)
        ]
        for page_id in [*similar, *related[:_PAGES_PER_CALL]]:
            wanted.setdefault(page_id, [])
    context.pairs = list(pairs.values())
    context.whole = {page_id: whole for page_id in wanted if (whole := open_page(page_id))}
    return [_with_statements(whole, wanted[page_id]) for page_id, whole in context.whole.items()]


# Finds statements on other pages that a statement may contradict. A model can judge only what it is shown.


class PairFinder:
    def __init__(
        self, services: Services, wiki_id: str, change: int, open_page: Callable[[str], OpenPage | None]
    ) -> None:
        self._services, self._wikis, self._open = services, {wiki_id: change}, open_page
        self._hybrid = services.search.can_use_embeddings()
        self._vectors: dict[str, Vectors] = {}

    def counterparts(self, statement: BriefedStatement) -> list[BriefedStatement]:
        if count_words(statement.text) < _MIN_WORDS or statement.text.startswith("```"):
            return []
        text = self._with_title(statement)
        # Quote marks would ask for the very phrase, and a date for that period: a contradiction has neither.
        query = replace(Query.parse(text, now().date()), phrases=(), period=None)
        hits = self._services.search.find(self._wikis, query, _LIVE_PAGES, _PAGES_SEARCHED + 1, hybrid=self._hybrid)
        candidates = [
            other
            for hit in hits
            if hit.passage.subject.id != statement.page_id
            for other in self._candidates_in(hit, text)
        ]
        scored = [(self._similarity(text, self._with_title(other)), other) for other in candidates]
        threshold = _MIN_SIMILARITY if self._hybrid else _MIN_WORD_OVERLAP
        return [
            other
            for score, other in nlargest(_PAIRS_PER_STATEMENT, scored, key=lambda pair: pair[0])
            if score >= threshold
        ]

    def _candidates_in(self, hit: Hit, text: str) -> list[BriefedStatement]:
        """Return the statements in the hit's passage, and those on its page that share most words with `text`."""
        page = self._open(hit.passage.subject.id)
        claims = claims_of(page) if page and page.page.type != "query" else []
        passage = " ".join(part.text for part in hit.passage.parts)
        by_words = nlargest(_BY_WORDS_PER_PAGE, claims, key=lambda other: _word_overlap(text, other.text))
        return list(dict.fromkeys([*by_words, *(other for other in claims if one_line(other.text)[:60] in passage)]))

    def _with_title(self, statement: BriefedStatement) -> str:
        """Prefix a statement with its page's title, since "It runs on port 80" says little alone."""
        page, text = self._open(statement.page_id), plain(statement.text[:_MAX_CHARACTERS])
        return f"{page.page.title}: {text}" if page else text

    def _similarity(self, text: str, other: str) -> float:
        if self._hybrid:
            with suppress(EmbedderUnavailableError):
                return float(self._vector(text) @ self._vector(other))
        return _word_overlap(text, other)

    def _vector(self, text: str) -> Vectors:
        if text not in self._vectors:
            self._vectors[text] = self._services.embedder.embed([text])[0]
        return self._vectors[text]


def _word_overlap(text: str, other: str) -> float:
    ours, theirs = statement_stems(text), statement_stems(other)
    return len(ours & theirs) / (len(ours | theirs) or 1)
