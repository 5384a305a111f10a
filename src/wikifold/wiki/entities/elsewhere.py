"""What the rest of a wiki says of a page's subject. It is made on reading, so no statement is ever copied."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import bindparam
from sqlmodel import Session, col, or_, select

from wikifold.base.text import name_key, shorten
from wikifold.base.vocabulary import PEOPLE_AND_ORGANISATIONS
from wikifold.markdown.document import Document, is_filed_relation
from wikifold.markdown.tasks import read_task
from wikifold.store.tables import Alias, Link, Page, Statement
from wikifold.wiki.entities.registry import entities_named, entities_of
from wikifold.wiki.entities.scanning import name_pattern
from wikifold.wiki.graph import IncomingRelation, incoming_relations
from wikifold.wiki.pages.lookup import LISTED, spell_out

_TASKS_SHOWN = 20
_MENTIONS_SHOWN = 10
_CHARACTERS = 240
_MAX_NAMES = 20
# Only so many of the latest statements, and of the latest tasks, are read, so that the cost is the same in any wiki.
_STATEMENTS_READ = 5_000
_LINKING_PAGES_READ = 50
_CANDIDATES_READ = 200

_IN_WIKI = select(Statement.id).where(Statement.wiki_id == bindparam("wiki")).limit(_STATEMENTS_READ)
_LATEST = _IN_WIKI.order_by(col(Statement.change).desc())
_LATEST_TASKS = _IN_WIKI.where(Statement.kind == "task").order_by(col(Statement.said_at).desc())
_ON_LINKING_PAGES = select(Statement.id).where(
    col(Statement.page_id).in_(
        select(Link.page_id)
        .where(Link.wiki_id == bindparam("wiki"), Link.target == bindparam("page"))
        .limit(_LINKING_PAGES_READ)
    )
)


class Excerpt(BaseModel):
    text: str
    page_id: str
    title: str


class Elsewhere(BaseModel):
    relations: list[IncomingRelation] = Field(exclude_if=lambda items: not items, default=[])
    open_tasks: list[Excerpt] = Field(exclude_if=lambda items: not items, default=[])
    mentions: list[Excerpt] = Field(exclude_if=lambda items: not items, default=[], description="The latest.")


def read_elsewhere(session: Session, page: Page) -> Elsewhere | None:
    """The relations that lead to a page; and for a person or an organisation, their tasks and mentions too."""
    elsewhere = Elsewhere(relations=incoming_relations(session, page))
    if page.type in PEOPLE_AND_ORGANISATIONS:
        names = _names_of(session, page)
        elsewhere.open_tasks = _excerpts(session, _open_tasks(session, page, names), _TASKS_SHOWN)
        elsewhere.mentions = _excerpts(session, _mentions(session, page, names), _MENTIONS_SHOWN)
    return elsewhere if elsewhere.relations or elsewhere.open_tasks or elsewhere.mentions else None


def _names_of(session: Session, page: Page) -> list[str]:
    names = [page.title, *session.exec(select(Alias.name).where(Alias.page_id == page.id).order_by(col(Alias.id)))]
    namesakes = entities_named(session, page.wiki_id, page.title)
    if len(namesakes) == 1 and namesakes[0].page_id is None:  # it was registered before it had a page
        names += [name for entity in entities_of(session, page.wiki_id, [namesakes[0].id]) for name in entity.names]
    return [*list(dict.fromkeys(names))[:_MAX_NAMES], f"Page:{page.id}"]


def _open_tasks(session: Session, page: Page, names: list[str]) -> Iterator[tuple[Page, str]]:
    keys = set(map(name_key, names))
    is_open_task = (col(Statement.id).in_(_LATEST_TASKS), Statement.progress == "open")
    for other, text, _ in _statements_naming(session, page, names, *is_open_task):
        if (task := read_task(text)) and not keys.isdisjoint(map(name_key, re.split(r",| and |&", task.owner))):
            yield other, task.words + (f" (due {task.due})" if task.due else "")


def _mentions(session: Session, page: Page, names: list[str]) -> Iterator[tuple[Page, str]]:
    pattern = name_pattern(names)
    is_near = or_(col(Statement.id).in_(_LATEST), col(Statement.id).in_(_ON_LINKING_PAGES))
    for other, text, quoted in _statements_naming(session, page, names, is_near, col(Statement.progress).is_(None)):
        # A quoted statement opens with its speaker, who is its source and not its subject.
        if pattern.search(text.partition(": ")[2] if quoted else text) and not is_filed_relation(text):
            yield other, text


def _statements_naming(
    session: Session, page: Page, names: list[str], *conditions: Any
) -> Iterator[tuple[Page, str, bool]]:
    """The page, present words and `quoted` of other pages' statements that may have a name, latest first."""
    may_have_name = or_(
        col(Statement.reworded), *(col(Statement.text).contains(name, autoescape=True) for name in names)
    )
    query = select(Statement).where(
        *conditions, Statement.state == "current", Statement.page_id != page.id, may_have_name
    )
    query = query.order_by(col(Statement.said_at).desc(), col(Statement.text_hash)).limit(_CANDIDATES_READ)
    pages: dict[str, Page | None] = {}
    for statement in session.exec(query, params={"wiki": page.wiki_id, "page": page.id}).all():
        if statement.page_id not in pages:
            pages[statement.page_id] = session.exec(select(Page).where(Page.id == statement.page_id, LISTED)).first()
        if other := pages[statement.page_id]:
            placed = Document(other.content).find(statement.block_hash) if statement.reworded else None
            yield other, placed.block.text if placed else statement.text, statement.quoted


def _excerpts(session: Session, found: Iterable[tuple[Page, str]], limit: int) -> list[Excerpt]:
    return [
        Excerpt(text=shorten(spell_out(session, page.wiki_id, text), _CHARACTERS), page_id=page.id, title=page.title)
        for page, text in list(islice(found, limit))
    ]
