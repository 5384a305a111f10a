"""The input to one auditor call: a few changed pages, and statements elsewhere that resemble their new ones."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache

from sqlmodel import Session, col, select

from wikifold.base.clock import day, now
from wikifold.base.text import estimate_tokens, shorten
from wikifold.features.dream.audit import progress
from wikifold.features.dream.audit.pairs import PairFinder
from wikifold.features.dream.repairs import address, wording_hash
from wikifold.features.dream.snapshot import claims_of, is_relation_statement
from wikifold.librarian.briefing import relevance
from wikifold.librarian.briefing.pages import read_page
from wikifold.librarian.briefing.text import element, page_text, purpose_text
from wikifold.llm.budgets import Budget
from wikifold.markdown.citations import CITATION_AND_SPACE
from wikifold.markdown.comments import without_comments
from wikifold.markdown.links import refs_in
from wikifold.plans.briefing import BriefedStatement, Briefing, OpenPage
from wikifold.services.context import Services
from wikifold.store.tables import Page, TimelineEntry, Wiki
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.transcripts.visibility import IS_VISIBLE_ENTRY

_PAGES_PER_CALL = 8
_EVENTS_SHOWN = 12
_EVENT_CHARACTERS = 300
_SIMILAR_PAGES = 2  # pages that may have the same subject
_MIN_SIMILARITY = 0.4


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
                for trimmed in relevance.trim([opened], fresh_text, budget.window)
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
            tokens -= relevance.size(statement)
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
            if score >= _MIN_SIMILARITY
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
