"""Every column that can hold a wiki's words, and the search through them.

A test fails for any text column that is neither here nor declared harmless in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import class_mapper
from sqlmodel import Session, SQLModel, col

from wikifold.store.tables import (
    Alias,
    Derivation,
    Entity,
    Evidence,
    Message,
    Page,
    Revision,
    Statement,
    TimelineEntry,
    Transcript,
    Wiki,
)
from wikifold.store.tables.dream import DreamRun, Finding, Schedule
from wikifold.store.tables.mirrors import Mirror, MirroredPage
from wikifold.store.tables.vault import Properties
from wikifold.wiki.forgetting.text.eraser import Eraser

_Row = TypeVar("_Row", bound=SQLModel)

_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class TextColumns:
    names: tuple[str, ...]
    parent: Any = None  # the table that says which wiki a row is in, if its own doesn't


TEXT_COLUMNS: dict[Any, TextColumns] = {
    Wiki: TextColumns(("name", "description", "guide", "content", "hold_reason")),
    Transcript: TextColumns(("title", "opening", "external_id", "receipt")),
    Message: TextColumns(("role", "name", "content"), Transcript),
    Page: TextColumns(("title", "tags", "shelf", "summary", "content")),
    Revision: TextColumns(("snapshot",)),
    Statement: TextColumns(("text",)),
    Evidence: TextColumns(("quote", "speaker"), Statement),
    TimelineEntry: TextColumns(("event",), Page),
    Derivation: TextColumns(("value", "previous"), Page),
    Properties: TextColumns(("text",)),
    Alias: TextColumns(("name",)),
    Entity: TextColumns(("name",)),
    Finding: TextColumns(("body",)),
    DreamRun: TextColumns(("hindrance",)),
    Schedule: TextColumns(("last_error",)),
    Mirror: TextColumns(("error",)),
    MirroredPage: TextColumns(("problem",), Mirror),
}


def texts_in(session: Session, wiki_id: str, table: Any) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """The primary key and the text columns of each of the wiki's rows, a few at a time."""
    columns, key = TEXT_COLUMNS[table], class_mapper(table).primary_key
    query = select(*key, *(getattr(table, name) for name in columns.names)).select_from(table)
    query = query.join(columns.parent) if columns.parent else query
    query = query.where(_is_in_wiki(columns.parent or table, wiki_id))
    if table is Revision:
        query = query.where(col(Revision.kind).in_(("page", "wiki")))  # the others hold numbers
    session.flush()
    for row in session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
        yield row[: len(key)], row[len(key) :]


def rows_holding(session: Session, wiki_id: str, table: type[_Row], eraser: Eraser) -> list[_Row]:
    keys = [key for key, texts in texts_in(session, wiki_id, table) if eraser.is_in(texts)]
    return [session.get_one(table, key) for key in keys]


def _is_in_wiki(table: Any, wiki_id: str) -> ColumnElement[bool]:
    return col(table.id if table is Wiki else table.wiki_id) == wiki_id
