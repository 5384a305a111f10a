"""A wiki's graph, from the `Link` rows that every save keeps current. No page's content is read."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple, cast

from pydantic import BaseModel, Field
from sqlalchemy import Row, Select, bindparam, literal, union
from sqlmodel import Session, col, select

from wikifold.base.vocabulary import RELATION_WORDS, PageStatus, PageType, Relation
from wikifold.store.tables import Alias, Link, Page
from wikifold.wiki.pages.lookup import (
    BEST_NAMESAKE_LAST,
    BY_NAME,
    EXISTS,
    LISTED,
    WITH_MERGED,
    pages_by_id,
    pages_by_name,
)

PLAIN: Literal["link"] = "link"
EdgeKind = Literal["link", Relation]
Triple = tuple[str, str, str]  # source, target, relation


_COLUMNS = [col(Page.id), col(Page.title), col(Page.type), col(Page.status), col(Page.shelf), col(Page.tags)]
NODES = Select[Any](*_COLUMNS, col(Page.title_key)).where(EXISTS)
LINKS = select(Link.page_id, Link.target, Link.relation)

_MAX_INCOMING = 50
_WAYS_TO_LINK = union(
    WITH_MERGED,
    select(literal(BY_NAME) + col(Page.title_key)).where(Page.id == bindparam("page")),
    select(literal(BY_NAME) + col(Alias.key)).where(Alias.page_id == bindparam("page")),
)
_INCOMING = (
    select(Link.relation, Link.target, Page.id, Page.title)
    .join(Page)
    .where(Link.wiki_id == bindparam("wiki"), col(Link.target).in_(_WAYS_TO_LINK), Link.relation != "")
    .where(LISTED, Page.id != bindparam("page"))
    .order_by(col(Link.relation) == "related", col(Link.relation), col(Page.title_key), col(Page.id))
    .limit(_MAX_INCOMING)
)


class Node(BaseModel):
    id: str
    title: str
    type: PageType
    status: PageStatus
    shelf: str
    tags: list[str]


class Edge(BaseModel):
    source: str
    target: str
    relation: EdgeKind = Field(description="`link`, or a typed relation that reads: source, relation, target.")


class Graph(BaseModel):
    """In the node-link form that NetworkX and D3 read. The same wiki always gives the same bytes."""

    directed: Literal[True] = True
    multigraph: Literal[True] = True
    nodes: list[Node] = Field(description="Archived pages too, but not those deleted or merged away.")
    edges: list[Edge]
    broken: list[Edge] = Field(description="Links that lead to no page. The target is an id, or `[[` and a name.")


class IncomingRelation(BaseModel):
    reads: str = Field(description="How it reads from this side, before the other page's title: Owned by.")
    title: str
    page_id: str


class Links(NamedTuple):
    edges: set[Triple]
    broken: set[Triple]


def whole_graph(session: Session, wiki_id: str) -> Graph:
    pages = session.connection().execute(NODES.where(col(Page.wiki_id) == wiki_id)).all()
    return graph_of(pages, *wiki_links(session, wiki_id))


def wiki_links(session: Session, wiki_id: str) -> Links:
    """A wiki's working and broken links. The cost depends on the number of links, not of pages."""
    links = session.exec(LINKS.join(Page).where(Link.wiki_id == wiki_id, EXISTS)).all()
    leads_to = resolve_targets(session, wiki_id, {target for _, target, _ in links})
    broken = {(source, target, relation or PLAIN) for source, target, relation in links if target not in leads_to}
    return Links(resolved_edges(links, leads_to), broken)


def incoming_relations(session: Session, page: Page) -> list[IncomingRelation]:
    """The typed relations that listed pages state with this one."""
    rows = session.exec(_INCOMING, params={"wiki": page.wiki_id, "page": page.id}).all()
    # A name may lead to a namesake instead.
    names = {target for _, target, _, _ in rows if target.startswith(BY_NAME)}
    leads_to = resolve_targets(session, page.wiki_id, names) if names else {}
    relations = {
        (RELATION_WORDS[cast(Relation, relation)][1], title, source): None
        for relation, target, source, title in rows
        if target not in names or leads_to.get(target) == page.id
    }
    return [IncomingRelation(reads=reads, title=title, page_id=source) for reads, title, source in relations]


def graph_of(pages: Iterable[Row[Any]], edges: set[Triple], broken: set[Triple]) -> Graph:
    # Sorted here, because databases differ in how they order text.
    nodes = sorted(pages, key=lambda page: (page.title_key, page.id))
    parts = {"nodes": nodes, "edges": _as_edges(edges), "broken": _as_edges(broken)}
    return Graph.model_validate(parts, from_attributes=True)


def resolve_targets(session: Session, wiki_id: str, targets: Collection[str]) -> dict[str, str]:
    """The id of the page that each target leads to, if any."""
    keys = {target.removeprefix(BY_NAME) for target in targets if target.startswith(BY_NAME)}
    ids = {target for target in targets if not target.startswith(BY_NAME)}
    # Most are a live page's id or title, which needs no more than these columns.
    heads = select(Page.wiki_id, Page.id, Page.title_key).where(EXISTS)
    by_id = session.exec(heads.where(col(Page.id).in_(ids))).all() if ids else []
    titled = heads.where(Page.wiki_id == wiki_id, col(Page.title_key).in_(keys)).order_by(*BEST_NAMESAKE_LAST)
    by_key = {key: page_id for _, page_id, key in session.exec(titled)} if keys else {}
    page_ids = {page_id: page_id for wiki, page_id, _ in by_id if wiki == wiki_id}
    by_key |= {key: page.id for key, page in pages_by_name(session, wiki_id, keys - by_key.keys()).items()}
    page_ids |= {page_id: page.id for page_id, page in pages_by_id(session, wiki_id, ids - page_ids.keys()).items()}
    return page_ids | {BY_NAME + key: page_id for key, page_id in by_key.items()}


def resolved_edges(links: Iterable[Triple], leads_to: dict[str, str]) -> set[Triple]:
    """Source, target and kind of the links that lead to another page. Two names for one page make one edge."""
    return {
        (source, page_id, relation or PLAIN)
        for source, target, relation in links
        if (page_id := leads_to.get(target, source)) != source
    }


def _as_edges(triples: set[Triple]) -> list[dict[str, str]]:
    return [{"source": source, "target": target, "relation": kind} for source, target, kind in sorted(triples)]
