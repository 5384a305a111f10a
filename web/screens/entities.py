"""The entity registry."""

from collections.abc import Callable

from fastapi import Response
from pydantic import BaseModel

from wikifold.addresses import wiki_path
from wikifold.core import Call
from wikifold.entities import operations
from wikifold.errors import ConflictError, InvalidInputError, NotFoundError, WikifoldError
from wikifold.reading.frame import read_frame
from wikifold.text import Line, Name
from wikifold.vocabulary import PageType
from wikifold.web.handling import Form, Reader, checked, new_router, see, view

router = new_router()


class _Registration(BaseModel):
    name: Name
    type: PageType | None = None
    aliases: list[Name]


class _Named(BaseModel):
    entity: Name
    into: Name | None = None


@router.get("/wikis/{wiki}/entities")
def entities(call: Reader, wiki: Name, q: Line = "", cursor: str | None = None, scan: bool = False) -> Response:
    return _entities(call, wiki, q, cursor, scan=scan)


@router.post("/wikis/{wiki}/entities")
def register(call: Reader, wiki: Name, form: Form) -> Response:
    aliases = [alias for alias in form.get("aliases", "").split(",") if alias.strip()]
    fields = {"name": form.get("name"), "type": form.get("type") or None, "aliases": aliases}
    return _change(call, wiki, lambda: operations.register_entity(call, wiki, **dict(checked(_Registration, fields))))


@router.post("/wikis/{wiki}/entities/merge")
def merge(call: Reader, wiki: Name, form: Form) -> Response:
    named = checked(_Named, form)
    return _change(call, wiki, lambda: operations.merge_entities(call, wiki, named.entity, named.into or ""))


@router.post("/wikis/{wiki}/entities/remove")
def remove(call: Reader, wiki: Name, form: Form) -> Response:
    return _change(call, wiki, lambda: operations.remove_entity(call, wiki, checked(_Named, form).entity))


@router.post("/wikis/{wiki}/entities/scan")
def register_scanned(call: Reader, wiki: Name, form: Form) -> Response:
    names = [checked(_Named, form).entity] if "entity" in form else None
    scanned = operations.register_scanned_entities(call, wiki, names)
    return see(f"{wiki_path(read_frame(call, wiki).wiki_id)}/entities{'?scan=1' if names and scanned.total else ''}")


def _change(call: Call, wiki: str, change: Callable[[], object]) -> Response:
    frame = read_frame(call, wiki)
    try:
        change()
    except (ConflictError, InvalidInputError, NotFoundError) as error:
        return _entities(call, wiki, error=error)
    return see(f"{wiki_path(frame.wiki_id)}/entities")


def _entities(
    call: Call,
    wiki: str,
    q: str = "",
    cursor: str | None = None,
    *,
    scan: bool = False,
    error: WikifoldError | None = None,
) -> Response:
    return view(
        "entities.html",
        frame=read_frame(call, wiki),
        listing=operations.list_entities(call, wiki, q, cursor=cursor),
        scan=operations.scan_entities(call, wiki) if scan else None,
        duplicates=operations.find_duplicate_entities(call, wiki) if scan else None,
        q=q,
        cursor=cursor,
        error=error,
    )
