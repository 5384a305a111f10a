"""Copying one database into another, of either kind: for moving a home, for backups and for restoring them."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import (
    JSON,
    Connection,
    MetaData,
    Row,
    Table,
    Text,
    cast,
    column,
    event,
    func,
    inspect,
    select,
    table,
    text,
)
from sqlalchemy.types import NullType

from wikifold.base.errors import SetupError
from wikifold.store.database import Database

_BATCH = 200  # rows, each of which may hold a page of a million characters
_VERSION = "alembic_version"


def copy_tables(source: Database, target: Database) -> dict[str, int]:
    """Replace all that the target holds by one snapshot of the source, and return each table's number of rows.

    Both must be at the same revision, which need not be the latest. The copy is read back and compared before it is
    committed, so the target ends up either equal or untouched.
    """
    with source.reading() as reading, target.writing() as writing:
        origin, destination = reading.connection(), writing.connection()
        if _revision(origin) != _revision(destination):
            raise SetupError("The two databases are not at the same revision, so nothing was copied.")
        tables = _shared_tables(origin, destination)
        _empty(destination, tables)
        sent = {one.name: _copy(origin, destination, one) for one in tables}
        for one in tables:
            arrived = _Checksum()
            for rows in _read(destination, one):
                arrived.add(rows)
            if vars(arrived) != vars(sent[one.name]):
                raise SetupError(f"The copy of the table {one.name} differs from its source, so nothing was copied.")
            if not target.is_sqlite:
                _continue_numbering(destination, one)
    return {name: tally.rows for name, tally in sent.items()}


class _Checksum:
    """A count and a checksum that don't depend on the order of the rows."""

    def __init__(self) -> None:
        self.rows = self.checksum = 0

    def add(self, rows: Sequence[Row[Any]]) -> None:
        self.rows += len(rows)
        for row in rows:
            self.checksum += int.from_bytes(hashlib.blake2b(repr(tuple(row)).encode(), digest_size=16).digest())


def _revision(connection: Connection) -> str:
    return str(connection.scalar(text(f"SELECT version_num FROM {_VERSION}")))


def _shared_tables(origin: Connection, destination: Connection) -> list[Table]:
    """As the databases describe them, parents first. Another program's tables beside ours are left alone."""
    names = set(inspect(origin).get_table_names()) & set(inspect(destination).get_table_names())
    metadata = MetaData()
    event.listen(metadata, "column_reflect", _with_generic_type)
    metadata.reflect(destination, only=sorted(names - {_VERSION}))
    return metadata.sorted_tables


def _with_generic_type(inspector: object, owner: object, described: dict[str, Any]) -> None:
    """One that both databases can read and write."""
    described["type"] = described["type"].as_generic()


def _empty(connection: Connection, tables: list[Table]) -> None:
    if connection.dialect.name == "sqlite":
        for one in reversed(tables):
            connection.execute(one.delete())
    else:  # unlike DELETE, this leaves no dead rows in the files
        connection.exec_driver_sql(
            f"TRUNCATE {', '.join(map(connection.dialect.identifier_preparer.format_table, tables))}"
        )


def _read(connection: Connection, one: Table) -> Iterator[Sequence[Row[Any]]]:
    """JSON goes as its text, which spares parsing it and keeps null apart from NULL."""
    columns = [cast(each, Text).label(each.name) if isinstance(each.type, JSON) else each for each in one.columns]
    return connection.execute(select(*columns).execution_options(yield_per=_BATCH)).partitions()


def _copy(origin: Connection, destination: Connection, one: Table) -> _Checksum:
    columns = [column(each.name, NullType() if isinstance(each.type, JSON) else each.type) for each in one.columns]
    insert = table(one.name, *columns).insert()
    tally = _Checksum()
    for rows in _read(origin, one):
        destination.execute(insert, [row._asdict() for row in rows])
        tally.add(rows)
    return tally


def _continue_numbering(connection: Connection, one: Table) -> None:
    """Rows came with their ids, of which PostgreSQL's counter knows nothing."""
    if (counted := one.autoincrement_column) is not None:
        name = connection.dialect.identifier_preparer.format_table(one)
        following = func.coalesce(func.max(counted), 0) + 1
        connection.execute(select(func.setval(func.pg_get_serial_sequence(name, counted.name), following, False)))
