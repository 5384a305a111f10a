"""Stores findings and applies their repairs. No repair is repeated automatically, which is why the cycle settles."""

from collections.abc import Collection

from sqlmodel import Session, col, delete, select

from wikifold.base.vocabulary import SUMMARY
from wikifold.features.dream.audit import progress
from wikifold.features.dream.disputes import without_disputed
from wikifold.features.dream.findings import RANKS, FindingBody, NewFinding
from wikifold.features.dream.repairs import address, commit_repair
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.store.changes import Author
from wikifold.store.tables import Change, Page, Wiki
from wikifold.store.tables.dream import ANY_PAGE, DreamRun, Finding

OPEN = ("due", "review", "note")
DREAM_CYCLE = "The Dream Cycle"

# The model's findings of these kinds are replaced whenever it rereads the page. A statement is audited only once.
_WHOLE_PAGE_KINDS = ("wrong_summary", "missing_summary", "narrow_title", "page_to_split", "unaudited_page")
# If one of these is found again after its repair, a person has reversed that by hand.
_REVERSIBLE_BY_HAND = ("missing_link", "finished_draft", "superseded_page", "narrow_title", "wrong_summary")


def to_row(wiki_id: str, finding: NewFinding, run_id: str = "", *, by_model: bool = False) -> Finding:
    return Finding(
        wiki_id=wiki_id,
        id=finding.id,
        kind=finding.kind,
        rank=RANKS[finding.kind],
        state=finding.state,
        by_model=by_model,
        run_id=run_id,
        drawn_from=finding.drawn_from or " ".join(finding.body.page_ids),
        body=finding.body.model_dump(mode="json", exclude_defaults=True),
    )


def closed_ids(session: Session, wiki_id: str, among: Collection[str] | None = None) -> set[str]:
    """Return the ids of the findings that a person has dismissed, or whose repair they have reverted."""
    own_change = (col(Change.wiki_id) == Finding.wiki_id) & (col(Change.number) == Finding.change)
    reverted = col(Finding.kind).in_(_REVERSIBLE_BY_HAND) | col(Change.undone_by).is_not(None)
    closed = (col(Finding.state) == "dismissed") | ((col(Finding.state) == "mended") & reverted)
    query = select(Finding.id).outerjoin(Change, own_change).where(Finding.wiki_id == wiki_id, closed)
    return set(session.exec(query if among is None else query.where(col(Finding.id).in_(among))))


def _upsert(session: Session, run: DreamRun, finding: NewFinding, *, by_model: bool) -> None:
    """Store a finding. One that is back after its repair needs review, unless it is only a missing summary."""
    row = to_row(run.wiki_id, finding, run.id, by_model=by_model)
    if (existing := session.get(Finding, (run.wiki_id, finding.id))) is None:
        session.add(row)
        return
    row.change = existing.change
    if existing.change and row.state == "due" and row.kind != "missing_summary":
        row.state = "review"
    row.run_id = existing.run_id if existing.state in OPEN and existing.by_model == by_model else run.id
    existing.sqlmodel_update(row.model_dump())


def open_findings(session: Session, wiki_id: str, *, by_model: bool) -> list[Finding]:
    query = select(Finding).where(Finding.wiki_id == wiki_id, col(Finding.state).in_(OPEN))
    return list(session.exec(query.where(Finding.by_model == by_model)))


def still_holds(finding: Finding, snapshot: WikiSnapshot) -> bool:
    """Whether all the pages and statements that an audit finding refers to are still there."""
    body = FindingBody.model_validate(finding.body)
    if not body.page_ids or not snapshot.opened.keys() >= set(body.page_ids):  # it has none if they were forgotten
        return False
    pages = [snapshot.opened[page_id] for page_id in body.page_ids]
    present = {address(statement) for page in pages for statement in page.statements}
    return all(evidence.address in present for evidence in body.evidence if evidence.address)


def store_lint_findings(session: Session, run: DreamRun, findings: list[NewFinding], lapsed: Collection[str]) -> None:
    """Replace lint's earlier findings with these. `lapsed` are the ids of audit findings that no longer hold."""
    wiki_id = run.wiki_id
    _delete_open(session, wiki_id, lapsed)
    earlier = {row.id: row for row in open_findings(session, wiki_id, by_model=False)}
    states = dict(session.exec(select(Finding.id, Finding.state).where(Finding.wiki_id == wiki_id)).all())
    closed = closed_ids(session, wiki_id)
    for finding in without_disputed(session, wiki_id, findings):
        if row := earlier.pop(finding.id, None):
            if row.body != finding.body.model_dump(mode="json", exclude_defaults=True):
                _upsert(session, run, finding, by_model=False)
        elif finding.id not in states:
            session.add(to_row(wiki_id, finding, run.id))
        elif states[finding.id] == "mended" and finding.id not in closed:
            _upsert(session, run, finding, by_model=False)
    _delete_open(session, wiki_id, list(earlier))


def store_audit_findings(session: Session, run: DreamRun, page_ids: list[str], findings: list[NewFinding]) -> None:
    audit_rows = select(Finding).where(Finding.wiki_id == run.wiki_id, col(Finding.state).in_(OPEN), Finding.by_model)
    for row in session.exec(audit_rows.where(col(Finding.kind).in_(_WHOLE_PAGE_KINDS))).all():
        if row.body and row.body["page_ids"][0] in page_ids:
            session.delete(row)
    session.flush()
    closed = closed_ids(session, run.wiki_id, [finding.id for finding in findings])
    for finding in without_disputed(session, run.wiki_id, findings):
        if finding.id not in closed:
            _upsert(session, run, finding, by_model=True)


def apply_repair(session: Session, wiki: Wiki, finding: Finding, choice: int = 0, user: Author | None = None) -> None:
    """Apply one of a finding's repairs. The wiki must be locked; `user` is the person who accepted it, if any."""
    body = FindingBody.model_validate(finding.body)
    pages = session.exec(select(Page).where(col(Page.id).in_(body.page_ids)))
    before = {page.id: (page.change, SUMMARY in page.content) for page in pages}
    author = (
        Author(f"{DREAM_CYCLE}, accepted by {user.name}", "dream", user.user_id)
        if user
        else Author(DREAM_CYCLE, "dream")
    )
    reason = f"Repaired: {finding.kind.replace('_', ' ')}"
    change_set = commit_repair(session, wiki, body.repairs[choice], body.page_ids, author, reason)
    progress.carry_over(change_set, before)
    finding.state, finding.change = "mended", change_set.change.number
    finding.body = finding.body | {"repairs": [{"does": body.repairs[choice].does}]}
    # Its words may have moved to a new page, or be in a title that the repair gave.
    if finding.drawn_from != ANY_PAGE:
        finding.drawn_from = " ".join(dict.fromkeys([*finding.drawn_from.split(), *change_set.editors]))


def drop_stale(session: Session, finding: Finding) -> None:
    """Delete a finding whose subject has changed. If the problem remains, it is found again."""
    if finding.by_model:
        progress.mark_for_reaudit(session, finding.body["page_ids"])
    session.delete(finding)


def _delete_open(session: Session, wiki_id: str, ids: Collection[str]) -> None:
    conditions = (col(Finding.wiki_id) == wiki_id, col(Finding.id).in_(ids), col(Finding.state).in_(OPEN))
    session.exec(delete(Finding).where(*conditions).execution_options(synchronize_session="fetch"))
