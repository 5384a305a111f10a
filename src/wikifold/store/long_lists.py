"""Column types whose `in_` and `not_in` take a list as long as a wiki is large.

Each value of an `IN (…)` is a parameter, of which a statement may have 32,766 on SQLite (999 before 3.32) and 65,535 on
PostgreSQL. So a long list is sent as one parameter. A short one, a subquery or a `bindparam` is left to SQLAlchemy:
whoever fills a `bindparam` must keep its list short.
"""

import sqlite3
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ARRAY, JSON, ColumnElement, ColumnOperators, Integer, String, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

# An eighth of the limit, since a statement may hold several lists.
_LONGEST_SHORT_LIST = (32_766 if sqlite3.sqlite_version_info >= (3, 32) else 999) // 8


class _IsAmong(FunctionElement[bool]):
    """Whether a column's value is in one parameter: a JSON array on SQLite, and an array on PostgreSQL."""

    inherit_cache = True


@compiles(_IsAmong)
def _compile_is_among(element: _IsAmong, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"({column} = ANY ({values}))"
    return f"({column} IN (SELECT value FROM json_each({values})))"


class _LongListComparator(TypeEngine.Comparator[Any]):
    def in_(self, other: Any) -> ColumnOperators:
        values = list(other) if isinstance(other, Iterator) else other
        return self._is_among(values) if _is_long(values) else super().in_(values)

    def not_in(self, other: Any) -> ColumnOperators:
        values = list(other) if isinstance(other, Iterator) else other
        return ~self._is_among(values) if _is_long(values) else super().not_in(values)

    def _is_among(self, values: Collection[object]) -> ColumnElement[bool]:
        array = literal(list(values), JSON().with_variant(ARRAY(self.type), "postgresql"))
        # Unless it is marked as a comparison, SQLite is sent "… = 1", for which it uses no index.
        return _IsAmong(self.expr, array).as_comparison(1, 2)


def _is_long(values: object) -> bool:
    return isinstance(values, Collection) and len(values) > _LONGEST_SHORT_LIST


class LongListString(String):
    class Comparator(_LongListComparator, String.Comparator[str]):
        pass

    comparator_factory = Comparator


class LongListInteger(Integer):
    class Comparator(_LongListComparator, Integer.Comparator[int]):
        pass

    comparator_factory = Comparator
