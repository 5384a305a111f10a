"""The kinds of column that the tables share."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import DateTime, Dialect, ForeignKey, Index, TypeDecorator, text
from sqlmodel import Field, SQLModel

from wikifold.base.clock import now
from wikifold.base.text import new_id

# Named constraints, because SQLite migrations can only alter those.
SQLModel.metadata.naming_convention = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}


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
