"""The screens for upkeep: the Dream Cycle's reports and review queue, entities, and health."""

import asyncio
from collections.abc import Callable

from fastapi import Response

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, WikifoldError
from wikifold.base.text import Line, Name
from wikifold.base.urls import wiki_path
from wikifold.features.dream.findings import Kind
from wikifold.features.dream.runs import FindingView
from wikifold.features.health.formatting import format_figures
from wikifold.operations import dream
from wikifold.operations import entities as operations
from wikifold.operations.health import Health, get_service_health, get_wiki_health
from wikifold.operations.operation import call_validated
from wikifold.services.context import RequestContext
from wikifold.store.tables.dream import FindingState
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.frame import read_frame
from wikifold.web.views.overviews import read_review

router = new_router()

_WAIT_SECONDS = 3  # a longer run's report fills in by itself


# The Dream Cycle's reports, and the review queue.


@router.get("/wikis/{wiki}/review")
def review(
    ctx: Caller, wiki: Name, state: FindingState = "review", kind: Kind | None = None, cursor: str | None = None
) -> Response:
    return _render_review(ctx, wiki, state, kind, cursor)


@router.post("/wikis/{wiki}/review/{finding_id}")
def decide(ctx: Caller, wiki: Name, finding_id: Name, form: Form, state: FindingState = "review") -> Response:
    """Decide a finding, and go back to the list of those in `state`."""
    try:
        decided = submit(ctx, dream.review_finding, {"decision": "accept"} | form, wiki=wiki, finding_id=finding_id)
    except (ConflictError, InvalidInputError) as error:
        return _render_review(ctx, wiki, state, error=error)
    return _render_review(ctx, wiki, state, decided=decided)


@router.post("/wikis/{wiki}/dreams")
async def start_dream(ctx: Caller, wiki: Name, form: Form) -> Response:
    report = await dream.dream(ctx, wiki, "apply" in form, _WAIT_SECONDS)
    return redirect(f"{wiki_path(report.wiki_id)}/dreams/{report.run_id}")


@router.get("/wikis/{wiki}/dreams/{run_id}")
def dream_report(ctx: Caller, wiki: Name, run_id: Name) -> Response:
    frame = read_frame(ctx, wiki)  # first, so that a run that ends in between changes the pulse
    report = dream.read_report(ctx, wiki, run_id)
    return render_screen("dream.html", frame=frame, report=report, temporal=ctx.services.temporal.state)


@router.post("/wikis/{wiki}/dream-schedule")
def set_dream_schedule(ctx: Caller, wiki: Name, form: Form) -> Response:
    frame = read_frame(ctx, wiki)
    try:
        submit(ctx, dream.schedule_dream, form, wiki=wiki, enabled=form.get("enabled", False))
    except InvalidInputError as error:
        return _render_review(ctx, wiki, "review", error=error)
    return redirect(f"{wiki_path(frame.wiki_id)}/review")


def _render_review(
    ctx: RequestContext,
    wiki: str,
    state: FindingState,
    kind: Kind | None = None,
    cursor: str | None = None,
    error: WikifoldError | None = None,
    decided: FindingView | None = None,
) -> Response:
    context = vars(read_review(ctx, wiki, state, kind, cursor))
    return render_screen("review.html", **context, state=state, kind=kind, cursor=cursor, error=error, decided=decided)


# The entity registry.


@router.get("/wikis/{wiki}/entities")
def entities(ctx: Caller, wiki: Name, q: Line = "", cursor: str | None = None, scan: bool = False) -> Response:
    return _render_entities(ctx, wiki, q, cursor, scan=scan)


@router.post("/wikis/{wiki}/entities")
def register(ctx: Caller, wiki: Name, form: Form) -> Response:
    aliases = [alias for alias in form.get("aliases", "").split(",") if alias.strip()]
    return _submit(ctx, operations.register_entity, form, wiki, aliases=aliases)


@router.post("/wikis/{wiki}/entities/merge")
def merge(ctx: Caller, wiki: Name, form: Form) -> Response:
    return _submit(ctx, operations.merge_entities, form, wiki)


@router.post("/wikis/{wiki}/entities/remove")
def remove(ctx: Caller, wiki: Name, form: Form) -> Response:
    return _submit(ctx, operations.remove_entity, form, wiki)


@router.post("/wikis/{wiki}/entities/scan")
def register_scanned(ctx: Caller, wiki: Name, form: Form) -> Response:
    names = [form["entity"]] if "entity" in form else None
    scanned = call_validated(operations.register_scanned_entities, ctx, wiki=wiki, names=names)
    return redirect(
        f"{wiki_path(read_frame(ctx, wiki).wiki_id)}/entities{'?scan=1' if names and scanned.total else ''}"
    )


def _submit(ctx: RequestContext, operation: Callable[..., object], form: Form, wiki: str, **given: object) -> Response:
    frame = read_frame(ctx, wiki)
    try:
        submit(ctx, operation, form, wiki=wiki, **given)
    except (ConflictError, InvalidInputError, NotFoundError) as error:
        return _render_entities(ctx, wiki, error=error)
    return redirect(f"{wiki_path(frame.wiki_id)}/entities")


def _render_entities(
    ctx: RequestContext,
    wiki: str,
    q: str = "",
    cursor: str | None = None,
    *,
    scan: bool = False,
    error: WikifoldError | None = None,
) -> Response:
    return render_screen(
        "entities.html",
        frame=read_frame(ctx, wiki),
        listing=operations.list_entities(ctx, wiki, q, cursor=cursor),
        scan=operations.scan_entities(ctx, wiki) if scan else None,
        duplicates=operations.find_duplicate_entities(ctx, wiki) if scan else None,
        q=q,
        cursor=cursor,
        error=error,
    )


# Health and statistics.


@router.get("/wikis/{wiki}/health")
async def wiki_health(ctx: Caller, wiki: Name) -> Response:
    health = await get_wiki_health(ctx, wiki)
    frame = await asyncio.to_thread(read_frame, ctx, wiki)
    return render_screen("health.html", **_template_context(health), frame=frame, administrator=ctx.administrator)


@router.get("/health")
async def service_health(ctx: Caller) -> Response:
    return render_screen(
        "health.html", **_template_context(await get_service_health(ctx)), temporal_ui=ctx.services.temporal.ui_url
    )


def _template_context(health: Health) -> dict[str, object]:
    return {"health": health, "figures": format_figures(health.model_dump(mode="json"))}
