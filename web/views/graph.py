"""What the graph's screens show: the drawing's data, and the same links as a list."""

from collections import Counter
from dataclasses import dataclass

from sqlmodel import col, select

from wikifold.accounts.access import open_page, open_wiki
from wikifold.base.errors import NotFoundError
from wikifold.operations.graph import graph_among, walk
from wikifold.services.context import RequestContext
from wikifold.store.tables import Page
from wikifold.web.views.frame import Frame, frame_around, frame_of
from wikifold.wiki.graph import NODES, Graph, Links, Node, wiki_links
from wikifold.wiki.pages.lookup import EXISTS

MAX_NEIGHBOURS = 500  # more would hide the page in the middle; the list has them all
_PAGES_PER_PART = 50

Linked = list[tuple[str, Node]]  # the kind of link, and the page at its other end


@dataclass(frozen=True)
class ListedGraph:
    frame: Frame
    page_count: int
    links: Links
    rows: list[tuple[Node, Linked, Linked]]  # a page, its links, and the links to it
    part_count: int


def read_listed_graph(ctx: RequestContext, wiki: str, part: int) -> ListedGraph:
    """One part of the list of a wiki's pages with their links, the most linked first."""
    with ctx.services.database.reading() as session:
        row = open_wiki(session, ctx, wiki)
        frame, links = frame_of(session, ctx, row), wiki_links(session, row.id)
        by_title = select(Page.id).where(Page.wiki_id == row.id, EXISTS).order_by(col(Page.title_key), col(Page.id))
        degrees = Counter(page_id for edge in links.edges for page_id in edge[:2])
        ranked = sorted(session.connection().scalars(by_title), key=lambda page_id: -degrees[page_id])
        shown = ranked[(part - 1) * _PAGES_PER_PART :][:_PAGES_PER_PART]
        if part > 1 and not shown:
            raise NotFoundError("The list is not that long.")
        links_by_page: dict[str, tuple[Linked, Linked]] = {page_id: ([], []) for page_id in shown}
        edges = [edge for edge in links.edges if edge[0] in links_by_page or edge[1] in links_by_page]
        heads = session.connection().execute(
            NODES.where(col(Page.id).in_({*shown, *(end for edge in edges for end in edge[:2])}))
        )
        nodes = {head.id: Node.model_validate(head, from_attributes=True) for head in heads}
    for source, target, kind in sorted(edges):
        if source in links_by_page:
            links_by_page[source][0].append((kind, nodes[target]))
        if target in links_by_page:
            links_by_page[target][1].append((kind, nodes[source]))
    rows = [
        (nodes[page_id], _typed_first(outgoing), _typed_first(incoming))
        for page_id, (outgoing, incoming) in links_by_page.items()
    ]
    return ListedGraph(frame, len(ranked), links, rows, -(-len(ranked) // _PAGES_PER_PART))


def read_frame_around(ctx: RequestContext, page_id: str) -> Frame:
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        return frame_around(session, ctx, page)


def read_graph_around(ctx: RequestContext, page_id: str, depth: int) -> Graph:
    with ctx.services.database.reading() as session:
        page = open_page(session, ctx, page_id)
        neighbours = walk(session, page, depth, MAX_NEIGHBOURS, None, "both")
        return graph_among(session, page.wiki_id, [page.id, *(neighbour.page_id for neighbour in neighbours)])


def _typed_first(linked: Linked) -> Linked:
    return sorted(linked, key=lambda link: (link[0] == "link", link[1].title.casefold()))
