"""The kinds of column that the tables share.

Each text or JSON column says in its annotation what forgetting does with it, as in `title: Scrubbed[str]`.
`wiki/forgetting/text/scan.py` acts on that, and a test fails for a column that says nothing.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from sqlalchemy import Column, DateTime, Dialect, ForeignKey, Index, Integer, String, Table, TypeDecorator, event, text
from sqlmodel import AutoString, Field, SQLModel

from wikifold.base.clock import now
from wikifold.base.text import new_id
from wikifold.store.long_lists import LongListInteger, LongListString

# Named constraints, because SQLite migrations can only alter those.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}


@dataclass(frozen=True)
class Forgetting:
    """How a column is forgotten."""

    how: Literal["wordless", "kept", "blanked", "scrubbed", "derived", "discarded"]
    place: str = ""  # for a blanked column: what a forgetting's report calls its rows


_T = TypeVar("_T")
_WORDLESS = Forgetting("wordless")

# Ids, hashes, codes and the service's own phrases: nobody's words.
Wordless = Annotated[_T, _WORDLESS]
# An account's name or its own setting. It is no part of a wiki, so forgetting leaves it.
Kept = Annotated[_T, Forgetting("kept")]
# Searched, and the words are replaced by a marker. This needs no other code, so it suits most new columns.
Blanked = Annotated[_T, Forgetting("blanked", "other records")]
ErrorMessage = Annotated[str, Forgetting("blanked", "error messages")]  # another service's may quote what it was sent
# Searched, and erased by code in `wiki/forgetting/` that keeps its hashes and other rows in step.
Scrubbed = Annotated[_T, Forgetting("scrubbed")]
# Made from a scrubbed column, and made again or deleted when that changes.
Derived = Annotated[_T, Forgetting("derived")]
# Work in progress. Any forgetting deletes all of the wiki's rows, since a model may have reworded what it was shown.
Discarded = Annotated[_T, Forgetting("discarded")]


def forgetting_of(table: type[SQLModel]) -> dict[str, Forgetting]:
    """The declarations of a table's columns, by name."""
    fields = table.model_fields.items()
    return {name: item for name, field in fields for item in field.metadata if isinstance(item, Forgetting)}


_LONG_LIST_TYPES = {AutoString: LongListString, String: LongListString, Integer: LongListInteger}


@event.listens_for(Column, "before_parent_attach")
def _allow_long_lists(column: Column[Any], table: Table) -> None:
    """Give our columns the types that take long lists. SQLModel has no setting for what `str` and `int` become."""
    if table.metadata is SQLModel.metadata and (replacement := _LONG_LIST_TYPES.get(type(column.type))):
        column.type = replacement()


class Moment(TypeDecorator[datetime]):
    """An aware datetime, kept as UTC. SQLite would drop the zone without converting."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


def new_key() -> Any:
    return _id_field(default_factory=new_id, primary_key=True)


def belongs_to(table: str, **options: Any) -> Any:
    # Checked at commit, so that rows can be added in any order.
    key = ForeignKey(f"{table}.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED")
    return _id_field(sa_column_args=[key], **options)


def _id_field(**options: Any) -> Any:
    field = Field(**options)
    field.metadata.append(_WORDLESS)
    return field


def timestamp() -> Any:
    return Field(default_factory=now, sa_type=Moment)


def optional_timestamp() -> Any:
    return Field(default=None, sa_type=Moment)


def index_where_set(*columns: str) -> Index:
    """A partial index of the few rows whose last column is set.

    SQLite would mistake a full index for a short cut to all the other rows.
    """
    is_set = text(f"{columns[-1]} IS NOT NULL")
    return Index(None, *columns, sqlite_where=is_set, postgresql_where=is_set)
