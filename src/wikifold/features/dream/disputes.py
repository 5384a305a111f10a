"""Disputes in the review queue.

An open one is never stored: it is read from its statements, so it comes and goes with them, whether they are filed,
undone or forgotten. Only a person's decision leaves a row.
"""

from collections.abc import Collection, Iterable

from sqlmodel import Session, col, func, select

from wikifold.base.errors import ConflictError
from wikifold.base.text import shorten
from wikifold.features.dream.findings import RANKS, FindingBody, FindingEvidence, NewFinding, finding_id
from wikifold.features.dream.repairs import address, commit_repair
from wikifold.librarian.briefing.pages import read_page
from wikifold.markdown.links import plain
from wikifold.plans.briefing import BriefedStatement, OpenPage
from wikifold.plans.edits.statements import SupersedeBy
from wikifold.plans.plan import Repair
from wikifold.store.changes import Author, open_change
from wikifold.store.tables import Page, Statement, Wiki
from wikifold.store.tables.dream import Finding
from wikifold.wiki import lifecycle
from wikifold.wiki.change_set import ChangeSet
from wikifold.wiki.pages.marks import Dispute, disputes_in

DISPUTE = "dispute"

_SAID_BY_A_DISPUTE = ("contradiction", "outdated_statement", "duplicate_statement")


def open_disputes(session: Session, wiki_id: str) -> dict[str, Dispute]:
    """A wiki's disputes by their findings' ids, in the order of those."""
    by_id = {_id_of(dispute): dispute for dispute in disputes_in(session, wiki_id)}
    return {key: by_id[key] for key in sorted(by_id)}


def _id_of(dispute: Dispute) -> str:
    """The id that the audit would give the pair as a contradiction, so that a decision holds for that too."""
    keys = (f"{side.page_id}.{side.block_hash}" if side.by_hand else side.id for side in dispute)
    return finding_id("contradiction", sorted(keys))


def count_by_state(session: Session, wiki_id: str) -> dict[str, int]:
    """How many findings a wiki has in each state, with its disputes among those that wait for review."""
    disputes = open_disputes(session, wiki_id)
    stored = select(Finding.state, func.count()).where(Finding.wiki_id == wiki_id, col(Finding.id).not_in(disputes))
    counts: dict[str, int] = dict(session.exec(stored.group_by(Finding.state)).all())
    return counts | ({"review": counts.get("review", 0) + len(disputes)} if disputes else {})


def without_disputed(session: Session, wiki_id: str, findings: list[NewFinding]) -> list[NewFinding]:
    """Leave out the findings that only say again what a dispute does."""
    pairs = [{side.id for side in dispute} for dispute in disputes_in(session, wiki_id)] if findings else []

    def repeats_one(finding: NewFinding) -> bool:
        named = {evidence.statement_id for evidence in finding.body.evidence if evidence.address}
        return finding.kind in _SAID_BY_A_DISPUTE and bool(named) and any(named <= pair for pair in pairs)

    return [finding for finding in findings if not repeats_one(finding)]


def as_findings(session: Session, disputes: Iterable[Dispute]) -> list[Finding]:
    """Disputes as rows that are in no session. Their first repair keeps the new statement, and their second the old."""
    pages: dict[str, OpenPage] = {}

    def briefed(statement: Statement) -> BriefedStatement:
        if statement.page_id not in pages:
            pages[statement.page_id] = read_page(session, session.get_one(Page, statement.page_id))
        in_block = [item for item in pages[statement.page_id].statements if item.block_hash == statement.block_hash]
        return next((item for item in in_block if item.statement_id == statement.id), in_block[0])

    return [_as_finding(dispute, briefed(dispute.new), briefed(dispute.old)) for dispute in disputes]


def _as_finding(dispute: Dispute, new: BriefedStatement, old: BriefedStatement) -> Finding:
    page_ids = list(dict.fromkeys([new.page_id, old.page_id]))
    conflict = "may conflict with what a person wrote" if old.by_hand else "may conflict with one that was there"
    body = FindingBody(
        says=f"A statement filed on Page:{new.page_id} {conflict}. Both stand, marked as disputed, until you choose.",
        page_ids=page_ids,
        evidence=[FindingEvidence.of(new), FindingEvidence.of(old)],
        repairs=[
            Repair(
                does=f"Keep the {which}, “{shorten(plain(kept.text), 80)}”, and move the other to the timeline",
                yields=[SupersedeBy(statement=address(other), to=address(kept), because="outdated")],
            )
            for which, kept, other in (("first", new, old), ("second", old, new))
        ],
    )
    return Finding(
        wiki_id=dispute.new.wiki_id,
        id=_id_of(dispute),
        kind=DISPUTE,
        rank=RANKS[DISPUTE],
        state="review",
        drawn_from=" ".join(page_ids),
        body=body.model_dump(mode="json", exclude_defaults=True),
    )


# A person's decisions. The wiki must be locked.


def keep_one(session: Session, wiki: Wiki, author: Author, dispute: Dispute, choice: int) -> Finding:
    """Keep the new statement (0) or the old (1), and put the other on the timeline. Raises StaleError."""
    (finding,) = as_findings(session, [dispute])
    body, kept, lost = FindingBody.model_validate(finding.body), dispute[choice], dispute[1 - choice]
    others = [other for other in disputes_in(session, wiki.id) if lost.id in _ids(other) and kept.id not in _ids(other)]
    reason = f"Settled a dispute on Page:{kept.page_id}"
    change_set = commit_repair(session, wiki, body.repairs[choice], body.page_ids, author, reason)
    # A third account of the matter is no more settled than it was.
    for new, old in others:
        lifecycle.dispute(session, *((kept, old) if new is lost else (new, kept)))
    _save_pages(change_set, {kept.page_id})
    finding.state, finding.change = "mended", change_set.change.number
    finding.body = finding.body | {"repairs": [{"does": body.repairs[choice].does}]}
    return session.merge(finding)


def keep_both(session: Session, wiki: Wiki, author: Author, dispute: Dispute) -> Finding:
    (finding,) = as_findings(session, [dispute])
    change = open_change(session, wiki, author, f"Kept both sides of a dispute on Page:{dispute.new.page_id}")
    lifecycle.end_dispute(*dispute)
    _save_pages(ChangeSet(session, change), {side.page_id for side in dispute})
    finding.state, finding.change = "dismissed", change.number
    return session.merge(finding)


def reopen(session: Session, wiki: Wiki, author: Author, dismissed: Finding) -> Finding:
    """Dispute again two statements that a person had kept both of."""
    evidence = FindingBody.model_validate(dismissed.body).evidence
    sides = [side for item in evidence if (side := session.get(Statement, item.statement_id))]
    is_free = len(sides) == 2 and all(sides[0] is not other.new for other in disputes_in(session, wiki.id))
    if not (is_free and all(side.state == "current" for side in sides)):
        raise ConflictError("That dispute can't be reopened, because one of its statements has changed since.")
    dispute = Dispute(*sides)
    change = open_change(session, wiki, author, f"Reopened a dispute on Page:{dispute.new.page_id}")
    lifecycle.dispute(session, *dispute)
    _save_pages(ChangeSet(session, change), {side.page_id for side in dispute})
    session.delete(dismissed)
    return as_findings(session, [dispute])[0]


def _ids(dispute: Dispute) -> tuple[str, str]:
    return dispute.new.id, dispute.old.id


def _save_pages(change_set: ChangeSet, page_ids: Collection[str]) -> None:
    """Give a revision to pages whose marks alone have changed, so that their history and mirrors follow."""
    for editor in map(change_set.editor, page_ids):
        if editor.page.change != change_set.change.number:
            editor.save(force=True)
