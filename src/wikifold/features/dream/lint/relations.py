"""Finds relations that cannot all be true."""

from collections import defaultdict
from collections.abc import Iterator

from wikifold.features.dream.findings import NewFinding, new_finding
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import WikiSnapshot, is_relation_statement
from wikifold.markdown.links import refs_in
from wikifold.markdown.relations import relations_in
from wikifold.plans.briefing import BriefedStatement
from wikifold.plans.edits.statements import Retire
from wikifold.plans.plan import Repair
from wikifold.wiki.pages.lookup import resolve_pages

# Two services may well use each other, but nothing is a part of its own part.
_ACYCLIC_RELATIONS = ("part-of", "implements", "created-by", "evolved-from")
_SHOWN = 6


def inconsistent_relations(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    graphs: dict[str, dict[str, list[str]]] = {relation: defaultdict(list) for relation in _ACYCLIC_RELATIONS}
    for source, target, relation in sorted(snapshot.graph.edges):
        if relation in graphs and source in snapshot.pages and target in snapshot.pages:
            graphs[relation][source].append(target)
    for relation, targets in graphs.items():
        for cycle in _find_cycles(targets):
            edges = list(zip(cycle, [*cycle[1:], cycle[0]], strict=True))[:_SHOWN]
            stated = [(edge, *_statement_for_edge(snapshot, edge, relation)) for edge in edges]
            yield new_finding(
                "inconsistent_relations",
                [relation, *sorted(cycle)],
                f"“{relation}” goes in a circle: {' → '.join(f'Page:{id_}' for id_ in [*cycle[:_SHOWN], cycle[0]])}.",
                pages=cycle[:_SHOWN],
                statements=[statement for _, statement, _ in stated],
                repairs=[
                    Repair(
                        does=f"Withdraw: Page:{source} {relation} Page:{target}",
                        retire=[Retire(statement=address(statement))],
                    )
                    for (source, target), statement, is_alone in stated
                    if is_alone
                ],
                doubtful=True,
            )


def relations_to_itself(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find pages that are related to themselves. The graph omits such edges, so this reads the statements."""
    for page_id, page_snapshot in snapshot.pages.items():
        for statement in filter(is_relation_statement, page_snapshot.opened.statements):
            refs = refs_in(statement.text)
            if len(refs) == 1 and refs[0].target in (page_id, page_snapshot.page.title_key):
                repair = Repair(does="Withdraw the relation", retire=[Retire(statement=address(statement))])
                says = f"Page:{page_id} is related to itself."
                yield new_finding(
                    "inconsistent_relations", [address(statement)], says, statements=[statement], repairs=[repair]
                )


def _find_cycles(targets: dict[str, list[str]]) -> Iterator[list[str]]:
    """Yield cycles that share no page, in one depth-first walk of the graph."""
    done: set[str] = set()
    used: set[str] = set()
    for start in sorted(targets):
        path = {} if start in done else {start: iter(targets[start])}
        while path:
            page = next(reversed(path))
            next_page = next(path[page], None)
            if next_page is None:
                done.add(path.popitem()[0])
            elif next_page in path and next_page not in used and page not in used:
                walked = list(path)
                used.update(cycle := walked[walked.index(next_page) :])
                yield cycle
            elif next_page not in path and next_page not in done:
                path[next_page] = iter(targets.get(next_page, ()))


def _statement_for_edge(snapshot: WikiSnapshot, edge: tuple[str, str], relation: str) -> tuple[BriefedStatement, bool]:
    """Return the statement behind an edge, and whether it states nothing else (a table row may state several)."""
    page_snapshot = snapshot.pages[edge[0]]
    for placed in page_snapshot.document.facts():
        stated = list(relations_in(placed))
        pages = resolve_pages(snapshot.session, snapshot.wiki.id, [ref for kind, ref in stated if kind == relation])
        if any(page.id == edge[1] for page in pages.values()):
            return next(
                statement for statement in page_snapshot.opened.statements if statement.block_hash == placed.block.hash
            ), len(stated) == 1
    raise AssertionError("every typed link is in a block")
