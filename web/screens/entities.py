"""The entity registry."""

from collections.abc import Callable

from fastapi import Response

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, WikifoldError
from wikifold.base.text import Line, Name
from wikifold.base.urls import wiki_path
from wikifold.operations import entities as operations
from wikifold.operations.operation import call_validated
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, submit
from wikifold.web.views.frame import read_frame

router = new_router()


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
