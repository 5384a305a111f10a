"""Helpers that read plain columns instead of whole models."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, select
from sqlmodel import Session


def read(session: Session, *columns: Any, where: ColumnElement[bool]) -> Sequence[Row[Any]]:
    return session.connection().execute(select(*columns).where(where)).all()


def grouped(session: Session, query: Executable) -> defaultdict[str, list[Row[Any]]]:
    """Run a query, and group its rows by their first column."""
    groups = defaultdict(list)
    for row in session.connection().execute(query):
        groups[row[0]].append(row)
    return groups
