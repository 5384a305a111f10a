"""Operations on the graph."""

from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from wikifold.accounts.access import WikiName, open_page, open_wiki
from wikifold.core import Call
from wikifold.graph.building import EdgeKind, Graph, whole_graph
from wikifold.graph.neighbourhood import Direction, Neighbour, walk
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor
from wikifold.text import Name

Depth = Annotated[int, Field(ge=1, le=3)]

_PLACE = TypeAdapter(Annotated[int, Field(ge=0, lt=2**31)])


class Neighbours(BaseModel):
    page_id: str
    title: str
    neighbours: list[Neighbour]
    next_cursor: str | None


def get_neighbours(
    call: Call,
    page_id: Name,
    depth: Depth = 1,
    relation: EdgeKind | None = None,
    direction: Direction = "both",
    limit: Annotated[int, Field(ge=1, le=10_000)] = 50,
    cursor: Cursor = None,
) -> Neighbours:
    """The pages that a page links to and that link to it, nearest first, with the type of each relation."""
    start = decode_cursor(_PLACE, cursor) if cursor else 0
    with call.core.database.reading() as session:
        page = open_page(session, call, page_id)
        found = walk(session, page, depth, start + limit + 1, relation, direction)
    neighbours = found[start : start + limit]
    next_cursor = encode_cursor(_PLACE, start + limit) if len(found) > start + limit else None
    return Neighbours(page_id=page.id, title=page.title, neighbours=neighbours, next_cursor=next_cursor)


def get_graph(call: Call, wiki: WikiName) -> Graph:
    """Every page of a wiki, with the links and typed relations between them, in node-link form."""
    with call.core.database.reading() as session:
        return whole_graph(session, open_wiki(session, call, wiki).id)
