"""Finds broken, ambiguous and missing links, and relations that cannot all be true."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from sqlmodel import col, select

from wikifold.features.dream.findings import FindingEvidence, NewFinding, new_finding
from wikifold.features.dream.repairs import address
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot, is_relation_statement
from wikifold.markdown.document import relations_in
from wikifold.markdown.links import inline_tokens, refs_in
from wikifold.plans.briefing import BriefedStatement
from wikifold.plans.edits.pages import AddAlias
from wikifold.plans.edits.statements import Connect, Retire
from wikifold.plans.plan import Repair
from wikifold.store.tables import Alias, Link
from wikifold.store.tables.dream import ANY_PAGE
from wikifold.wiki.entities.registry import likely_pairs
from wikifold.wiki.entities.scanning import NameFinder
from wikifold.wiki.pages.lookup import BY_NAME, resolve_pages, target_of

_MAX_RELATIONS = 8  # a page with this many gets no more automatically
_MARKDOWN_FILE = re.compile(r"(?!//)[^:#]+\.md(?:#.*)?")
_ATTACHMENTS = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|mov|webm|canvas|base|excalidraw)")

# Two services may well use each other, but nothing is a part of its own part.
_ACYCLIC_RELATIONS = ("part-of", "implements", "created-by", "evolved-from", "reports-to")
_SHOWN = 6


def broken_links(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    missing: dict[str, set[str]] = defaultdict(set)
    for source, target, _ in snapshot.graph.broken:
        if source in snapshot.pages and not _needs_no_page(target):
            missing[source].add(target)
    intended = _guess_intended_pages(snapshot, {target for targets in missing.values() for target in targets})
    for page_id, targets in missing.items():
        by_link = _statements_by_link(snapshot.pages[page_id])
        for target in sorted(targets):
            statement = by_link.get(target)
            says, repairs, pages = (
                f"Page:{page_id} links {_describe_target(target)}, which leads to no page.",
                [],
                [page_id],
            )
            if statement and is_relation_statement(statement) and not statement.by_hand:
                repairs = [
                    Repair(does="Move the relation to the timeline", retire=[Retire(statement=address(statement))])
                ]
            elif target in intended and (not statement or statement.by_hand):
                pages.append(intended[target])
                nickname = AddAlias(page=intended[target], name=target.removeprefix(BY_NAME))
                repairs = [Repair(does=f"Have that name lead to Page:{intended[target]}", nickname=[nickname])]
            yield new_finding(
                "broken_link",
                [page_id, target],
                says,
                pages=pages,
                repairs=repairs,
                **_link_evidence(snapshot, page_id, statement),
            )

    refs = {ref for ref in refs_in(snapshot.wiki.content) if ref.kind in ("Page", "Title")}
    for target in sorted(map(target_of, refs - resolve_pages(snapshot.session, snapshot.wiki.id, refs).keys())):
        if not _needs_no_page(target):
            finding = new_finding(
                "broken_link", [target], f"The contents link {_describe_target(target)}, which leads to no page."
            )
            finding.drawn_from = ANY_PAGE
            yield finding


def links_to_lost_files(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find links to Markdown files. An import turns those into page links, so any that is left has lost its file."""
    for page_id, page_snapshot in snapshot.pages.items():
        for statement in (statement for statement in page_snapshot.opened.statements if ".md" in statement.text):
            addresses = (str(token.attrs["href"]) for token in inline_tokens(statement.text) if "href" in token.attrs)
            for file in filter(_MARKDOWN_FILE.fullmatch, addresses):
                says = f"Page:{page_id} links the file “{unquote(file)}”, which is no page."
                yield new_finding("broken_link", [page_id, file], says, statements=[statement])


def ambiguous_links(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find links whose name fits several pages. A title beats an alias, so only two titles or two aliases clash."""
    titled: dict[str, list[str]] = defaultdict(list)
    for page_id, page_snapshot in snapshot.pages.items():
        titled[page_snapshot.page.title_key].append(page_id)
    aliased: dict[str, list[str]] = defaultdict(list)
    aliases = select(Alias.key, Alias.page_id).where(Alias.wiki_id == snapshot.wiki.id).order_by(col(Alias.id))
    for key, owner_id in snapshot.session.exec(aliases):
        if owner_id and owner_id in snapshot.pages and owner_id not in aliased[key]:
            aliased[key].append(owner_id)
    shared = {BY_NAME + key: page_ids for key, page_ids in (aliased | titled).items() if len(page_ids) > 1}
    links = select(Link.page_id, Link.target).where(Link.wiki_id == snapshot.wiki.id)
    for page_id, target in sorted(set(snapshot.session.exec(links))) if shared else ():
        if target in shared and page_id in snapshot.pages:
            choices = " or ".join(f"Page:{other}" for other in shared[target][:5])
            says = f"Page:{page_id} links {_describe_target(target)}, which may mean {choices}."
            evidence = _link_evidence(snapshot, page_id, _statements_by_link(snapshot.pages[page_id]).get(target))
            yield new_finding(
                "ambiguous_link", [page_id, target], says, pages=[page_id, *shared[target][:5]], **evidence
            )


def missing_links(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find filed statements that name another page by its title, where neither page links the other."""
    titles = Counter(page_snapshot.page.title_key for page_snapshot in snapshot.pages.values())
    finder = NameFinder(
        (page_snapshot.page.title, page_id)
        for page_id, page_snapshot in snapshot.pages.items()
        if titles[page_snapshot.page.title_key] == 1 and not page_snapshot.is_record
    )
    linked = set(snapshot.links)
    for page_id, page_snapshot in snapshot.pages.items():
        room = _MAX_RELATIONS - (len(page_snapshot.opened.statements) - len(page_snapshot.claims))
        for statement in (statement for statement in page_snapshot.claims if not statement.by_hand):
            # A quoted statement opens with its speaker, who is its source and not its subject.
            for other in finder.find(statement.text.partition(": ")[2] if statement.quoted else statement.text):
                if room > 0 and other != page_id and linked.isdisjoint([(page_id, other), (other, page_id)]):
                    linked.add((page_id, other))
                    room -= 1
                    link = Connect(basis=address(statement), page=page_id, relation="related", target=other)
                    yield new_finding(
                        "missing_link",
                        sorted([page_id, other]),
                        f"Page:{page_id} speaks of Page:{other} without linking it.",
                        pages=[page_id, other],
                        statements=[statement],
                        repairs=[Repair(does=f"Relate it to Page:{other}", connect=[link])],
                    )


def orphans(snapshot: WikiSnapshot) -> Iterator[NewFinding]:
    """Find handwritten pages that nothing links. The librarian's pages are reached from the generated contents."""
    reached = {target for _, target in snapshot.links} | snapshot.linked_from_contents
    for page_id, page_snapshot in snapshot.pages.items() if len(snapshot.pages) > 1 else ():
        if page_id not in reached and page_snapshot.opened.title_by_hand and not page_snapshot.is_record:
            yield new_finding("orphan", [page_id], f"No page links Page:{page_id}.", pages=[page_id])


def _guess_intended_pages(snapshot: WikiSnapshot, targets: set[str]) -> dict[str, str]:
    """Map each misspelt link name to the page with nearly that title, if there is exactly one."""
    names = {target: target.removeprefix(BY_NAME) for target in targets if target.startswith(BY_NAME)}
    titles = {page_id: page_snapshot.page.title for page_id, page_snapshot in snapshot.pages.items()}
    near: dict[str, set[str]] = defaultdict(set)
    for pair in likely_pairs([*names.items(), *titles.items()]) if names else ():
        for target, page_id in (pair, pair[::-1]):
            if target in names and page_id in titles:
                near[target].add(page_id)
    return {target: page_ids.pop() for target, page_ids in near.items() if len(page_ids) == 1}


def _statements_by_link(page_snapshot: PageSnapshot) -> dict[str, BriefedStatement]:
    """Map each link target to the first statement that holds it."""
    return {
        target_of(ref): statement
        for statement in reversed(page_snapshot.opened.statements)
        for ref in refs_in(statement.text)
    }


def _link_evidence(snapshot: WikiSnapshot, page_id: str, statement: BriefedStatement | None) -> dict[str, Any]:
    """Return `new_finding`'s evidence arguments for a link. One that no statement holds is in the summary."""
    return (
        {"statements": [statement]}
        if statement
        else {"evidence": [FindingEvidence.words(page_id, snapshot.opened[page_id].summary)]}
    )


def _describe_target(target: str) -> str:
    return f"“{target.removeprefix(BY_NAME)}”" if target.startswith(BY_NAME) else f"the id {target}"


def _needs_no_page(target: str) -> bool:
    """Whether a link leads to a heading on the same page, or to an attachment."""
    return target.startswith(f"{BY_NAME}#") or _ATTACHMENTS.fullmatch(PurePosixPath(target).suffix) is not None


# Finds relations that cannot all be true.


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
