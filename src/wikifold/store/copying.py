"""Copying one database into another, of either kind: for moving a home, for backups and for restoring them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, Row, Table, Text, cast, column, event, func, inspect, select, table
from sqlalchemy.types import NullType

from wikifold.base.errors import SetupError
from wikifold.store.database import VERSION_TABLE, Database, revision_of

_BATCH_ROWS = 200  # rows, each of which may hold a page of a million characters


def copy_tables(source: Database, target: Database) -> dict[str, int]:
    """Replace all that the target holds by one snapshot of the source, and return each table's number of rows.

    Both must be at the same revision, which need not be the latest. The copy is read back and compared before it is
    committed, so the target ends up either equal or untouched.
    """
    with source.reading() as reading, target.writing() as writing:
        origin, destination = reading.connection(), writing.connection()
        if revision_of(origin) != revision_of(destination):
            raise SetupError("The two databases are not at the same revision, so nothing was copied.")
        tables = _shared_tables(origin, destination)
        _empty_tables(destination, tables)
        tallies = {shared_table.name: _copy_table(origin, destination, shared_table) for shared_table in tables}
        for shared_table in tables:
            if sum(map(_tally, _read_batches(destination, shared_table)), Counter()) != tallies[shared_table.name]:
                raise SetupError(
                    f"The copy of the table {shared_table.name} differs from its source, so nothing was copied."
                )
            if not target.is_sqlite:
                _advance_sequence(destination, shared_table)
    return {name: tally["rows"] for name, tally in tallies.items()}


def _tally(rows: Sequence[Row[Any]]) -> Counter[str]:
    """A count and a checksum, whose sums don't depend on the order of the rows."""
    hashes = (hashlib.blake2b(repr(tuple(row)).encode(), digest_size=16).digest() for row in rows)
    return Counter(rows=len(rows), checksum=sum(map(int.from_bytes, hashes)))


def _shared_tables(origin: Connection, destination: Connection) -> list[Table]:
    """The tables that both databases have, reflected, parents first. Another program's tables are left alone."""
    names = set(inspect(origin).get_table_names()) & set(inspect(destination).get_table_names())
    metadata = MetaData()
    event.listen(metadata, "column_reflect", _use_generic_type)
    metadata.reflect(destination, only=sorted(names - {VERSION_TABLE}))
    return metadata.sorted_tables


def _use_generic_type(inspector: object, reflected_table: object, column_info: dict[str, Any]) -> None:
    """Give a reflected column a type that both databases can read and write."""
    column_info["type"] = column_info["type"].as_generic()


def _empty_tables(connection: Connection, tables: list[Table]) -> None:
    if connection.dialect.name == "sqlite":
        for shared_table in reversed(tables):
            connection.execute(shared_table.delete())
    else:  # unlike DELETE, this leaves no dead rows in the files
        connection.exec_driver_sql(
            f"TRUNCATE {', '.join(map(connection.dialect.identifier_preparer.format_table, tables))}"
        )


def _read_batches(connection: Connection, shared_table: Table) -> Iterator[Sequence[Row[Any]]]:
    """A table's rows in batches. JSON is read as text, which spares parsing it and keeps null apart from NULL."""
    columns = [
        cast(field, Text).label(field.name) if isinstance(field.type, JSON) else field for field in shared_table.columns
    ]
    return connection.execute(select(*columns).execution_options(yield_per=_BATCH_ROWS)).partitions()


def _copy_table(origin: Connection, destination: Connection, shared_table: Table) -> Counter[str]:
    columns = [
        column(field.name, NullType() if isinstance(field.type, JSON) else field.type) for field in shared_table.columns
    ]
    insert = table(shared_table.name, *columns).insert()
    tally: Counter[str] = Counter()
    for rows in _read_batches(origin, shared_table):
        destination.execute(insert, [row._asdict() for row in rows])
        tally += _tally(rows)
    return tally


def _advance_sequence(connection: Connection, shared_table: Table) -> None:
    """Move PostgreSQL's id sequence past the copied rows, which came with their ids."""
    if (id_column := shared_table.autoincrement_column) is not None:
        name = connection.dialect.identifier_preparer.format_table(shared_table)
        next_id = func.coalesce(func.max(id_column), 0) + 1
        connection.execute(select(func.setval(func.pg_get_serial_sequence(name, id_column.name), next_id, False)))
