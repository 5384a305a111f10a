"""Operations that report health and statistics."""

import asyncio
import shutil
from datetime import datetime
from importlib.metadata import version

from pydantic import BaseModel, Field
from sqlmodel import col, func, select

from wikifold.accounts.access import WikiName, open_wiki, require_administrator
from wikifold.core import Call, Core
from wikifold.graph.building import PLAIN, wiki_links
from wikifold.health import filing, storage
from wikifold.health.backlog import Backlog, read_backlog
from wikifold.health.checks import Check, State, worst
from wikifold.health.counts import Counts, read_counts
from wikifold.librarian.status import LibrarianStatus, librarian_status
from wikifold.store.tables import User, Wiki
from wikifold.store.tables.dream import DreamRun


class Health(BaseModel):
    state: State = Field(description="That of the worst check.")
    checks: list[Check]
    counts: Counts
    backlog: Backlog
    index_bytes: int = Field(description="On the node that answered.")


class WikiHealth(Health):
    wiki_id: str
    name: str
    librarian: LibrarianStatus
    links: int = Field(description="Between two of its pages, typed relations included.")
    relations: int
    broken_links: int
    last_dream_at: datetime | None


class ServiceHealth(Health):
    version: str
    librarian: str
    daily_budget: float
    users: int
    wikis: int
    workers: int | None = Field(description="Those that have asked Temporal for work lately; unknown without it.")
    database: storage.DatabaseFacts
    disk_free_bytes: int
    passages_waiting: int = Field(description="For their vectors, on the node that answered.")


async def get_wiki_health(call: Call, wiki: WikiName) -> WikiHealth:
    """A wiki's statistics, and what is wrong with its filing or search, if anything, with how to mend it."""
    health = await asyncio.to_thread(_read_wiki, call, wiki)
    _add_temporal(health, call.core, await _count_workers(call.core))
    return health


async def get_service_health(call: Call) -> ServiceHealth:
    """For administrators: statistics over all wikis, and the state of the database, Temporal, index, model and disk."""
    require_administrator(call)
    health = await asyncio.to_thread(_read_service, call.core)
    health.workers = await _count_workers(call.core)
    _add_temporal(health, call.core, health.workers)
    return health


async def _count_workers(core: Core) -> int | None:
    return await filing.count_workers(core.temporal.client, core.task_queue)


def _add_temporal(health: Health, core: Core, workers: int | None) -> None:
    health.checks.insert(0, filing.check_temporal(core.temporal.state, workers))
    health.state = worst(health.checks)


def _read_wiki(call: Call, name: str) -> WikiHealth:
    core = call.core
    with core.database.reading() as session:
        wiki = open_wiki(session, call, name)
        backlog, counts = read_backlog(session, wiki.id), read_counts(session, wiki.id)
        links, schedules = wiki_links(session, wiki.id), filing.check_schedules(session, wiki.id)
        librarian = librarian_status(session, core.settings, wiki)
        dreamt = select(func.max(DreamRun.finished_at)).where(DreamRun.wiki_id == wiki.id, DreamRun.status == "done")
        last_dream_at = session.exec(dreamt).one()
    checks = [filing.check_model(core.settings, backlog), filing.check_filing(backlog), schedules]
    checks.append(storage.check_index(core.search.health()))
    return WikiHealth(
        state=worst(checks),
        checks=checks,
        counts=counts,
        backlog=backlog,
        index_bytes=storage.folder_bytes(core.settings.home / "index" / wiki.id),
        wiki_id=wiki.id,
        name=wiki.name,
        librarian=librarian,
        links=len(links.edges),
        relations=sum(kind != PLAIN for _, _, kind in links.edges),
        broken_links=len(links.broken),
        last_dream_at=last_dream_at,
    )


def _read_service(core: Core) -> ServiceHealth:
    settings, search = core.settings, core.search.health()
    with core.database.reading() as session:
        backlog, counts = read_backlog(session), read_counts(session)
        database, schedules = storage.read_database_facts(session), filing.check_schedules(session)
        users, wikis = (session.exec(select(func.count(col(table.id)))).one() for table in (User, Wiki))
    checks = [filing.check_model(settings, backlog), filing.check_filing(backlog), schedules]
    checks += [storage.check_index(search), storage.check_database(database), storage.check_disk(settings.home)]
    return ServiceHealth(
        state=worst(checks),
        checks=checks,
        counts=counts,
        backlog=backlog,
        index_bytes=storage.folder_bytes(settings.home / "index"),
        version=version("wikifold"),
        librarian=settings.model,
        daily_budget=settings.daily_budget,
        users=users,
        wikis=wikis,
        workers=None,
        database=database,
        disk_free_bytes=shutil.disk_usage(settings.home).free,
        passages_waiting=int(search["passages_waiting"]),
    )
