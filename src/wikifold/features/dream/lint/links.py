"""Links that lead nowhere, or to several places, or that should be there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from sqlmodel import col, select

from wikifold.features.dream.findings import FindingEvidence, NewFinding, found
from wikifold.features.dream.repairs.plan import Connect, Nickname, Repair, Retire, address
from wikifold.features.dream.snapshot import PageSnapshot, WikiSnapshot, is_a_relation
from wikifold.markdown.links import inline_tokens, refs_in
from wikifold.plans.briefing import BriefedStatement
from wikifold.store.tables import Alias, Link
from wikifold.store.tables.dream import ANY_PAGE
from wikifold.wiki.entities.likeness import likely_pairs
from wikifold.wiki.entities.spotting import NameFinder
from wikifold.wiki.pages.lookup import BY_NAME, resolve_pages, target_of

_MOST_RELATIONS = 8  # a page that has this many gains no more unasked
_MARKDOWN_FILE = re.compile(r"(?!//)[^:#]+\.md(?:#.*)?")
_ATTACHMENTS = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|mov|webm|canvas|base|excalidraw)")


def broken_links(survey: WikiSnapshot) -> Iterator[NewFinding]:
    missing: dict[str, set[str]] = defaultdict(set)
    for source, target, _ in survey.graph.broken:
        if source in survey.sheets and not _needs_no_page(target):
            missing[source].add(target)
    meant = _pages_meant(survey, {target for targets in missing.values() for target in targets})
    for page_id, targets in missing.items():
        bearers = _bearers(survey.sheets[page_id])
        for target in sorted(targets):
            fact = bearers.get(target)
            says, repairs, pages = f"Page:{page_id} links {_spelled(target)}, which leads to no page.", [], [page_id]
            if fact and is_a_relation(fact) and not fact.by_hand:
                repairs = [Repair(does="Move the relation to the timeline", retire=[Retire(statement=address(fact))])]
            elif target in meant and (not fact or fact.by_hand):
                pages.append(meant[target])
                nickname = Nickname(page=meant[target], name=target.removeprefix(BY_NAME))
                repairs = [Repair(does=f"Have that name lead to Page:{meant[target]}", nickname=[nickname])]
            yield found(
                "broken_link", [page_id, target], says, pages=pages, repairs=repairs, **_shown(survey, page_id, fact)
            )

    refs = {ref for ref in refs_in(survey.wiki.content) if ref.kind in ("Page", "Title")}
    for target in sorted(map(target_of, refs - resolve_pages(survey.session, survey.wiki.id, refs).keys())):
        if not _needs_no_page(target):
            finding = found("broken_link", [target], f"The contents link {_spelled(target)}, which leads to no page.")
            finding.drawn_from = ANY_PAGE
            yield finding


def links_to_lost_files(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """An import turns links between files into links between pages, so one that is left has lost its file."""
    for page_id, sheet in survey.sheets.items():
        for fact in (fact for fact in sheet.opened.statements if ".md" in fact.text):
            addresses = (str(token.attrs["href"]) for token in inline_tokens(fact.text) if "href" in token.attrs)
            for file in filter(_MARKDOWN_FILE.fullmatch, addresses):
                says = f"Page:{page_id} links the file “{unquote(file)}”, which is no page."
                yield found("broken_link", [page_id, file], says, facts=[fact])


def ambiguous_links(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """A title goes before an alias, so only two of the same standing are ambiguous."""
    titled: dict[str, list[str]] = defaultdict(list)
    for page_id, sheet in survey.sheets.items():
        titled[sheet.page.title_key].append(page_id)
    aliased: dict[str, list[str]] = defaultdict(list)
    aliases = select(Alias.key, Alias.page_id).where(Alias.wiki_id == survey.wiki.id).order_by(col(Alias.id))
    for key, bearer in survey.session.exec(aliases):
        if bearer and bearer in survey.sheets and bearer not in aliased[key]:
            aliased[key].append(bearer)
    shared = {BY_NAME + key: page_ids for key, page_ids in (aliased | titled).items() if len(page_ids) > 1}
    links = select(Link.page_id, Link.target).where(Link.wiki_id == survey.wiki.id)
    for page_id, target in sorted(set(survey.session.exec(links))) if shared else ():
        if target in shared and page_id in survey.sheets:
            choices = " or ".join(f"Page:{other}" for other in shared[target][:5])
            says = f"Page:{page_id} links {_spelled(target)}, which may mean {choices}."
            shown = _shown(survey, page_id, _bearers(survey.sheets[page_id]).get(target))
            yield found("ambiguous_link", [page_id, target], says, pages=[page_id, *shared[target][:5]], **shown)


def missing_links(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """A filed statement names another page by its title, and neither page links the other."""
    titles = Counter(sheet.page.title_key for sheet in survey.sheets.values())
    finder = NameFinder(
        (sheet.page.title, page_id)
        for page_id, sheet in survey.sheets.items()
        if titles[sheet.page.title_key] == 1 and not sheet.is_a_record
    )
    linked = set(survey.links)
    for page_id, sheet in survey.sheets.items():
        room = _MOST_RELATIONS - (len(sheet.opened.statements) - len(sheet.claims))
        for fact in (fact for fact in sheet.claims if not fact.by_hand):
            # A quoted statement opens with its speaker, who is its source and not its subject.
            for other in finder.find(fact.text.partition(": ")[2] if fact.quoted else fact.text):
                if room > 0 and other != page_id and linked.isdisjoint([(page_id, other), (other, page_id)]):
                    linked.add((page_id, other))
                    room -= 1
                    link = Connect(basis=address(fact), page=page_id, relation="related", target=other)
                    yield found(
                        "missing_link",
                        sorted([page_id, other]),
                        f"Page:{page_id} speaks of Page:{other} without linking it.",
                        pages=[page_id, other],
                        facts=[fact],
                        repairs=[Repair(does=f"Relate it to Page:{other}", connect=[link])],
                    )


def orphans(survey: WikiSnapshot) -> Iterator[NewFinding]:
    """Only people's pages: the librarian's are meant to be reached from the generated contents."""
    reached = {target for _, target in survey.links} | survey.in_own_text
    for page_id, sheet in survey.sheets.items() if len(survey.sheets) > 1 else ():
        if page_id not in reached and sheet.opened.title_by_hand and not sheet.is_a_record:
            yield found("orphan", [page_id], f"No page links Page:{page_id}.", pages=[page_id])


def _pages_meant(survey: WikiSnapshot, targets: set[str]) -> dict[str, str]:
    """For a misspelt name, the one page whose title is nearly that."""
    names = {target: target.removeprefix(BY_NAME) for target in targets if target.startswith(BY_NAME)}
    titles = {page_id: sheet.page.title for page_id, sheet in survey.sheets.items()}
    near: dict[str, set[str]] = defaultdict(set)
    for pair in likely_pairs([*names.items(), *titles.items()]) if names else ():
        for target, page_id in (pair, pair[::-1]):
            if target in names and page_id in titles:
                near[target].add(page_id)
    return {target: page_ids.pop() for target, page_ids in near.items() if len(page_ids) == 1}


def _bearers(sheet: PageSnapshot) -> dict[str, BriefedStatement]:
    """The first statement that holds each link."""
    return {target_of(ref): fact for fact in reversed(sheet.opened.statements) for ref in refs_in(fact.text)}


def _shown(survey: WikiSnapshot, page_id: str, fact: BriefedStatement | None) -> dict[str, Any]:
    """A link that no statement holds is in the summary."""
    return {"facts": [fact]} if fact else {"evidence": [FindingEvidence.words(page_id, survey.opened[page_id].summary)]}


def _spelled(target: str) -> str:
    return f"“{target.removeprefix(BY_NAME)}”" if target.startswith(BY_NAME) else f"the id {target}"


def _needs_no_page(target: str) -> bool:
    """A heading on the same page, or an attachment."""
    return target.startswith(f"{BY_NAME}#") or _ATTACHMENTS.fullmatch(PurePosixPath(target).suffix) is not None
