"""What one call of the auditor is shown: a few changed pages, and what elsewhere is like their new statements."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache

from sqlmodel import Session, col, select

from wikifold.base.clock import day, now
from wikifold.base.text import estimate_tokens, shorten
from wikifold.features.dream.audit import progress
from wikifold.features.dream.audit.pairs import PairFinder
from wikifold.features.dream.repairs.plan import address, wording_of
from wikifold.features.dream.snapshot import claims_of, is_a_relation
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
_KIN = 2  # pages that may have the same subject
_LEAST_KINSHIP = 0.4


@dataclass
class AuditedPage:
    """A page under audit."""

    change: int
    fresh: list[BriefedStatement]  # not compared before
    compared: set[str]  # wordings, with those of `fresh`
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
        handles = {address(fact): handle for handle, fact in self.briefing.statements.items()}
        parts = purpose_text(self.briefing)
        for opened in self.briefing.open_pages:
            parts.append(page_text(opened, auditing=True))
            if (subject := self.subjects.get(opened.page.id)) and subject.events:
                parts.append(element("timeline", "\n".join(subject.events), page=opened.page.id))
        if self.pairs:
            parts.append(
                element("pairs", "\n".join(" ".join(handles[address(f)] for f in pair) for pair in self.pairs))
            )
        parts.append(element("task", f"Today is {self.today}. Audit these pages: {' '.join(self.subjects)}"))
        return "\n\n".join(parts)


def gather(services: Services, wiki_id: str, budget: Budget, *, alone: bool) -> AuditContext | None:
    """None if nothing is left to audit."""
    with services.database.reading() as session:
        wiki = session.get_one(Wiki, wiki_id)
        dossier = AuditContext(
            Briefing(
                wiki.id, wiki.name, without_comments(wiki.description), without_comments(wiki.guide), wiki.change_count
            ),
            day(now().astimezone(wiki.zone)),
        )
        room = budget.window  # for new statements, each of which brings up to three more
        shown: list[OpenPage] = []
        for page in progress.next_unaudited(session, wiki_id, 1 if alone else _PAGES_PER_CALL):
            opened = read_page(session, page)
            subject = _subject(session, page, opened, budget.window // 2)
            talk = "\n".join(fact.text for fact in subject.fresh)
            relevant = [fact for one in relevance.trim([opened], talk, budget.window) for fact in one.statements]
            part = _part_of(opened, [*subject.fresh, *relevant])
            room -= estimate_tokens(page_text(part)) + estimate_tokens(talk)
            if shown and room < 0:
                break
            shown.append(part)
            dossier.subjects[page.id], dossier.whole[page.id] = subject, opened
    if not shown:
        return None
    for opened in _beside(services, dossier, shown):
        dossier.briefing.open(opened)
    return dossier


def _subject(session: Session, page: Page, opened: OpenPage, tokens: int) -> AuditedPage:
    claims = claims_of(opened)
    compared = progress.compared_wordings(session, page.id) & set(map(wording_of, claims))
    fresh: list[BriefedStatement] = []
    for fact in claims:
        if wording_of(fact) not in compared and (tokens > 0 or not fresh):
            fresh.append(fact)
            compared.add(wording_of(fact))
            tokens -= relevance.size(fact)
    # Tallies of what was filed say nothing that a summary could disagree with.
    telling = col(TimelineEntry.by_hand) | col(TimelineEntry.statement_id).is_not(None)
    latest = select(TimelineEntry).where(TimelineEntry.page_id == page.id, telling, IS_VISIBLE_ENTRY)
    entries = session.exec(latest.order_by(col(TimelineEntry.at).desc(), col(TimelineEntry.id)).limit(_EVENTS_SHOWN))
    events = [
        f"{entry.day}: {shorten(CITATION_AND_SPACE.sub('', without_comments(entry.event)), _EVENT_CHARACTERS)}"
        for entry in entries
    ]
    return AuditedPage(page.change, fresh, compared, compared.issuperset(map(wording_of, claims)), events[::-1])


def _part_of(whole: OpenPage, facts: list[BriefedStatement]) -> OpenPage:
    """The page with only these statements, in its own order."""
    wanted = set(facts)
    kept = [fact for fact in whole.statements if fact in wanted]
    return replace(whole, statements=kept, hidden=len(whole.statements) - len(kept))


def _beside(services: Services, dossier: AuditContext, shown: list[OpenPage]) -> list[OpenPage]:
    """The audited pages, and as much of others as they need to be compared with. Fills in the dossier's pairs."""
    wiki_id = dossier.briefing.wiki_id

    @cache
    def open_page(page_id: str) -> OpenPage | None:
        if page_id in dossier.subjects:
            return dossier.whole[page_id]
        with services.database.reading() as session:
            page = session.exec(select(Page).where(Page.id == page_id, LISTED)).first()
            return read_page(session, page) if page and page.wiki_id == wiki_id else None

    finder = PairFinder(services, wiki_id, dossier.briefing.change, open_page)
    wanted: dict[str, list[BriefedStatement]] = defaultdict(
        list, {part.page.id: list(part.statements) for part in shown}
    )
    pairs = {}
    for part in shown:
        for fact in dossier.subjects[part.page.id].fresh:
            for other in finder.counterparts(fact):
                pairs[frozenset((fact, other))] = (fact, other)
                wanted[other.page_id].append(other)
        about = f"{part.page.title}. {part.summary or part.page.summary}"
        kin = [one for one, score in services.search.related_pages(wiki_id, about, _KIN + 1) if score >= _LEAST_KINSHIP]
        related = [ref.target for fact in filter(is_a_relation, part.statements) for ref in refs_in(fact.text)]
        for page_id in [*kin, *related[:_PAGES_PER_CALL]]:
            wanted.setdefault(page_id, [])
    dossier.pairs = list(pairs.values())
    dossier.whole = {page_id: whole for page_id in wanted if (whole := open_page(page_id))}
    return [_part_of(whole, wanted[page_id]) for page_id, whole in dossier.whole.items()]
