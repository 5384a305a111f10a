"""Checks of where things are kept: the database, the search index and the disk."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import text
from sqlmodel import Session

from wikifold.features.health.checks import Check, fail, ok, warn
from wikifold.features.health.formatting import format_size
from wikifold.search.embedder import GET_RUNTIME, has_runtime

_FULL_BYTES = 100 * 10**6
_LOW_BYTES = 10**9
_SIZE = {
    "sqlite": text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
    "postgresql": text("SELECT pg_database_size(current_database())"),
}


class DatabaseFacts(BaseModel):
    kind: str = Field(description="SQLite or PostgreSQL, with its version.")
    bytes: int


def read_database_facts(session: Session) -> DatabaseFacts:
    connection = session.connection()
    dialect = connection.dialect
    name = "SQLite" if dialect.name == "sqlite" else "PostgreSQL"
    version = ".".join(map(str, dialect.server_version_info or ()))
    return DatabaseFacts(kind=f"{name} {version}", bytes=connection.execute(_SIZE[dialect.name]).scalar_one())


def check_database(facts: DatabaseFacts) -> Check:
    return ok("database", f"{facts.kind}, {format_size(facts.bytes)}.")


def check_index(search: Mapping[str, str | int]) -> Check:
    """Check the index's vectors. The rest can't be behind: it catches up, or is rebuilt, before it answers."""
    if search["problem"]:
        fix = "Check WIKIFOLD_EMBEDDING_MODEL, and that the service reaches huggingface.co once."
        fix = fix if has_runtime() else GET_RUNTIME
        return warn("index", str(search["problem"]), fix)
    if search["vectors"] == "loading":
        return ok("index", f"Search goes by keyword while {search['embedding_model']} loads.")
    return ok("index", f"Search goes by keyword and by meaning, with {search['embedding_model']}.")


def check_disk(folder: Path) -> Check:
    free = shutil.disk_usage(folder).free
    detail, fix = f"{format_size(free)} free.", f"Make room on the disk that holds {folder}."
    if free < _FULL_BYTES:
        return fail("disk", f"{detail} Writes fail once it is full.", fix)
    return warn("disk", detail, fix) if free < _LOW_BYTES else ok("disk", detail)


def folder_bytes(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # the index merges its files meanwhile
                size += Path(parent, name).stat().st_size
    return size
