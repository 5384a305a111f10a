"""The operation that lists a wiki's statements by kind, state, owner and date."""

import heapq
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice
from typing import Any, get_args

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter
from sqlalchemy import text, tuple_
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_wiki
from wikifold.base.clock import UNDATED, now, stored_in_zone
from wikifold.base.language.terms import fold
from wikifold.base.text import Name
from wikifold.base.vocabulary import Progress, StatementKind
from wikifold.markdown.links import plain, refs_in
from wikifold.services.context import RequestContext
from wikifold.store.paging import Cursor, batches, decode_cursor, encode_cursor, within_budget
from wikifold.store.tables import Evidence, Page, Statement, Wiki, in_zone
from wikifold.store.tables.pages import HAS_CHECKBOX, SHOWS_PROGRESS
from wikifold.wiki.entities import registry
from wikifold.wiki.pages.lookup import LISTED, pages_by_id
from wikifold.wiki.pages.statements import (
    WITH_CHECKBOX,
    PageStatement,
    ShownState,
    disputed_statements,
    rows_by_page,
    statements_on,
)

_Position = tuple[datetime, str]

_PER_REPLY = 100
_FIELD_CHARACTERS = 200  # of a statement's fields other than its text and its page's title
_CURSOR = TypeAdapter(tuple[AwareDatetime, Name])
_BETWEEN_NAMES = re.compile(r"[,&/+]| and ")
_WORD = re.compile(r"\w+")


def _optional(description: str | None = None) -> Any:
    return Field(default=None, exclude_if=lambda value: not value, description=description)


class ListedStatement(BaseModel):
    text: str
    kind: StatementKind
    state: ShownState | None
    progress: Progress | None = _optional("What the checkbox of a disputed task or question shows.")
    owner: str | None = _optional()
    due: date | None = _optional()
    overdue: bool | None = _optional()
    as_of: date | None = Field(description="When it was true, last said or written. Unset if it is undated.")
    page_id: str
    page_title: str
    source: str | None = Field(description="The latest message that it rests on.")
    speaker: str | None = Field(description="Unset if the words are those of a person who edited the page.")


class StatementList(BaseModel):
    statements: list[ListedStatement]
    next_cursor: str | None


def list_statements(
    ctx: RequestContext,
    wiki: WikiName,
    kind: StatementKind | None = None,
    state: ShownState | None = None,
    owner: Name | None = None,
    since: date | None = None,
    cursor: Cursor = None,
) -> StatementList:
    """List current statements, newest first: open tasks or questions, decisions, rules, or what is disputed."""
    before = decode_cursor(_CURSOR, cursor) if cursor else None
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        is_owner = _name_matcher(session, row.id, owner) if owner else None
        # Nobody owns a decision or a rule, so there the name is that of whoever said it.
        by_speaker = kind is not None and kind not in WITH_CHECKBOX
        kinds = [kind] if kind else WITH_CHECKBOX if owner else get_args(StatementKind)
        candidates = _StatementReader(session, row.id, before, since).newest_first(kinds, state)
        if is_owner and not by_speaker:
            candidates = (found for found in candidates if found.task and is_owner(found.task.owner))
        matches = (
            (found, listed)
            for found, listed in _describe(session, row, candidates)
            if not since or (listed.as_of and listed.as_of >= since)
            if not (is_owner and by_speaker) or is_owner(listed.speaker or "")
        )
        selected, has_more = within_budget(
            matches, lambda match: len(match[1].text + match[1].page_title) + _FIELD_CHARACTERS, _PER_REPLY
        )
    next_cursor = encode_cursor(_CURSOR, _position(selected[-1][0])) if has_more else None
    return StatementList(statements=[listed for _, listed in selected], next_cursor=next_cursor)


def _position(statement: PageStatement) -> _Position:
    return statement.said_at, statement.key


class _StatementReader:
    """Finds statements by way of indexes, and reads each page that they stand on once."""

    def __init__(self, session: Session, wiki_id: str, before: _Position | None, since: date | None) -> None:
        self._session = session
        self._wiki_id = wiki_id
        self._before = before
        # A day begins at different moments for different speakers, so this leaves the exact test to the caller.
        self._earliest = max(datetime.combine(since or date.min, time(), UTC), UNDATED) - timedelta(days=1)
        self._disputed = disputed_statements(session, wiki_id)
        self._pages: dict[str, dict[str, PageStatement]] = {}

    def newest_first(self, kinds: Collection[StatementKind], state: ShownState | None) -> Iterator[PageStatement]:
        if state == "disputed":
            return self._on_pages(set(self._disputed.values()), kinds, state)
        streams = [] if state else [self._of_kind(kind) for kind in kinds if kind not in WITH_CHECKBOX]
        if task_kinds := [kind for kind in kinds if kind in WITH_CHECKBOX]:
            # A checkbox may have no row, so these are found by their pages.
            query = select(Page.id).where(Page.wiki_id == self._wiki_id, text(f"({HAS_CHECKBOX})"))
            page_ids = self._session.exec(query.where(text(f"({SHOWS_PROGRESS[state]})")) if state else query).all()
            streams.append(self._on_pages(page_ids, task_kinds, state))
        return heapq.merge(*streams, key=_position, reverse=True)

    def _on_pages(
        self, page_ids: Collection[str], kinds: Collection[StatementKind], state: ShownState | None
    ) -> Iterator[PageStatement]:
        self._read(page_ids)
        matches = (
            found
            for page_id in page_ids
            for found in self._pages[page_id].values()
            if found.kind in kinds and (not state or state in found.states) and found.said_at >= self._earliest
            if not self._before or _position(found) < self._before
        )
        return iter(sorted(matches, key=_position, reverse=True))

    def _of_kind(self, kind: StatementKind) -> Iterator[PageStatement]:
        order = (col(Statement.said_at), col(Statement.id))
        query = select(*order, Statement.page_id).order_by(*(column.desc() for column in order)).limit(_PER_REPLY + 1)
        query = query.where(Statement.wiki_id == self._wiki_id, Statement.kind == kind, Statement.state == "current")
        query, before = query.where(Statement.said_at >= self._earliest), self._before
        while rows := self._session.exec(query.where(tuple_(*order) < before) if before else query).all():
            self._read({page_id for _, _, page_id in rows})
            on_pages = (self._pages[page_id].get(statement_id) for _, statement_id, page_id in rows)
            yield from (found for found in on_pages if found and found.kind == kind)
            before = rows[-1][0], rows[-1][1]

    def _read(self, page_ids: Collection[str]) -> None:
        for batch in batches([page_id for page_id in page_ids if page_id not in self._pages]):
            self._pages |= {page_id: {} for page_id in batch}
            rows = rows_by_page(self._session, batch)
            for page in self._session.exec(select(Page).where(col(Page.id).in_(batch), LISTED)).all():
                self._pages[page.id] = {
                    found.key: found for found in statements_on(page, rows[page.id], self._disputed)
                }


def _describe(
    session: Session, wiki: Wiki, statements: Iterator[PageStatement]
) -> Iterator[tuple[PageStatement, ListedStatement]]:
    """Give statements their sources, and the titles of the pages that they link to."""
    today = now().astimezone(wiki.zone).date()
    while batch := list(islice(statements, _PER_REPLY + 1)):
        query = select(Evidence).where(col(Evidence.statement_id).in_([found.key for found in batch if found.row_id]))
        by_age = sorted(session.exec(query), key=lambda source: (source.dated_at, source.message))
        latest = {source.statement_id: source for source in by_age}
        links = {found.key: [ref.target for ref in refs_in(found.text) if ref.kind == "Page"] for found in batch}
        linked = pages_by_id(session, wiki.id, {page_id for page_ids in links.values() for page_id in page_ids})
        for found in batch:
            words, source, task = found.text, latest.get(found.key), found.task
            for page_id in linked.keys() & links[found.key]:
                words = re.sub(rf"(?<!\]\()Page:{page_id}", linked[page_id].title.replace("\\", r"\\"), words)
            is_sources_date = source and source.dated_at == found.said_at
            said_at = (
                in_zone(found.said_at, source.utc_offset)
                if source and is_sources_date
                else stored_in_zone(found.said_at, wiki.zone)
            )
            listed = ListedStatement(
                text=words,
                kind=found.kind,
                state=next(iter(found.states), None),
                progress=task.progress if task and found.disputed else None,
                owner=task and plain(task.owner),
                due=task and task.due,
                overdue=bool(task and task.progress == "open" and task.due and task.due < today),
                as_of=None if found.said_at == UNDATED else said_at.date(),
                page_id=found.page.id,
                page_title=found.page.title,
                source=source and f"Transcript:{source.transcript_id}#m{source.message}",
                speaker=source.speaker if source and not found.by_hand else None,
            )
            yield found, listed


def _name_matcher(session: Session, wiki_id: str, name: str) -> Callable[[str], bool]:
    """A test of whether some names include this one: in any case, in part, or as the registry also knows it."""
    typed = _words(name)
    entity_ids = [entity.id for entity in registry.entities_named(session, wiki_id, name)]
    aliases = [_words(alias) for entity in registry.entities_of(session, wiki_id, entity_ids) for alias in entity.names]

    def includes(names: str) -> bool:
        each = filter(None, map(_words, [names, *_BETWEEN_NAMES.split(names)]))
        return bool(typed) and any(set(typed) <= set(words) or words in (typed[:1], *aliases) for words in each)

    return includes


def _words(name: str) -> Sequence[str]:
    return _WORD.findall(fold(name))
