"""Operations on the graph of links. Finding a page's neighbours reads only the links near it, not the whole graph."""

from collections import defaultdict
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy import Row
from sqlmodel import Session, col, select

from wikifold.accounts.access import WikiName, open_page, open_wiki
from wikifold.base.text import Name
from wikifold.base.vocabulary import PageStatus, PageType
from wikifold.services.context import RequestContext
from wikifold.store.paging import Cursor, decode_cursor, encode_cursor
from wikifold.store.tables import Alias, Link, Page
from wikifold.wiki.graph import (
    LINKS,
    NODES,
    PLAIN,
    EdgeKind,
    Graph,
    Triple,
    graph_of,
    resolve_targets,
    resolved_edges,
    whole_graph,
)
from wikifold.wiki.pages.lookup import BY_NAME

Direction = Literal["both", "out", "in"]

_HEADS = NODES.add_columns(col(Page.summary))

Depth = Annotated[int, Field(ge=1, le=3)]

_CURSOR = TypeAdapter(Annotated[int, Field(ge=0, lt=2**31)])


class Neighbour(BaseModel):
    page_id: str
    title: str
    type: PageType
    status: PageStatus
    summary: str
    distance: int = Field(description="Steps from the page that was asked about.")
    via: str = Field(description="The page one step nearer: at distance 1, the page itself.")
    outgoing: list[EdgeKind] = Field(description="How `via` links to this page.")
    incoming: list[EdgeKind] = Field(description="How this page links to `via`.")


class Neighbours(BaseModel):
    page_id: str
    title: str
    neighbours: list[Neighbour]
    next_cursor: str | None


def walk(
    session: Session, page: Page, depth: int, count: int, relation: EdgeKind | None, direction: Direction
) -> list[Neighbour]:
    """The first `count` pages within `depth` steps: nearest first, then those with a typed relation, then by title."""
    neighbours: list[Neighbour] = []
    seen, frontier = {page.id}, [page.id]
    for distance in range(1, depth + 1):
        edges = _edges_from(session, page.wiki_id, frontier) if direction != "in" else set()
        back_edges = _edges_to(session, page.wiki_id, frontier) if direction != "out" else set()
        # For each new page and each page that it is reached from: the kinds of link, out and in.
        link_kinds: dict[str, dict[str, tuple[list[Any], list[Any]]]] = defaultdict(
            lambda: defaultdict(lambda: ([], []))
        )
        for side, steps in enumerate((edges, {(target, source, kind) for source, target, kind in back_edges})):
            for via, other, kind in sorted(steps):
                if other not in seen and relation in (None, kind):
                    link_kinds[other][via][side].append(kind)
        if not link_kinds:
            break
        rank = {page_id: index for index, page_id in enumerate(frontier)}
        nearest = {other: min(vias, key=rank.__getitem__) for other, vias in link_kinds.items()}
        typed = {
            other
            for other, via in nearest.items()
            if {*link_kinds[other][via][0], *link_kinds[other][via][1]} != {PLAIN}
        }
        heads = sorted(_heads(session, link_kinds), key=lambda head: (head.id not in typed, head.title_key, head.id))
        for head in heads[: count - len(neighbours)]:
            outgoing, incoming = link_kinds[head.id][nearest[head.id]]
            route = {"distance": distance, "via": nearest[head.id], "outgoing": outgoing, "incoming": incoming}
            neighbours.append(Neighbour.model_validate(head._asdict() | route | {"page_id": head.id}))
        frontier = [head.id for head in heads]
        seen.update(frontier)
        if len(neighbours) == count:
            break
    return neighbours


def graph_among(session: Session, wiki_id: str, page_ids: Collection[str]) -> Graph:
    """These pages, and every link from one of them to another."""
    edges = resolved_edges(_links_from(session, page_ids), _targets_for(session, wiki_id, page_ids))
    return graph_of(_heads(session, page_ids), edges, set())


def get_neighbours(
    ctx: RequestContext,
    page_id: Name,
    depth: Depth = 1,
    relation: EdgeKind | None = None,
    direction: Direction = "both",
    limit: Annotated[int, Field(ge=1, le=10_000)] = 50,
    cursor: Cursor = None,
) -> Neighbours:
    """The pages that a page links to and that link to it, nearest first, with the type of each relation."""
    start = decode_cursor(_CURSOR, cursor) if cursor else 0
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        reached = walk(session, page, depth, start + limit + 1, relation, direction)
    neighbours = reached[start : start + limit]
    next_cursor = encode_cursor(_CURSOR, start + limit) if len(reached) > start + limit else None
    return Neighbours(page_id=page.id, title=page.title, neighbours=neighbours, next_cursor=next_cursor)


def get_graph(ctx: RequestContext, wiki: WikiName) -> Graph:
    """Every page of a wiki, with the links and typed relations between them, in node-link form."""
    with ctx.services.database.reading() as session:
        return whole_graph(session, open_wiki(session, ctx, wiki).id)


def _heads(session: Session, page_ids: Collection[str]) -> list[Row[Any]]:
    """The id, title, summary and so on of each of these pages that still exists."""
    return list(session.connection().execute(_HEADS.where(col(Page.id).in_(page_ids))))


def _links_from(session: Session, page_ids: Collection[str]) -> list[Triple]:
    return list(session.exec(LINKS.where(col(Link.page_id).in_(page_ids))))


def _edges_from(session: Session, wiki_id: str, page_ids: Collection[str]) -> set[Triple]:
    links = _links_from(session, page_ids)
    return resolved_edges(links, resolve_targets(session, wiki_id, {target for _, target, _ in links}))


def _edges_to(session: Session, wiki_id: str, page_ids: Collection[str]) -> set[Triple]:
    leads_to = _targets_for(session, wiki_id, page_ids)
    return resolved_edges(session.exec(LINKS.where(Link.wiki_id == wiki_id, col(Link.target).in_(leads_to))), leads_to)


def _targets_for(session: Session, wiki_id: str, page_ids: Collection[str]) -> dict[str, str]:
    """Every way of writing a link that leads to one of these pages, with the page that it leads to."""
    wanted = set(page_ids)
    merged: set[str] = set()
    latest = wanted
    while latest:
        latest = set(session.exec(select(Page.id).where(col(Page.merged_into).in_(latest)))) - merged
        merged |= latest
    keys = set(session.exec(select(Page.title_key).where(col(Page.id).in_(wanted | merged))))
    keys.update(session.exec(select(Alias.key).where(col(Alias.page_id).in_(wanted | merged))))
    # A name may lead elsewhere: to an older namesake, or to a page that has since taken it as its title.
    others = resolve_targets(session, wiki_id, merged | {BY_NAME + key for key in keys})
    return {page_id: page_id for page_id in wanted} | {
        target: page_id for target, page_id in others.items() if page_id in wanted
    }
