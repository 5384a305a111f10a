"""Builds a job's briefing from the database and from search."""

import re
import threading
from collections.abc import Iterable
from dataclasses import replace

from cachetools import LRUCache, cachedmethod
from sqlmodel import Session, col, select

from wikifold.base.text import estimate_tokens, name_key
from wikifold.librarian.briefing import relevance
from wikifold.librarian.briefing.pages import listed, read_page
from wikifold.librarian.briefing.self_quotes import mask_echoes
from wikifold.librarian.briefing.windows import WindowCut, cut_window, earlier_messages
from wikifold.llm.budgets import Budget
from wikifold.markdown.comments import without_comments
from wikifold.plans.briefing import BriefedStatement, Briefing, KnownEntity, ListedPage, OpenPage, Window
from wikifold.plans.jobs import Job
from wikifold.plans.staleness import StaleError, place_of, transcripts_at
from wikifold.services.context import Services
from wikifold.store.tables import Alias, Evidence, Page, Transcript, Wiki
from wikifold.wiki.entities.registry import entities_of
from wikifold.wiki.pages.lookup import LISTED, pages_by_id, pages_by_title
from wikifold.wiki.receipts import stored_receipt

_OPEN_PAGES = 5
_RELATED_PAGES = 15
_LISTED_PAGE_TOKENS = 12  # its id and length
_ENTITIES_SHOWN = 20
_LATIN_WORD = re.compile(r"[a-z0-9]+")


class Briefer:
    def __init__(self, services: Services) -> None:
        self._services = services
        # Consecutive transcripts mostly open the same pages, of which one has changed.
        self._opened: LRUCache[object, OpenPage] = LRUCache(maxsize=64)
        self._lock = threading.Lock()

    def brief(self, job: Job, budget: Budget) -> Briefing:
        with self._services.database.reading() as session:
            wiki = session.get(Wiki, job.wiki_id)
            if wiki is None:
                raise StaleError
            transcripts = transcripts_at(session, job.places)
            cuts = [cut_window(session, transcript, budget.window) for transcript in transcripts]
            # Read before searching, so that whatever search might miss counts as having changed since the briefing.
            briefing = Briefing(
                wiki.id, wiki.name, without_comments(wiki.description), without_comments(wiki.guide), wiki.change_count
            )
            briefing.ends = [cut.end for cut in cuts]
        talk = "\n".join(f"{transcript.title}\n{cut.text}" for transcript, cut in zip(transcripts, cuts, strict=True))
        has_words = any(cut.messages for cut in cuts)
        related = dict(self._services.search.related_pages(wiki.id, talk, _RELATED_PAGES)) if has_words else {}

        with self._services.database.reading() as session:
            related = _by_fit(session, related, talk)
            filed_on = {transcript.id: _filed_on(session, transcript) for transcript in transcripts}
            continued = [page_id for page_ids in filed_on.values() for page_id in page_ids[-2:]]
            wanted = [*list(related)[:_OPEN_PAGES], *continued, *_speakers_pages(session, wiki.id, cuts)]
            # A saved answer is a record of its day, and no home for news.
            homes = [
                page for page in _load(session, wiki.id, wanted or [job.page_id]) if page.type != "query" or job.page_id
            ]
            pages = [replace(self._read(session, page), score=related.get(page.id, 0)) for page in homes]
            if job.page_id and not pages:
                raise StaleError
            on_pages = [page.summary for page in pages]
            on_pages += [fact.text for page in pages for fact in page.statements if fact.by_hand]
            for transcript, cut in zip(transcripts, cuts, strict=True):
                briefing.windows.append(_window(session, briefing, transcript, cut, filed_on[transcript.id], on_pages))
            if job.places:
                pages = _without_quotes_to_refile(session, pages, transcripts)
                pages = relevance.trim(pages, talk, budget.statements + sum(cut.tokens for cut in cuts) // 3)
            for page in pages:
                briefing.open(page)
            _list_pages(session, briefing, list(related), budget.page_list)
            briefing.entities = _entities(session, wiki.id, talk)
        return briefing

    def open_page(self, briefing: Briefing, page_id: str) -> OpenPage | None:
        """Add a whole page to a briefing, for a planner that asks to read it."""
        with self._services.database.reading() as session:
            found = _load(session, briefing.wiki_id, [page_id])
            return briefing.open(self._read(session, found[0])) if found else None

    def find_pages(self, briefing: Briefing, query: str) -> list[ListedPage]:
        """Search for a planner, adding what is found to the briefing's page list."""
        related = dict(self._services.search.related_pages(briefing.wiki_id, query, _RELATED_PAGES))
        with self._services.database.reading() as session:
            best = list(_by_fit(session, related, query))[:_OPEN_PAGES]
            found = [listed(page) for page in _load(session, briefing.wiki_id, best)]
        briefing.pages += [page for page in found if page not in briefing.pages]
        return found

    @cachedmethod(
        lambda self: self._opened,
        key=lambda _self, _session, page: (page.id, page.change, page.updated_at),
        lock=lambda self: self._lock,
    )
    def _read(self, session: Session, page: Page) -> OpenPage:
        return read_page(session, page)


def _by_fit(session: Session, scores: dict[str, float], talk: str) -> dict[str, float]:
    titles = session.exec(select(Page.id, Page.title).where(col(Page.id).in_(scores)))
    return relevance.by_fit(scores, dict(titles.all()), talk)


def _load(session: Session, wiki_id: str, ids: Iterable[str]) -> list[Page]:
    """The live pages among these, in their order."""
    wanted = list(dict.fromkeys(ids))
    found = {page.id: page for page in session.exec(select(Page).where(col(Page.id).in_(wanted), LISTED))}
    return [found[page_id] for page_id in wanted if page_id in found and found[page_id].wiki_id == wiki_id]


def _speakers_pages(session: Session, wiki_id: str, cuts: list[WindowCut]) -> list[str]:
    speakers = {name_key(message.speaker) for cut in cuts for message in cut.messages}
    return [page.id for page in pages_by_title(session, wiki_id, speakers).values() if page.type == "person"]


def _filed_on(session: Session, transcript: Transcript) -> list[str]:
    touched = [page.page_id for page in stored_receipt(transcript).pages]
    found = pages_by_id(session, transcript.wiki_id, touched)
    return [found[page_id].id for page_id in touched if page_id in found]


def _window(
    session: Session,
    briefing: Briefing,
    transcript: Transcript,
    cut: WindowCut,
    filed_on: list[str],
    on_pages: list[str],
) -> Window:
    # The first transcript's labels are its message numbers, and those that share its briefing count on from there.
    shift = max(briefing.messages) + 1 - cut.messages[0].number if briefing.messages and cut.messages else 0
    messages = [replace(message, label=message.number + shift) for message in cut.messages]
    return Window(
        transcript_id=transcript.id,
        title=transcript.title,
        messages=mask_echoes(session, briefing.wiki_id, messages, on_pages),
        earlier=earlier_messages(session, place_of(transcript)),
        filed_on=filed_on,
    )


def _without_quotes_to_refile(session: Session, pages: list[OpenPage], transcripts: list[Transcript]) -> list[OpenPage]:
    """When a model files what the local librarian quoted, those quotes are about to go, so it must not lean on them."""
    transcript_ids = [transcript.id for transcript in transcripts if transcript.refiling]
    if not transcript_ids:
        return pages
    own = set(session.exec(select(Evidence.statement_id).where(col(Evidence.transcript_id).in_(transcript_ids))))

    def stays(fact: BriefedStatement) -> bool:
        return fact.by_hand or not fact.quoted or fact.statement_id not in own

    return [replace(page, statements=list(filter(stays, page.statements))) for page in pages]


def _list_pages(session: Session, briefing: Briefing, related: list[str], tokens: int) -> None:
    """The related pages, then the most recently changed, for as long as there is room."""
    heads = select(Page.id, Page.title, Page.type, Page.shelf).add_columns(col(Page.summary), col(Page.words))
    in_wiki = heads.where(col(Page.wiki_id) == briefing.wiki_id, LISTED)
    most = tokens // _LISTED_PAGE_TOKENS + 1
    connection = session.connection()
    pages = {
        row.id: ListedPage(*row) for row in connection.execute(in_wiki.order_by(col(Page.change).desc()).limit(most))
    }
    briefing.all_pages_listed = len(pages) < most
    if missing := [page_id for page_id in related if page_id not in pages]:
        pages |= {
            row.id: ListedPage(*row) for row in connection.execute(heads.where(col(Page.id).in_(missing), LISTED))
        }
    for page_id in dict.fromkeys([*related, *pages]):
        if (page := pages.get(page_id)) and page.type != "query":
            tokens -= estimate_tokens(page.title) + _LISTED_PAGE_TOKENS
            if tokens < 0:
                briefing.all_pages_listed = False
                break
            briefing.pages.append(page)


def _entities(session: Session, wiki_id: str, talk: str) -> list[KnownEntity]:
    """The registered entities that the talk mentions by any of their names."""
    registered = (Alias.wiki_id == wiki_id, col(Alias.entity_id).is_not(None))
    names = session.exec(select(Alias.key, Alias.entity_id).where(*registered)).all()
    said = name_key(talk) if names else ""
    words = set(_LATIN_WORD.findall(said))
    # The set test is quick, and keeps "Al" from being found in "also".
    mentioned = [entity for key, entity in names if words.issuperset(_LATIN_WORD.findall(key)) and key in said]
    shown = list(dict.fromkeys(filter(None, mentioned)))[:_ENTITIES_SHOWN]
    found = entities_of(session, wiki_id, shown) if shown else []
    return [KnownEntity(entity.name, entity.aliases, entity.page_id or "") for entity in found]
