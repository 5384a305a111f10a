"""What the graph's screens show: the drawing's data, and the same links as a list."""

from collections import defaultdict
from dataclasses import dataclass

from wikifold.accounts.access import open_page, open_wiki
from wikifold.core import Call
from wikifold.errors import NotFoundError
from wikifold.graph.building import Graph, Node, whole_graph
from wikifold.graph.neighbourhood import graph_among, walk
from wikifold.reading.frame import Frame, frame_of
from wikifold.store.tables import Wiki

MOST_AROUND = 500  # more would hide the page in the middle; the list has them all
_PAGES_PER_PART = 50

Linked = list[tuple[str, Node]]  # the kind of link, and the page at its other end


@dataclass(frozen=True)
class ListedGraph:
    frame: Frame
    graph: Graph
    rows: list[tuple[Node, Linked, Linked]]  # a page, its links, and the links to it
    part_count: int


def read_listed_graph(call: Call, wiki: str, part: int) -> ListedGraph:
    """The most linked pages come first."""
    with call.core.database.reading() as session:
        row = open_wiki(session, call, wiki)
        frame, graph = frame_of(session, call, row), whole_graph(session, row.id)
    nodes = {node.id: node for node in graph.nodes}
    outgoing: dict[str, Linked] = defaultdict(list)
    incoming: dict[str, Linked] = defaultdict(list)
    for edge in graph.edges:
        outgoing[edge.source].append((edge.relation, nodes[edge.target]))
        incoming[edge.target].append((edge.relation, nodes[edge.source]))
    ranked = sorted(graph.nodes, key=lambda node: -len(outgoing[node.id]) - len(incoming[node.id]))
    shown = ranked[(part - 1) * _PAGES_PER_PART :][:_PAGES_PER_PART]
    if part > 1 and not shown:
        raise NotFoundError("The list is not that long.")
    rows = [(node, _typed_first(outgoing[node.id]), _typed_first(incoming[node.id])) for node in shown]
    return ListedGraph(frame, graph, rows, -(-len(ranked) // _PAGES_PER_PART))


def read_frame_around(call: Call, page_id: str) -> Frame:
    with call.core.database.reading() as session:
        page = open_page(session, call, page_id)
        return frame_of(session, call, session.get_one(Wiki, page.wiki_id), page.shelf)


def read_graph_around(call: Call, page_id: str, depth: int) -> Graph:
    with call.core.database.reading() as session:
        page = open_page(session, call, page_id)
        around = walk(session, page, depth, MOST_AROUND, None, "both")
        return graph_among(session, page.wiki_id, [page.id, *(one.page_id for one in around)])


def _typed_first(linked: Linked) -> Linked:
    return sorted(linked, key=lambda link: (link[0] == "link", link[1].title.casefold()))
