"""Checks of this machine and of where things are kept. They change nothing."""

import os
import re
import shutil
import sqlite3
import stat
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import fields
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import Session

from wikifold.base import telemetry
from wikifold.base.settings import Settings
from wikifold.base.text import one_line
from wikifold.features.health.checks import Check, fail, ok, warn
from wikifold.features.health.formatting import format_size
from wikifold.search.embedder import GET_RUNTIME, NO_RUNTIME, has_runtime
from wikifold.store.database import Database, SchemaError, is_current

_RESTORE = "Stop the service, keep a copy of the file, and run `wikifold restore` with your latest backup."
_SHORTEST_METRICS_TOKEN = 16

_FULL_BYTES = 100 * 10**6
_LOW_BYTES = 10**9
_SIZE = {
    "sqlite": text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
    "postgresql": text("SELECT pg_database_size(current_database())"),
}


# Checks of what the service needs in order to start. They change nothing, and work while it is down.


def check_settings(settings: Settings, environment: Mapping[str, str]) -> Iterator[Check]:
    """Report settings that are accepted at start, but are unlikely to be what was meant."""
    setting_names = [f"WIKIFOLD_{setting.name.upper()}" for setting in fields(Settings)]
    for name in sorted(name for name in environment if name.startswith("WIKIFOLD_") and name not in setting_names):
        suggestions = get_close_matches(name, setting_names, n=1, cutoff=0.8)
        yield warn(
            "settings", f"{name} is not a setting.", f"Did you mean {suggestions[0]}?" if suggestions else "Unset it."
        )
    if settings.public_url and not re.match(r"https?://[^/]", settings.public_url, re.IGNORECASE):
        yield fail("settings", "WIKIFOLD_PUBLIC_URL is not a web address.", "Write it as https://wiki.example.org.")
    if 0 < len(settings.metrics_token) < _SHORTEST_METRICS_TOKEN:
        yield warn("settings", "WIKIFOLD_METRICS_TOKEN is easy to guess.", "Take one from `openssl rand -hex 24`.")
    if telemetry.is_tracing_configured() and not find_spec("opentelemetry.sdk"):
        yield warn("settings", telemetry.MISSING_EXTRA, 'Install it with `pip install ".[otel]"`.')


def nearest_existing(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if os.path.exists(candidate))  # noqa: PTH110 (which raises no refusal)


def check_folder(name: str, folder: Path) -> Check:
    """Check that the home or the cache folder is usable."""
    existing, other = nearest_existing(folder), f"set WIKIFOLD_{name.upper()} to another folder"
    if not existing.is_dir():
        return fail(name, f"{existing} is a file, not a folder.", f"Move it away, or {other}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        return fail(name, f"{existing} can't be written to.", f"Fix its owner, permissions or mount, or {other}.")
    if existing != folder:
        return ok(name, f"{folder} will be made at the first start.")
    if name == "home" and (exposed := _readable_by_others(folder)):
        return warn(name, f"Other users of this machine can read {exposed}.", f"Run `chmod 700` on {folder}.")
    return ok(name, str(folder))


def _readable_by_others(home: Path) -> str:
    if os.name != "posix" or not home.stat().st_mode & stat.S_IXOTH:
        return ""
    private = [path for path in (home / "token", home / "wikifold.db") if path.exists()]
    return " and ".join(path.name for path in private if path.stat().st_mode & stat.S_IROTH)


def open_and_check_database(settings: Settings) -> tuple[Check, Database | None]:
    """Check the database. If its schema is current it is returned too, for the caller to close."""
    fix = "Check WIKIFOLD_DATABASE_URL, and that the server is running."
    try:
        database = Database(settings.database, 1)
    except (ArgumentError, ValueError):  # whose message may quote the password
        return fail(
            "database", "WIKIFOLD_DATABASE_URL is malformed.", "Write postgresql://user:password@host/name."
        ), None
    try:
        if database.is_sqlite and (problem := _examine_file(Path(database.engine.url.database or ""))):
            return problem, None
        with database.reading() as session:
            current = is_current(session.connection())
            check = check_database(read_database_facts(session))
    except DBAPIError as error:
        return fail("database", f"It can't be opened: {one_line(str(error.orig))}", fix), None
    except SchemaError as error:
        database.close()
        return fail("database", f"It was made by {error.maker}.", error.fix), None
    if current:
        return check, database
    database.close()
    return ok("database", f"{check.detail} The next start brings its tables up to date."), None


def _examine_file(path: Path) -> Check | None:
    """Check a whole SQLite file, since damage may lie where no query has been yet. Returns None if it is sound."""
    existing = nearest_existing(path)
    if existing != path and existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return ok("database", "It will be made at the first start.")
    if not os.access(path, os.R_OK | os.W_OK):
        return fail("database", f"{path} can't be written to.", "Fix its owner, permissions or mount.")
    try:
        with closing(sqlite3.connect(path)) as connection:
            verdict = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.OperationalError as error:
        return fail("database", f"{path} can't be opened: {error}.", "Check the disk, and what else has the file open.")
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    return None if verdict == "ok" else fail("database", f"{path} is damaged: {one_line(verdict)}.", _RESTORE)


def check_embedding_model(settings: Settings) -> Check:
    if not has_runtime():
        return warn("index", f"Search will go by keyword only. {NO_RUNTIME}", GET_RUNTIME)
    if settings.embedding_model != Settings.embedding_model:
        from fastembed import TextEmbedding

        if settings.embedding_model.lower() not in {
            model["model"].lower() for model in TextEmbedding.list_supported_models()
        }:
            detail = f"There is no embedding model {settings.embedding_model}, so search would go by keyword only."
            return warn("index", detail, "Unset WIKIFOLD_EMBEDDING_MODEL, or name one that fastembed lists.")
    return ok("index", f"Search will go by keyword and by meaning, with {settings.embedding_model}.")


# Checks of where things are kept: the database, the search index and the disk.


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
