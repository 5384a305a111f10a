"""Checks a repair against the wiki as it now stands, and commits it as one change.

A repair may wait for days, so it names statements by `address`, not by a briefing's handles.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlmodel import Session, col, select

from wikifold.librarian.briefing.pages import read_page
from wikifold.markdown.blocks import hash_text
from wikifold.plans.applier import PlanApplier
from wikifold.plans.briefing import BriefedStatement, Briefing, OpenPage
from wikifold.plans.checker import Verdict, check
from wikifold.plans.commit import save_page
from wikifold.plans.plan import Repair
from wikifold.plans.staleness import StaleError, reuse_existing_pages
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Evidence, Page, Statement, Wiki
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.entities import registry
from wikifold.wiki.pages.lookup import LISTED
from wikifold.wiki.pages.marks import disputes_in
from wikifold.wiki.pages.ordering import TimeSpan, last_said


class NeedsConsentError(Exception):
    """The repair needs a person's consent."""


def address(statement: BriefedStatement) -> str:
    """Identify a statement by its page and the hash of its wording."""
    return f"{statement.page_id}.{wording_hash(statement)}"


def wording_hash(statement: BriefedStatement) -> str:
    return hash_text(statement.text) if statement.consolidated else statement.block_hash


def spans_of(session: Session, pages: Iterable[OpenPage]) -> dict[str, TimeSpan]:
    """Map statement ids to when they were last said. Handwritten ones are left out: they may date from any time."""
    filed = (col(Statement.page_id).in_([page.page.id for page in pages]), ~col(Statement.by_hand))
    evidence = defaultdict(list)
    for item in session.exec(select(Evidence).join(Statement).where(*filed, Statement.state == "current")):
        evidence[item.statement_id].append(item)
    return {statement_id: last_said(items) for statement_id, items in evidence.items()}


def check_repair(repair: Repair, pages: Iterable[OpenPage], spans: Mapping[str, TimeSpan]) -> Verdict:
    addressed = [
        replace(page, statements=[replace(statement, handle=address(statement)) for statement in page.statements])
        for page in pages
    ]
    # Its words were verified when it was proposed, against timelines that a briefing doesn't have.
    return check(repair, Briefing("", "", open_pages=addressed), spans, verify=False)


def commit_repair(
    session: Session, wiki: Wiki, repair: Repair, page_ids: list[str], author: Author, reason: str
) -> ChangeSet:
    """Commit a repair. The wiki must be locked, and an author who is a user has consented.

    Raises StaleError or NeedsConsentError before any write.
    """
    pages = session.exec(select(Page).where(col(Page.id).in_(page_ids), LISTED)).all()
    opened = [read_page(session, page) for page in pages]
    verdict = check_repair(repair, opened, spans_of(session, opened) if repair.yields else {})
    joined = [entity for join in repair.join for entity in (join.entity, join.into)]
    is_gone = len(pages) < len(page_ids) or (joined and len(registry.entities_of(session, wiki.id, joined)) < 2)
    if verdict.errors or is_gone or reuse_existing_pages(session, wiki.id, verdict.plan) != verdict.plan:
        raise StaleError
    has_consent = author.user_id is not None
    if not has_consent and (verdict.needs_consent or _retires_disputed(session, wiki, repair, opened)):
        raise NeedsConsentError

    change_set = ChangeSet(session, open_change(session, wiki, author, reason))
    applier = PlanApplier(change_set, verdict.plan, has_consent=has_consent)
    applier.apply_edits()
    # A model may put a page's facts in other words, which forgetting could not recognise.
    on_pages = col(Statement.page_id).in_([*page_ids, *change_set.editors])
    sources = select(Evidence.transcript_id).join(Statement).where(on_pages).distinct()
    applier.describe_pages(drawn_from=session.exec(sources).all() if repair.pages else ())
    for editor in change_set.editors.values():
        save_page(editor, tidied=False, by_model=False)
    return change_set


def _retires_disputed(session: Session, wiki: Wiki, repair: Repair, pages: Iterable[OpenPage]) -> bool:
    """Whether a repair would take one side of a dispute off its page, and so settle it."""
    leaving = {edit.statement for edit in repair.yields} | {edit.statement for edit in repair.retire}
    leaving |= {edit.basis for edit in repair.connect if edit.replaces_basis}
    ids = {statement.statement_id for page in pages for statement in page.statements if address(statement) in leaving}
    return bool(ids) and any(side.id in ids for dispute in disputes_in(session, wiki.id) for side in dispute)
