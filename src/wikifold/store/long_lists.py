"""Lets any `IN (…)` be as long as a wiki is large.

Each of its values is a parameter, of which a statement may have 32,766 on SQLite (999 before 3.32) and 65,535 on
PostgreSQL. Past the limit, the statement's long lists are sent as one parameter each. Values stay parameters, and a
statement within the limit is left exactly as it is.
"""

import json
import re
import sqlite3
from typing import Any

from sqlalchemy import Connection, Engine, event

_SQLITE_LIMIT = 32_766 if sqlite3.sqlite_version_info >= (3, 32) else 999
_POSTGRES_LIMIT = 65_535

_SQLITE_LIST = re.compile(r"(?<= IN \()(?:\?, ){99,}\?(?=\))")
_POSTGRES_VALUE = r"%\(\w+\)s(?:::\w+)?"
_POSTGRES_LIST = re.compile(rf" (NOT )?IN \(((?:{_POSTGRES_VALUE}, ){{99,}}%\(\w+\)s(::\w+)?)\)")
_POSTGRES_NAME = re.compile(r"%\((\w+)\)s")


def allow_long_lists(engine: Engine) -> None:
    limit, fold = (_SQLITE_LIMIT, _as_json) if engine.dialect.name == "sqlite" else (_POSTGRES_LIMIT, _as_arrays)

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def fold_if_too_long(
        _: Connection, __: object, sql: str, parameters: Any, ___: object, many: bool
    ) -> tuple[str, Any]:
        return (sql, parameters) if many or len(parameters) <= limit else fold(sql, parameters)


def _as_json(sql: str, parameters: Any) -> tuple[str, Any]:
    folded: list[object] = []
    copied_to = 0
    for match in _SQLITE_LIST.finditer(sql):
        start, end = sql.count("?", 0, match.start()), sql.count("?", 0, match.end())
        folded += [*parameters[copied_to:start], json.dumps(parameters[start:end], ensure_ascii=False)]
        copied_to = end
    return _SQLITE_LIST.sub("SELECT value FROM json_each(?)", sql), (*folded, *parameters[copied_to:])


def _as_arrays(sql: str, parameters: Any) -> tuple[str, Any]:
    arrays: dict[str, list[object]] = {}

    def as_array(match: re.Match[str]) -> str:
        negated, values, cast = match.groups()
        name = f"long_list_{len(arrays)}"
        arrays[name] = [parameters[key] for key in _POSTGRES_NAME.findall(values)]
        return f" {'<> ALL' if negated else '= ANY'} (%({name})s{f'{cast}[]' if cast else ''})"

    # The driver sends only the parameters that the statement names.
    return _POSTGRES_LIST.sub(as_array, sql), parameters | arrays
