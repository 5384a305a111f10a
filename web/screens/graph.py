"""The graph of links: of a whole wiki, and around one page."""

from typing import Annotated

from fastapi import Query, Response

from wikifold.base.text import Name
from wikifold.operations.graph import Depth, get_graph, get_neighbours
from wikifold.web.handling import Caller, new_router, render_screen
from wikifold.web.views.graph import MAX_NEIGHBOURS, read_frame_around, read_graph_around, read_listed_graph
from wikifold.wiki.graph import Graph

router = new_router()


@router.get("/wikis/{wiki}/graph")
def wiki_graph(ctx: Caller, wiki: Name, part: Annotated[int, Query(ge=1, lt=2**31)] = 1) -> Response:
    return render_screen("graph.html", **vars(read_listed_graph(ctx, wiki, part)), part=part)


@router.get("/wikis/{wiki}/graph.json")
def wiki_graph_data(ctx: Caller, wiki: Name) -> Response:
    return _json_response(get_graph(ctx, wiki))


@router.get("/pages/{page_id}/graph")
def page_graph(ctx: Caller, page_id: Name, depth: Depth = 1, cursor: str | None = None) -> Response:
    around = get_neighbours(ctx, page_id, depth, cursor=cursor)
    frame = read_frame_around(ctx, page_id)
    return render_screen(
        "graph_around.html", frame=frame, around=around, depth=depth, cursor=cursor, most=MAX_NEIGHBOURS
    )


@router.get("/pages/{page_id}/graph.json")
def page_graph_data(ctx: Caller, page_id: Name, depth: Depth = 1) -> Response:
    return _json_response(read_graph_around(ctx, page_id, depth))


def _json_response(graph: Graph) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(graph.model_dump_json(), media_type="application/json", headers=headers)
