"""The kinds of column that the tables share."""

from datetime import UTC, datetime
from typing import Any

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
    return Field(default_factory=new_id, primary_key=True)


def belongs_to(table: str, **options: Any) -> Any:
    # Checked at commit, so that rows can be added in any order.
    key = ForeignKey(f"{table}.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED")
    return Field(sa_column_args=[key], **options)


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
