"""Alembic's entry point. The service passes its own connection; the `alembic` command uses the settings."""

from typing import Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator
from sqlmodel import SQLModel

import wikifold.store.tables  # noqa: F401  (registers the tables)
from wikifold.base.settings import Settings
from wikifold.store.database import Database


def _render(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write our column types as the plain ones beneath them, so that old migrations never depend on today's code."""
    if kind != "type" or not type(item).__module__.startswith(("wikifold.", "sqlmodel.")):
        return False
    plain = type(item.impl_instance) if isinstance(item, TypeDecorator) else type(item).__bases__[0]
    return f"sa.{plain.__name__}()"


def _migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=SQLModel.metadata, render_item=_render)
    context.run_migrations()


if passed_connection := context.config.attributes.get("connection"):
    _migrate(passed_connection)
else:
    with Database(Settings.from_environment().database).engine.begin() as own_connection:
        _migrate(own_connection)
