"""Reading plain columns. Only those of the first schema are named, so a home is checked without being upgraded."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, select
from sqlmodel import Session


def read(session: Session, *columns: Any, where: ColumnElement[bool]) -> Sequence[Row[Any]]:
    return session.connection().execute(select(*columns).where(where)).all()


def grouped(session: Session, query: Executable) -> defaultdict[str, list[Row[Any]]]:
    """By the first column."""
    groups = defaultdict(list)
    for row in session.connection().execute(query):
        groups[row[0]].append(row)
    return groups
