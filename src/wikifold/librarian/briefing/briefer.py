"""Builds a job's briefing from the database and from search."""

import re
import threading
from collections.abc import Iterable
from dataclasses import replace

from cachetools import LRUCache, cachedmethod
from sqlmodel import Session, col, select

from wikifold.base.language.terms import count_stems, statement_stems
from wikifold.base.text import estimate_tokens, name_key
from wikifold.base.vocabulary import PEOPLE_AND_ORGANISATIONS
from wikifold.librarian.briefing.pages import focus, rank_pages, read_page, to_listed_page, trim
from wikifold.librarian.briefing.self_quotes import mask_self_quotes
from wikifold.librarian.briefing.windows import WindowCut, cut_window, earlier_messages
from wikifold.llm.budgets import Budget
from wikifold.markdown.comments import without_comments
from wikifold.plans.briefing import Briefing, KnownEntity, ListedPage, OpenPage, Window
from wikifold.plans.jobs import Job
from wikifold.plans.staleness import StaleError, cursor_of, transcripts_at
from wikifold.services.context import Services
from wikifold.store.tables import Alias, Evidence, Page, Statement, Transcript, Wiki
from wikifold.wiki.entities.registry import Registered, entities_of, is_page_of
from wikifold.wiki.entities.scanning import name_pattern
from wikifold.wiki.pages.lookup import LISTED, pages_by_id, pages_by_name, pages_by_title
from wikifold.wiki.receipts import stored_receipt

_OPEN_PAGES = 5
_RELATED_PAGES = 15
_OPEN_ITEMS_COMPARED = 300
_LISTED_PAGE_TOKENS = 12  # its id and length
_ENTITIES_SHOWN = 20
_RECURS_FROM = 2  # statements, from before this conversation
_LATIN_WORD = re.compile(r"[a-z0-9]+")


class Briefer:
    def __init__(self, services: Services) -> None:
        self._services = services
        # Consecutive transcripts mostly open the same pages, of which one has changed.
        self._page_cache: LRUCache[object, OpenPage] = LRUCache(maxsize=64)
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
        text = "\n".join(f"{transcript.title}\n{cut.text}" for transcript, cut in zip(transcripts, cuts, strict=True))
        has_words = any(cut.messages for cut in cuts)
        related = dict(self._services.search.related_pages(wiki.id, text, _RELATED_PAGES)) if has_words else {}

        with self._services.database.reading() as session:
            related = _rank_pages(session, related, text)
            filed_on = {transcript.id: _pages_filed_on(session, transcript) for transcript in transcripts}
            likely = [page_id for page_ids in filed_on.values() for page_id in page_ids[-2:]]
            likely += _speakers_pages(session, wiki.id, cuts)
            page_ids_to_open = [*list(related)[:_OPEN_PAGES], *likely]
            if has_words:
                page_ids_to_open += _pages_with_open_items(session, wiki.id, text)
            # A saved answer records what was known on its day, so nothing new is filed on it.
            stored_pages = [
                page
                for page in _load_pages(session, wiki.id, page_ids_to_open or [job.page_id])
                if page.type != "query" or job.page_id
            ]
            pages = [replace(self._read_page(session, page), score=related.get(page.id, 0)) for page in stored_pages]
            if job.page_id and not pages:
                raise StaleError
            briefing.is_refiling = any(transcript.refiling for transcript in transcripts)
            # A summary may quote the very conversation that is being filed again.
            page_texts = [] if briefing.is_refiling else [page.summary for page in pages]
            page_texts += [statement.text for page in pages for statement in page.statements if statement.by_hand]
            for transcript, cut in zip(transcripts, cuts, strict=True):
                briefing.windows.append(
                    _build_window(session, briefing, transcript, cut, filed_on[transcript.id], page_texts)
                )
            briefing.entities = _known_entities(session, briefing, text, pages)
            if job.places:
                pages = [self._without_quotes_to_refile(session, briefing, page) for page in pages]
                pages = focus(pages, text, [*list(related)[:1], *likely]) if budget.for_reading else pages
                pages = trim(pages, text, budget.statements + sum(cut.tokens for cut in cuts) // 3)
            for page in pages:
                briefing.open(page)
            _list_pages(session, briefing, list(related), budget.page_list)
        return briefing

    def open_page(self, briefing: Briefing, page_id: str) -> OpenPage | None:
        """Add a whole page to a briefing, for a planner that asks to read it."""
        with self._services.database.reading() as session:
            pages = _load_pages(session, briefing.wiki_id, [page_id])
            if not pages:
                return None
            return briefing.open(self._without_quotes_to_refile(session, briefing, self._read_page(session, pages[0])))

    def find_pages(self, briefing: Briefing, query: str) -> list[ListedPage]:
        """Search for a planner, adding what is found to the briefing's page list."""
        related = dict(self._services.search.related_pages(briefing.wiki_id, query, _RELATED_PAGES))
        with self._services.database.reading() as session:
            best = list(_rank_pages(session, related, query))[:_OPEN_PAGES]
            pages = [to_listed_page(page) for page in _load_pages(session, briefing.wiki_id, best)]
        briefing.pages += [page for page in pages if page not in briefing.pages]
        return pages

    def _without_quotes_to_refile(self, session: Session, briefing: Briefing, page: OpenPage) -> OpenPage:
        """Hide the quotes that are about to be withdrawn, so that nothing is filed by their example."""
        if not briefing.is_refiling:
            return page
        # The local librarian withdraws a transcript's quotes all at once, and a model a window at a time.
        is_waiting = (col(Transcript.next_number) == 1) & (col(Transcript.next_offset) == 0)
        in_hand = [window.transcript_id for window in briefing.windows if self._services.settings.has_model]
        query = select(Evidence.statement_id).join(Statement).join(Transcript).where(Statement.page_id == page.page.id)
        if not self._services.settings.has_model:  # it leaves closed tasks, and must see them to open none again
            query = query.where(col(Statement.progress).is_(None) | (col(Statement.progress) == "open"))
        refiled = set(session.exec(query.where(col(Transcript.refiling), is_waiting | col(Transcript.id).in_(in_hand))))
        kept = [each for each in page.statements if each.by_hand or not each.quoted or each.statement_id not in refiled]
        return replace(page, statements=kept)

    @cachedmethod(
        lambda self: self._page_cache,
        key=lambda _self, _session, page: (page.id, page.change, page.updated_at),
        lock=lambda self: self._lock,
    )
    def _read_page(self, session: Session, page: Page) -> OpenPage:
        return read_page(session, page)


def _rank_pages(session: Session, scores: dict[str, float], text: str) -> dict[str, float]:
    titles = session.exec(select(Page.id, Page.title).where(col(Page.id).in_(scores)))
    return rank_pages(scores, dict(titles.all()), text)


def _load_pages(session: Session, wiki_id: str, ids: Iterable[str]) -> list[Page]:
    """The listed pages with these ids, in the order given."""
    page_ids = list(dict.fromkeys(ids))
    pages = {page.id: page for page in session.exec(select(Page).where(col(Page.id).in_(page_ids), LISTED))}
    return [pages[page_id] for page_id in page_ids if page_id in pages and pages[page_id].wiki_id == wiki_id]


def _speakers_pages(session: Session, wiki_id: str, cuts: list[WindowCut]) -> list[str]:
    speakers = {name_key(message.speaker) for cut in cuts for message in cut.messages}
    return [page.id for page in pages_by_title(session, wiki_id, speakers).values() if page.type == "person"]


def _pages_with_open_items(session: Session, wiki_id: str, text: str) -> list[str]:
    """The pages whose open tasks and questions share the most words with the text; of equals, the latest."""
    is_open = (
        col(Statement.kind).in_(("task", "question")),
        Statement.progress == "open",
        Statement.state == "current",
    )
    query = select(Statement.page_id, Statement.text).where(Statement.wiki_id == wiki_id, *is_open)
    items = session.exec(query.order_by(col(Statement.said_at).desc()).limit(_OPEN_ITEMS_COMPARED)).all()
    stems = count_stems(text).keys() if items else set()
    ranked = sorted(items, key=lambda item: -len(statement_stems(item[1]) & stems))
    return list(dict.fromkeys(page_id for page_id, _ in ranked))[:_OPEN_PAGES]


def _pages_filed_on(session: Session, transcript: Transcript) -> list[str]:
    page_ids = [page.page_id for page in stored_receipt(transcript).pages]
    pages = pages_by_id(session, transcript.wiki_id, page_ids)
    return [pages[page_id].id for page_id in page_ids if page_id in pages]


def _build_window(
    session: Session,
    briefing: Briefing,
    transcript: Transcript,
    cut: WindowCut,
    filed_on: list[str],
    page_texts: list[str],
) -> Window:
    # The first transcript's labels are its message numbers, and those that share its briefing count on from there.
    shift = max(briefing.messages) + 1 - cut.messages[0].number if briefing.messages and cut.messages else 0
    messages = [replace(message, label=message.number + shift) for message in cut.messages]
    return Window(
        transcript_id=transcript.id,
        title=transcript.title,
        messages=mask_self_quotes(session, briefing.wiki_id, messages, page_texts),
        earlier=earlier_messages(session, cursor_of(transcript)),
        filed_on=filed_on,
        has_more=cut.end.number <= transcript.last_number,
    )


def _list_pages(session: Session, briefing: Briefing, related: list[str], tokens: int) -> None:
    """Fill the briefing's page list: related pages, then the most recently changed, while there is room."""
    columns = select(Page.id, Page.title, Page.type, Page.shelf).add_columns(col(Page.summary), col(Page.words))
    in_wiki = columns.where(col(Page.wiki_id) == briefing.wiki_id, LISTED)
    limit = tokens // _LISTED_PAGE_TOKENS + 1
    connection = session.connection()
    pages = {
        row.id: ListedPage(*row) for row in connection.execute(in_wiki.order_by(col(Page.change).desc()).limit(limit))
    }
    briefing.all_pages_listed = len(pages) < limit
    if missing := [page_id for page_id in related if page_id not in pages]:
        pages |= {
            row.id: ListedPage(*row) for row in connection.execute(columns.where(col(Page.id).in_(missing), LISTED))
        }
    for page_id in dict.fromkeys([*related, *pages]):
        if (page := pages.get(page_id)) and page.type != "query":
            tokens -= estimate_tokens(page.title) + _LISTED_PAGE_TOKENS
            if tokens < 0:
                briefing.all_pages_listed = False
                break
            briefing.pages.append(page)


def _known_entities(session: Session, briefing: Briefing, text: str, pages: list[OpenPage]) -> list[KnownEntity]:
    """The entities that the conversation mentions, and its speakers who need a page.

    Somebody recurs if the likely pages speak of them already, which takes no look at the rest of the wiki.
    """
    statements = [statement.text for page in pages for statement in page.statements if not statement.quoted]

    def needs_page(names: list[str]) -> bool:
        pattern = name_pattern(names)
        if sum(bool(pattern.search(statement)) for statement in statements) < _RECURS_FROM:
            return False
        named = pages_by_name(session, briefing.wiki_id, set(map(name_key, names))).values()
        heads = [(page.title, page.type) for page in named] + [(page.page.title, page.page.type) for page in pages]
        return not any(page.type == "person" for page in named) and not any(is_page_of(names, *head) for head in heads)

    speakers = dict.fromkeys(
        message.speaker
        for message in briefing.messages.values()
        if message.role != "assistant" and name_key(message.speaker) != name_key(message.role)
    )
    entities = _mentioned_entities(session, briefing.wiki_id, "\n".join([text, *speakers]))
    known = [
        KnownEntity(
            entity.name,
            entity.aliases,
            entity.page_id or "",
            entity.type in PEOPLE_AND_ORGANISATIONS and needs_page(entity.names),
        )
        for entity in entities
    ]
    registered = {name_key(name) for entity in entities for name in entity.names}
    unregistered = [name for name in speakers if name_key(name) not in registered][:_ENTITIES_SHOWN]
    return known + [KnownEntity(name, [], "", needs_page=True) for name in unregistered if needs_page([name])]


def _mentioned_entities(session: Session, wiki_id: str, text: str) -> list[Registered]:
    """The registered entities that the conversation mentions by any of their names."""
    registered = (Alias.wiki_id == wiki_id, col(Alias.entity_id).is_not(None))
    names = session.exec(select(Alias.key, Alias.entity_id).where(*registered)).all()
    text_key = name_key(text) if names else ""
    words = set(_LATIN_WORD.findall(text_key))
    # The set test is quick, and keeps "Al" from being found in "also".
    mentioned = [entity for key, entity in names if words.issuperset(_LATIN_WORD.findall(key)) and key in text_key]
    entity_ids = list(dict.fromkeys(filter(None, mentioned)))[:_ENTITIES_SHOWN]
    return entities_of(session, wiki_id, entity_ids) if entity_ids else []
