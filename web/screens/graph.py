"""The graph of links: of a whole wiki, and around one page."""

from importlib.resources import files
from typing import Annotated

from fastapi import Query, Response

from wikifold.base.errors import NotFoundError
from wikifold.base.text import Name, digest
from wikifold.operations.graph import Depth, get_graph, get_neighbours
from wikifold.web.graph_libraries import BUNDLES, RELEASES, bundle
from wikifold.web.handling import Caller, new_router, render_screen
from wikifold.web.views.graph import MAX_NEIGHBOURS, read_frame_around, read_graph_around, read_listed_graph
from wikifold.wiki.graph import Graph

router = new_router()

# A web worker loads only one script, so this is appended to its library's bundle.
_LAYOUT_SCRIPT = (files("wikifold.web") / "static" / "scripts" / "graph-layout.js").read_text(encoding="utf-8")
_VERSION = digest(_LAYOUT_SCRIPT, *(release.sha512 for release in RELEASES))[:10]
_LIBRARIES = {name: f"/graph-library/{name}?v={_VERSION}" for name in BUNDLES}


@router.get("/wikis/{wiki}/graph")
def wiki_graph(ctx: Caller, wiki: Name, part: Annotated[int, Query(ge=1, lt=2**31)] = 1) -> Response:
    return render_screen("graph.html", **vars(read_listed_graph(ctx, wiki, part)), part=part, libraries=_LIBRARIES)


@router.get("/wikis/{wiki}/graph.json")
def wiki_graph_data(ctx: Caller, wiki: Name) -> Response:
    return _json_response(get_graph(ctx, wiki))


@router.get("/pages/{page_id}/graph")
def page_graph(ctx: Caller, page_id: Name, depth: Depth = 1, cursor: str | None = None) -> Response:
    around = get_neighbours(ctx, page_id, depth, cursor=cursor)
    context = {"depth": depth, "cursor": cursor, "most": MAX_NEIGHBOURS}
    return render_screen(
        "graph_around.html", frame=read_frame_around(ctx, page_id), around=around, libraries=_LIBRARIES, **context
    )


@router.get("/pages/{page_id}/graph.json")
def page_graph_data(ctx: Caller, page_id: Name, depth: Depth = 1) -> Response:
    return _json_response(read_graph_around(ctx, page_id, depth))


@router.get("/graph-library/{name}")
def graph_library(ctx: Caller, name: str) -> Response:
    """Serve a library's bundle. It needs a sign-in, since the first request makes the service fetch it."""
    if name not in BUNDLES:
        raise NotFoundError("There is no such file.")
    script = bundle(name, ctx.services.settings.cache) + (f"\n;{_LAYOUT_SCRIPT}" if name == "layout.js" else "")
    headers = {"Cache-Control": "private, max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
    return Response(script, media_type="text/javascript", headers=headers)


def _json_response(graph: Graph) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(graph.model_dump_json(), media_type="application/json", headers=headers)
