"""Operations on mirrors. They spend the operator's tokens, so only an administrator may set one up or run it."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_wiki, readable_wikis, require_administrator
from wikifold.base.errors import ConflictError, NotFoundError
from wikifold.base.text import Description
from wikifold.features.mirrors.runner import MirrorRun, remote_for, run_mirror_turn
from wikifold.services.context import RequestContext, Services
from wikifold.store.schedules import (
    Minutes,
    ScheduleView,
    TimeOfDay,
    Zone,
    get_schedule,
    period,
    remove_schedule,
    schedule_view,
    set_schedule,
)
from wikifold.store.tables import Member, User, Wiki
from wikifold.store.tables.copies import Mirror, MirroredPage, MirrorKind
from wikifold.wiki import mirror_ledger

_DEFAULT_MINUTES = 15


class MirrorView(BaseModel):
    wiki_id: str
    wiki_name: str
    kind: MirrorKind
    pages: int = Field(description="That have a copy.")
    waiting: int = Field(description="That a run has yet to look at.")
    refused: dict[str, str] = Field(description="Why, for each page. Every run tries them again.")
    ran_at: datetime | None
    error: str
    schedule: ScheduleView | None


class Mirrors(BaseModel):
    mirrors: list[MirrorView]


def list_mirrors(ctx: RequestContext) -> Mirrors:
    """Where the caller's wikis are copied to, and how that is going."""
    with ctx.services.database.reading() as session:
        wikis = {wiki.id: wiki for wiki in readable_wikis(session, ctx)}
        mirrors = session.exec(select(Mirror).where(col(Mirror.wiki_id).in_(wikis)).order_by(col(Mirror.kind))).all()
        views = [_view(session, mirror, wikis[mirror.wiki_id]) for mirror in mirrors]
    return Mirrors(mirrors=sorted(views, key=lambda view: view.wiki_name))


def set_mirror(
    ctx: RequestContext,
    wiki: WikiName,
    kind: MirrorKind,
    parent: Annotated[Description, Field(description="For Notion, the link or id of the page to put it under")] = "",
    memories: Annotated[bool | None, Field(description="For OpenViking, whether its memories come in")] = None,
    at: TimeOfDay | None = None,
    zone: Zone | None = None,
    every_minutes: Minutes | None = None,
    enabled: bool | None = None,
) -> MirrorView:
    """Keep a copy of a wiki in Notion or OpenViking, or change when that is done: at first, every 15 minutes."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki, owner=True)
        existing = _find_mirror(session, row.id, kind)
    require_administrator(ctx)
    mirror = existing or Mirror(wiki_id=row.id, kind=kind, user_id=ctx.user_id, parent=parent.strip())
    if parent.strip() not in ("", mirror.parent):
        raise ConflictError("This wiki is mirrored under another page already. Remove that mirror first.")
    if not existing:  # so that a wrong token or page is reported now, not at the first scheduled run
        with closing(remote_for(ctx.services.settings, mirror, row)) as remote:
            mirror.place = remote.open("")
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, row.id, write=True, owner=True)
        mirror = _find_mirror(session, row.id, kind) or Mirror(**mirror.model_dump())
        mirror.user_id = ctx.user_id
        if memories is None and not existing:  # memories are personal, so a shared wiki gets them only on request
            memories = len(session.exec(select(Member.user_id).where(Member.wiki_id == row.id)).all()) == 1
        mirror.memories = mirror.memories if memories is None else memories
        session.add(mirror)
        minutes = period(at, every_minutes) if existing or at or every_minutes else _DEFAULT_MINUTES
        set_schedule(session, kind, row.id, at=at, zone=zone, every_minutes=minutes, enabled=enabled)
        view = _view(session, mirror, row)
    ctx.services.reschedule()
    return view


def run_mirror(
    ctx: RequestContext,
    wiki: WikiName,
    kind: MirrorKind,
    everything: Annotated[bool, Field(description="Write every page again, to undo edits made over there")] = False,
) -> MirrorRun:
    """Bring a mirror up to date now. It works for about ten seconds; call it again until it is `done`."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki, owner=True)
        require_administrator(ctx)
        mirror = _require_mirror(session, row, kind)
    return run_mirror_turn(ctx, mirror.id, everything=everything)


def remove_mirror(ctx: RequestContext, wiki: WikiName, kind: MirrorKind) -> MirrorView:
    """Stop mirroring a wiki, as its owner always may. The copy stays where it is."""
    with ctx.services.database.writing() as session:
        row = open_wiki(session, ctx, wiki, write=True, owner=True)
        mirror = _require_mirror(session, row, kind)
        remove_schedule(session, kind, row.id)
        view = _view(session, mirror, row)
        session.delete(mirror)
    ctx.services.reschedule()
    return view


def run_scheduled_mirror(
    services: Services, wiki_id: str, kind: MirrorKind, must_stop: Callable[[], bool]
) -> MirrorRun:
    """Run a mirror on its schedule, with the current access of the user who set it up."""
    with services.database.reading() as session:
        schedule = get_schedule(session, kind, wiki_id)  # a first run is long, and may be paused in the middle
        if not (schedule and schedule.enabled and (mirror := _find_mirror(session, wiki_id, kind))):
            return MirrorRun(done=True)
        user = session.get_one(User, mirror.user_id)
    ctx = RequestContext(services, user.id, user.name, administrator=user.administrator and not user.disabled)
    return run_mirror_turn(ctx, mirror.id, must_stop=must_stop)


def _find_mirror(session: Session, wiki_id: str, kind: MirrorKind) -> Mirror | None:
    return session.exec(select(Mirror).filter_by(wiki_id=wiki_id, kind=kind)).first()


def _require_mirror(session: Session, wiki: Wiki, kind: MirrorKind) -> Mirror:
    if not (mirror := _find_mirror(session, wiki.id, kind)):
        raise NotFoundError(f"{wiki.name!r} has no {kind} mirror. `wikifold mirror add {kind}` makes one.")
    return mirror


def _view(session: Session, mirror: Mirror, wiki: Wiki) -> MirrorView:
    schedule = get_schedule(session, mirror.kind, wiki.id)
    refused = mirror_ledger.rows_of(session, mirror.id, MirroredPage.problem != "")
    return MirrorView(
        wiki_id=wiki.id,
        wiki_name=wiki.name,
        kind=mirror.kind,
        pages=mirror_ledger.count(session, mirror.id, MirroredPage.remote_id != ""),
        waiting=mirror_ledger.count(session, mirror.id, MirroredPage.due),
        refused={f"Page:{page_id}": row.problem for page_id, row in refused.items()},
        ran_at=mirror.ran_at,
        error=mirror.error,
        schedule=schedule and schedule_view(schedule),
    )
