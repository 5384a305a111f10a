"""Relations that cannot all be true."""

from collections import defaultdict
from collections.abc import Iterator

from wikifold.features.dream.findings import NewFinding, found
from wikifold.features.dream.repairs.plan import Repair, Retire, address
from wikifold.features.dream.snapshot import WikiSnapshot, is_a_relation
from wikifold.markdown.links import refs_in
from wikifold.markdown.relations import relations_in
from wikifold.plans.briefing import BriefedStatement
from wikifold.wiki.pages.lookup import resolve_pages

# Two services may well use each other, but nothing is a part of its own part.
_ONE_WAY = ("part-of", "implements", "created-by", "evolved-from")
_SHOWN = 6


def inconsistent_relations(survey: WikiSnapshot) -> Iterator[NewFinding]:
    leads: dict[str, dict[str, list[str]]] = {relation: defaultdict(list) for relation in _ONE_WAY}
    for source, target, relation in sorted(survey.graph.edges):
        if relation in leads and source in survey.sheets and target in survey.sheets:
            leads[relation][source].append(target)
    for relation, targets in leads.items():
        for circle in _circles(targets):
            steps = list(zip(circle, [*circle[1:], circle[0]], strict=True))[:_SHOWN]
            stated = [(step, *_statement(survey, step, relation)) for step in steps]
            yield found(
                "inconsistent_relations",
                [relation, *sorted(circle)],
                f"“{relation}” goes in a circle: {' → '.join(f'Page:{one}' for one in [*circle[:_SHOWN], circle[0]])}.",
                pages=circle[:_SHOWN],
                facts=[fact for _, fact, _ in stated],
                repairs=[
                    Repair(
                        does=f"Withdraw: Page:{source} {relation} Page:{target}",
                        retire=[Retire(statement=address(fact))],
                    )
                    for (source, target), fact, is_alone in stated
                    if is_alone
                ],
                doubtful=True,
            )


def relations_to_itself(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """The graph has no such edges."""
    for page_id, sheet in survey.sheets.items():
        for fact in filter(is_a_relation, sheet.opened.statements):
            refs = refs_in(fact.text)
            if len(refs) == 1 and refs[0].target in (page_id, sheet.page.title_key):
                repair = Repair(does="Withdraw the relation", retire=[Retire(statement=address(fact))])
                says = f"Page:{page_id} is related to itself."
                yield found("inconsistent_relations", [address(fact)], says, facts=[fact], repairs=[repair])


def _circles(targets: dict[str, list[str]]) -> Iterator[list[str]]:
    """Circles that share no page, by one walk of the graph."""
    done: set[str] = set()
    used: set[str] = set()
    for start in sorted(targets):
        path = {} if start in done else {start: iter(targets[start])}
        while path:
            page = next(reversed(path))
            following = next(path[page], None)
            if following is None:
                done.add(path.popitem()[0])
            elif following in path and following not in used and page not in used:
                walked = list(path)
                used.update(circle := walked[walked.index(following) :])
                yield circle
            elif following not in path and following not in done:
                path[following] = iter(targets.get(following, ()))


def _statement(survey: WikiSnapshot, step: tuple[str, str], relation: str) -> tuple[BriefedStatement, bool]:
    """What states this step, and whether that is all it states, as a table's row is not."""
    sheet = survey.sheets[step[0]]
    for placed in sheet.document.facts():
        stated = list(relations_in(placed))
        pages = resolve_pages(survey.session, survey.wiki.id, [ref for kind, ref in stated if kind == relation])
        if any(page.id == step[1] for page in pages.values()):
            return next(f for f in sheet.opened.statements if f.block_hash == placed.block.hash), len(stated) == 1
    raise AssertionError("every typed link is in a block")
