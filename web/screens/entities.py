"""The entity registry."""

from collections.abc import Callable

from fastapi import Response
from pydantic import BaseModel

from wikifold.base.errors import ConflictError, InvalidInputError, NotFoundError, WikifoldError
from wikifold.base.text import Line, Name
from wikifold.base.urls import wiki_path
from wikifold.base.vocabulary import PageType
from wikifold.operations import entities as operations
from wikifold.services.context import RequestContext
from wikifold.web.handling import Caller, Form, new_router, redirect, render_screen, validate
from wikifold.web.views.frame import read_frame

router = new_router()


class _RegistrationForm(BaseModel):
    name: Name
    type: PageType | None = None
    aliases: list[Name]


class _EntityForm(BaseModel):
    entity: Name
    into: Name | None = None


@router.get("/wikis/{wiki}/entities")
def entities(ctx: Caller, wiki: Name, q: Line = "", cursor: str | None = None, scan: bool = False) -> Response:
    return _render_entities(ctx, wiki, q, cursor, scan=scan)


@router.post("/wikis/{wiki}/entities")
def register(ctx: Caller, wiki: Name, form: Form) -> Response:
    aliases = [alias for alias in form.get("aliases", "").split(",") if alias.strip()]
    fields = {"name": form.get("name"), "type": form.get("type") or None, "aliases": aliases}
    return _apply_change(
        ctx, wiki, lambda: operations.register_entity(ctx, wiki, **dict(validate(_RegistrationForm, fields)))
    )


@router.post("/wikis/{wiki}/entities/merge")
def merge(ctx: Caller, wiki: Name, form: Form) -> Response:
    fields = validate(_EntityForm, form)
    return _apply_change(ctx, wiki, lambda: operations.merge_entities(ctx, wiki, fields.entity, fields.into or ""))


@router.post("/wikis/{wiki}/entities/remove")
def remove(ctx: Caller, wiki: Name, form: Form) -> Response:
    return _apply_change(ctx, wiki, lambda: operations.remove_entity(ctx, wiki, validate(_EntityForm, form).entity))


@router.post("/wikis/{wiki}/entities/scan")
def register_scanned(ctx: Caller, wiki: Name, form: Form) -> Response:
    names = [validate(_EntityForm, form).entity] if "entity" in form else None
    scanned = operations.register_scanned_entities(ctx, wiki, names)
    return redirect(
        f"{wiki_path(read_frame(ctx, wiki).wiki_id)}/entities{'?scan=1' if names and scanned.total else ''}"
    )


def _apply_change(ctx: RequestContext, wiki: str, change: Callable[[], object]) -> Response:
    frame = read_frame(ctx, wiki)
    try:
        change()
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
