"""Operations that report health, readiness and statistics."""

import asyncio
import shutil
from collections import Counter
from datetime import datetime
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, true
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import Session, col, func, select

from wikifold.accounts.access import WikiName, open_wiki, require_administrator
from wikifold.base.clock import day, now
from wikifold.features.dream.audit.progress import count_unaudited
from wikifold.features.health import filing, preflight
from wikifold.features.health.checks import Check, State, worst
from wikifold.features.health.filing import FilingBacklog, read_backlog
from wikifold.llm.holds import LibrarianStatus, librarian_status
from wikifold.services.context import RequestContext, Services
from wikifold.store.tables import Alias, Installation, Page, Spending, Statement, Transcript, User, Wiki
from wikifold.store.tables.dream import DreamRun, Finding
from wikifold.wiki.graph import PLAIN, wiki_links
from wikifold.wiki.pages.lookup import UNMERGED
from wikifold.wiki.pages.marks import count_disputes
from wikifold.wiki.transcripts.visibility import IS_VISIBLE


class Counts(BaseModel):
    pages: dict[str, int] = Field(description="By status. Pages that were merged away are not counted.")
    page_types: dict[str, int] = Field(description="Of the draft and active pages.")
    words: int = Field(description="On the draft and active pages.")
    transcripts: dict[str, int] = Field(description="By status.")
    statements: dict[str, int] = Field(description="By state.")
    entities: int
    findings: dict[str, int] = Field(description="The Dream Cycle's, by state.")
    dream_runs: int
    pages_unaudited: int = Field(description="Not checked for contradictions as they stand. That takes a model.")
    changes: int
    model_calls: int
    spent: float = Field(description="US dollars at list prices, since the beginning.")
    spent_today: float


class Health(BaseModel):
    state: State = Field(description="That of the worst check.")
    checks: list[Check]
    counts: Counts
    backlog: FilingBacklog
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
    database: preflight.DatabaseFacts
    disk_free_bytes: int
    passages_waiting: int = Field(description="For their vectors, on the node that answered.")


def read_counts(session: Session, wiki_id: str | None = None) -> Counts:
    def in_scope(column: str) -> ColumnElement[bool]:
        return col(column) == wiki_id if wiki_id else true()

    def count_by(column: Any, wiki_column: str, *conditions: ColumnElement[bool]) -> dict[str, int]:
        counts = select(column, func.count()).where(in_scope(wiki_column), *conditions)
        return dict(sorted(session.exec(counts.group_by(column)).all()))

    def total(aggregate: Any, wiki_column: str, *conditions: bool) -> Any:
        return session.exec(select(aggregate).where(in_scope(wiki_column), *conditions)).one() or 0

    statuses, types, words = Counter[str](), Counter[str](), 0
    pages = select(Page.status, Page.type, func.count(), func.sum(Page.words)).where(in_scope(Page.wiki_id), UNMERGED)
    for status, kind, count, length in sorted(session.exec(pages.group_by(col(Page.status), col(Page.type))).all()):
        statuses[status] += count
        if status in ("draft", "active"):
            types[kind] += count
            words += length
    failed_audits = total(
        func.count(col(Finding.id)), Finding.wiki_id, Finding.state == "note", Finding.kind == "unaudited_page"
    )
    findings = Counter(count_by(Finding.state, Finding.wiki_id)) + Counter(review=count_disputes(session, wiki_id))
    return Counts(
        pages=statuses,
        page_types=dict(types.most_common()),
        words=words,
        transcripts=count_by(Transcript.status, Transcript.wiki_id, IS_VISIBLE),
        statements=count_by(Statement.state, Statement.wiki_id),
        entities=total(func.count(col(Alias.entity_id).distinct()), Alias.wiki_id),
        findings=findings,
        dream_runs=total(func.count(col(DreamRun.id)), DreamRun.wiki_id),
        pages_unaudited=count_unaudited(session, wiki_id) + failed_audits,
        changes=total(func.sum(Wiki.change_count), Wiki.id),
        model_calls=total(func.sum(Spending.calls), Spending.wiki_id),
        spent=round(total(func.sum(Spending.cost), Spending.wiki_id), 4),
        spent_today=round(total(func.sum(Spending.cost), Spending.wiki_id, Spending.day == day(now())), 4),
    )


def why_not_ready(services: Services, *, needs_temporal: bool) -> str:
    """A code for why this node is not ready, or an empty string if it is.

    Transcripts are accepted without Temporal, so only a worker needs it.
    """
    if services.temporal.state == "draining":
        return "draining"
    try:
        with services.database.reading() as session:
            session.exec(select(Installation.id)).first()
    except SQLAlchemyError:
        return "database"
    return "temporal" if needs_temporal and services.temporal.state != "running" else ""


async def get_wiki_health(ctx: RequestContext, wiki: WikiName) -> WikiHealth:
    """A wiki's statistics, and what is wrong with its filing or search, if anything, with how to fix it."""
    health = await asyncio.to_thread(_read_wiki_health, ctx, wiki)
    await _add_temporal_check(health, ctx.services)
    return health


async def get_service_health(ctx: RequestContext) -> ServiceHealth:
    """For administrators: statistics over all wikis, and the state of the database, Temporal, index, model and disk."""
    require_administrator(ctx)
    health = await asyncio.to_thread(_read_service_health, ctx.services)
    health.workers = await _add_temporal_check(health, ctx.services)
    return health


async def _add_temporal_check(health: Health, services: Services) -> int | None:
    """Put Temporal's check first, and return the number of workers that it reports."""
    workers = await services.temporal.count_workers(services.task_queue)
    health.checks.insert(0, filing.check_temporal(services.temporal.state, workers))
    health.state = worst(health.checks)
    return workers


def _read_wiki_health(ctx: RequestContext, name: str) -> WikiHealth:
    services = ctx.services
    with services.database.reading() as session:
        wiki = open_wiki(session, ctx, name)
        backlog, counts = read_backlog(session, wiki.id), read_counts(session, wiki.id)
        links, schedules = wiki_links(session, wiki.id), filing.check_schedules(session, wiki.id)
        librarian = librarian_status(session, services.settings, wiki)
        last_dream = select(func.max(DreamRun.finished_at)).where(
            DreamRun.wiki_id == wiki.id, DreamRun.status == "done"
        )
        last_dream_at = session.exec(last_dream).one()
    checks = [filing.check_model(services.settings, backlog), filing.check_filing(backlog), schedules]
    checks.append(preflight.check_index(services.search.health()))
    return WikiHealth(
        state=worst(checks),
        checks=checks,
        counts=counts,
        backlog=backlog,
        index_bytes=preflight.folder_bytes(services.settings.home / "index" / wiki.id),
        wiki_id=wiki.id,
        name=wiki.name,
        librarian=librarian,
        links=len(links.edges),
        relations=sum(kind != PLAIN for _, _, kind in links.edges),
        broken_links=len(links.broken),
        last_dream_at=last_dream_at,
    )


def _read_service_health(services: Services) -> ServiceHealth:
    settings, search = services.settings, services.search.health()
    with services.database.reading() as session:
        backlog, counts = read_backlog(session), read_counts(session)
        database, schedules = preflight.read_database_facts(session), filing.check_schedules(session)
        users, wikis = (session.exec(select(func.count(col(table.id)))).one() for table in (User, Wiki))
    checks = [filing.check_model(settings, backlog), filing.check_filing(backlog), schedules]
    checks += [preflight.check_index(search), preflight.check_database(database), preflight.check_disk(settings.home)]
    return ServiceHealth(
        state=worst(checks),
        checks=checks,
        counts=counts,
        backlog=backlog,
        index_bytes=preflight.folder_bytes(settings.home / "index"),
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
