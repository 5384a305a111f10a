"""A mypy plugin that reports any write to a statement outside its life cycle, or to a page's rows outside `wiki/`.

It takes types to tell `statement.state = …` from `finding.state = …`, so a search of the source would not do.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mypy.errorcodes import ErrorCode
from mypy.plugin import AttributeContext, FunctionContext, MethodContext, Plugin
from mypy.types import CallableType, Instance, Overloaded, TupleType, Type, TypeType, UnionType, get_proper_type

# The part of a path under which each table may be written.
WRITERS = {
    "Statement": "wiki/lifecycle.py",
    "Evidence": "wiki/",
    "Page": "wiki/",
    "Revision": "wiki/",
    "TimelineEntry": "wiki/",
}
ONE_WRITER = ErrorCode("one-writer", "Check that a table is written only where it may be", "Wikifold")

_STORE = "wikifold.store."
_SESSION_WRITES = ("add", "add_all", "merge", "delete")
_SQL_WRITES = ("insert", "update", "delete")

Context = AttributeContext | FunctionContext | MethodContext


class OneWriterPlugin(Plugin):
    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        return _check_assignment if fullname.startswith(_STORE) else None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        owner, _, method = fullname.rpartition(".")
        if method == "sqlmodel_update":
            return _check_receiver
        return _check_first_argument if owner.endswith(".Session") and method in _SESSION_WRITES else None

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        name = fullname.rpartition(".")[2]
        if fullname == "builtins.setattr" or (fullname.startswith("sqlalchemy.") and name in _SQL_WRITES):
            return _check_first_argument
        if fullname.startswith(_STORE) and name == "record_revision":
            return partial(_check_call, "Revision")
        # Evidence is also made just to be read, or to be handed to the life cycle.
        if fullname.startswith(_STORE) and name in WRITERS.keys() - {"Evidence"}:
            return partial(_check_call, name)
        return None


def plugin(_version: str) -> type[Plugin]:
    return OneWriterPlugin


def _check_assignment(ctx: AttributeContext) -> Type:
    if ctx.is_lvalue:
        _report(ctx, *_tables_in(ctx.type))
    return ctx.default_attr_type


def _check_receiver(ctx: MethodContext) -> Type:
    _report(ctx, *_tables_in(ctx.type))
    return ctx.default_return_type


def _check_first_argument(ctx: FunctionContext | MethodContext) -> Type:
    _report(ctx, *(table for argument in ctx.arg_types[0] for table in _tables_in(argument)))
    return ctx.default_return_type


def _check_call(table: str, ctx: FunctionContext) -> Type:
    _report(ctx, table)
    return ctx.default_return_type


def _tables_in(given: Type) -> Iterator[str]:
    """The guarded tables that a type is a row of, the class of, or a union or collection of."""
    inner: list[Type] = []
    match proper := get_proper_type(given):
        case Instance() if proper.type.fullname.startswith(_STORE):
            yield from WRITERS.keys() & {proper.type.name}
        case Instance():
            inner = list(proper.args)
        case UnionType() | TupleType() | Overloaded():
            inner = list(proper.items)
        case CallableType() if proper.is_type_obj():
            inner = [proper.ret_type]
        case TypeType():
            inner = [proper.item]
    for part in inner:
        yield from _tables_in(part)


def _report(ctx: Context, *tables: str) -> None:
    path = Path(ctx.api.path).resolve().as_posix()
    for table in tables:
        # The store defines the tables, and copies whole databases.
        if not any(f"/src/wikifold/{part}" in path for part in (WRITERS[table], "store/")):
            ctx.api.fail(f"Only {WRITERS[table]} may write {table} rows", ctx.context, code=ONE_WRITER)
