"""Searches, blanks and discards a wiki's rows, as their columns declare in `store/tables/`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Table, delete, inspect, select
from sqlmodel import Session, SQLModel, col

from wikifold.base.redaction.spans import merge_spans, replace_spans
from wikifold.store.tables import Revision, Wiki
from wikifold.store.tables.columns import forgetting_of
from wikifold.wiki.forgetting.fingerprints import WORD, particulars, word_key, words_of
from wikifold.wiki.forgetting.report import ForgottenText
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser

_Row = TypeVar("_Row", bound=SQLModel)

_ROWS_AT_ONCE = 500
_QUOTED_WORDS = 3  # in a row, from which on words are taken for a quote

TABLES: list[Any] = sorted((mapper.class_ for mapper in inspect(Wiki, True).registry.mappers), key=str)


def columns_that_are(*ways: str) -> dict[Any, tuple[str, ...]]:
    """The names of the columns that are forgotten in one of these ways, for each table that has any."""
    return {
        table: names
        for table in TABLES
        if (names := tuple(name for name, forgetting in forgetting_of(table).items() if forgetting.how in ways))
    }


TEXT_COLUMNS = columns_that_are("scrubbed", "blanked")
_BLANKED_COLUMNS = columns_that_are("blanked")
_DISCARDED_COLUMNS = columns_that_are("discarded")


def texts_in(
    session: Session, wiki_id: str, table: Any, columns: Sequence[str] = ()
) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
    """The primary key and the text columns (or only these) of each of the wiki's rows, a few at a time."""
    rows: Table = table.__table__
    key = list(rows.primary_key)
    query = select(*key, *(rows.c[name] for name in columns or TEXT_COLUMNS[table])).where(_is_in_wiki(rows, wiki_id))
    if table is Revision:
        query = query.where(col(Revision.kind).in_(("page", "wiki")))  # the others hold numbers
    session.flush()
    for row in session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
        yield row[: len(key)], row[len(key) :]


def rows_holding(session: Session, wiki_id: str, table: type[_Row], eraser: Eraser) -> list[_Row]:
    keys = [key for key, texts in texts_in(session, wiki_id, table) if eraser.is_in(texts)]
    return [session.get_one(table, key) for key in keys]


def blank_columns(session: Session, wiki_id: str, eraser: Eraser, report: ForgottenText) -> None:
    """Replace the words by a marker in every `Blanked` column."""
    for table, names in _BLANKED_COLUMNS.items():
        for row in rows_holding(session, wiki_id, table, eraser):
            blanked = {
                name: map_texts(value, eraser.blank) for name in names if eraser.is_in(value := getattr(row, name))
            }
            for place in {forgetting_of(table)[name].place for name in blanked}:
                report.count(place)
            row.sqlmodel_update(blanked)


def blank_quotes_of(session: Session, wiki_id: str, texts: Sequence[str]) -> None:
    """Take the names, numbers and phrases of a forgotten conversation's texts out of every `Blanked` column."""
    filled = [
        (table, key)
        for table, columns in _BLANKED_COLUMNS.items()
        for key, values in texts_in(session, wiki_id, table, columns)
        if any(values)
    ]
    if not filled:
        return
    phrases = {phrase for text in texts for phrase in _phrases_in(words_of(text))}
    names = particulars(texts)

    def blank(text: str) -> str:
        words = list(WORD.finditer(text))
        spans = [ErasedSpan(*word.span()) for word in words if particulars([word[0]]) & names]
        for first, phrase in enumerate(_phrases_in([word_key(word[0]) for word in words])):
            if phrase in phrases:
                spans.append(ErasedSpan(words[first].start(), words[first + _QUOTED_WORDS - 1].end()))
        return replace_spans(text, merge_spans(spans))

    for table, key in filled:
        row = session.get_one(table, key)
        row.sqlmodel_update({name: map_texts(getattr(row, name), blank) for name in _BLANKED_COLUMNS[table]})


def discard_work_in_progress(session: Session, wiki_id: str) -> None:
    """Delete the wiki's rows from every table that has a `Discarded` column."""
    for table in _DISCARDED_COLUMNS:
        session.exec(delete(table).where(_is_in_wiki(table.__table__, wiki_id)))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Change a text, or each text in a JSON value."""
    if isinstance(value, dict):
        return {key: map_texts(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [map_texts(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _phrases_in(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(_QUOTED_WORDS)), strict=False)


def _is_in_wiki(table: Table, wiki_id: str) -> ColumnElement[bool]:
    """A row is in the wiki that it names, or else in that of the first row that it must belong to."""
    if (own := table.c.id if table.name == "wiki" else table.c.get("wiki_id")) is not None:
        return own == wiki_id
    for key in (key for column in table.columns if not column.nullable for key in column.foreign_keys):
        return key.parent.in_(select(key.column).where(_is_in_wiki(key.column.table, wiki_id)))
    raise TypeError(f"The table {table.name} has words to forget, so it needs a wiki_id or a row to belong to.")
