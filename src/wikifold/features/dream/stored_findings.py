"""The stored findings. None is mended unasked a second time, which is why the cycle settles."""

from collections.abc import Collection

from sqlmodel import Session, col, delete, select

from wikifold.base.vocabulary import SUMMARY
from wikifold.features.dream.audit import progress
from wikifold.features.dream.findings import RANKS, FindingBody, NewFinding
from wikifold.features.dream.repairs.applier import commit_repair
from wikifold.features.dream.repairs.plan import address
from wikifold.features.dream.snapshot import WikiSnapshot
from wikifold.store.changes import Author
from wikifold.store.tables import Change, Page, Wiki
from wikifold.store.tables.dream import ANY_PAGE, DreamRun, Finding

OPEN = ("due", "review", "note")
DREAM_CYCLE = "The Dream Cycle"

# A model's word on these is replaced whenever it reads the page again. Its word on a statement is not asked twice.
_ABOUT_THE_PAGE = ("wrong_summary", "missing_summary", "narrow_title", "page_to_split", "unaudited_page")
# If one of these is found again after its repair, a person has reversed that by hand.
_REVERSIBLE_BY_HAND = ("missing_link", "finished_draft", "superseded_page", "narrow_title", "wrong_summary")


def row_of(wiki_id: str, finding: NewFinding, run_id: str = "", *, by_model: bool = False) -> Finding:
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
    """Those that a person has dismissed, or whose repair they have taken back."""
    own_change = (col(Change.wiki_id) == Finding.wiki_id) & (col(Change.number) == Finding.change)
    taken_back = col(Finding.kind).in_(_REVERSIBLE_BY_HAND) | col(Change.undone_by).is_not(None)
    closed = (col(Finding.state) == "dismissed") | ((col(Finding.state) == "mended") & taken_back)
    query = select(Finding.id).outerjoin(Change, own_change).where(Finding.wiki_id == wiki_id, closed)
    return set(session.exec(query if among is None else query.where(col(Finding.id).in_(among))))


def _enter(session: Session, run: DreamRun, finding: NewFinding, *, by_model: bool) -> None:
    """A fault that was mended once and is back needs a person. Only summaries go and come in the ordinary way."""
    row = row_of(run.wiki_id, finding, run.id, by_model=by_model)
    if (known := session.get(Finding, (run.wiki_id, finding.id))) is None:
        session.add(row)
        return
    row.change = known.change
    if known.change and row.state == "due" and row.kind != "missing_summary":
        row.state = "review"
    row.run_id = known.run_id if known.state in OPEN and known.by_model == by_model else run.id
    known.sqlmodel_update(row.model_dump())


def open_findings(session: Session, wiki_id: str, *, by_model: bool) -> list[Finding]:
    query = select(Finding).where(Finding.wiki_id == wiki_id, col(Finding.state).in_(OPEN))
    return list(session.exec(query.where(Finding.by_model == by_model)))


def still_holds(finding: Finding, survey: WikiSnapshot) -> bool:
    """For a model's finding: all that it speaks of is still there."""
    body = FindingBody.model_validate(finding.body)
    if not body.page_ids or not survey.opened.keys() >= set(body.page_ids):  # it has none if they were forgotten
        return False
    pages = [survey.opened[page_id] for page_id in body.page_ids]
    present = {address(fact) for page in pages for fact in page.statements}
    return all(exhibit.address in present for exhibit in body.evidence if exhibit.address)


def enter_linted(session: Session, run: DreamRun, findings: list[NewFinding], lapsed: Collection[str]) -> None:
    """Lint's findings take the place of its earlier ones. `lapsed` are a model's that no longer hold."""
    wiki_id = run.wiki_id
    _delete(session, wiki_id, lapsed)
    earlier = {row.id: row for row in open_findings(session, wiki_id, by_model=False)}
    taken = dict(session.exec(select(Finding.id, Finding.state).where(Finding.wiki_id == wiki_id)).all())
    closed = closed_ids(session, wiki_id)
    for finding in findings:
        if row := earlier.pop(finding.id, None):
            if row.body != finding.body.model_dump(mode="json", exclude_defaults=True):
                _enter(session, run, finding, by_model=False)
        elif finding.id not in taken:
            session.add(row_of(wiki_id, finding, run.id))
        elif taken[finding.id] == "mended" and finding.id not in closed:
            _enter(session, run, finding, by_model=False)
    _delete(session, wiki_id, list(earlier))


def enter_audited(session: Session, run: DreamRun, page_ids: list[str], findings: list[NewFinding]) -> None:
    judged = select(Finding).where(Finding.wiki_id == run.wiki_id, col(Finding.state).in_(OPEN), Finding.by_model)
    for row in session.exec(judged.where(col(Finding.kind).in_(_ABOUT_THE_PAGE))).all():
        if row.body and row.body["page_ids"][0] in page_ids:
            session.delete(row)
    session.flush()
    closed = closed_ids(session, run.wiki_id, [finding.id for finding in findings])
    for finding in findings:
        if finding.id not in closed:
            _enter(session, run, finding, by_model=True)


def mend(session: Session, wiki: Wiki, finding: Finding, choice: int = 0, user: Author | None = None) -> None:
    """In a locked wiki, as `commit_repair` is. With a user, that person has accepted it."""
    body = FindingBody.model_validate(finding.body)
    pages = session.exec(select(Page).where(col(Page.id).in_(body.page_ids)))
    before = {page.id: (page.change, SUMMARY in page.content) for page in pages}
    author = (
        Author(f"{DREAM_CYCLE}, accepted by {user.name}", "dream", user.user_id)
        if user
        else Author(DREAM_CYCLE, "dream")
    )
    reason = f"Mended: {finding.kind.replace('_', ' ')}"
    change_set = commit_repair(session, wiki, body.repairs[choice], body.page_ids, author, reason)
    progress.carry_over(change_set, before)
    finding.state, finding.change = "mended", change_set.change.number
    finding.body = finding.body | {"repairs": [{"does": body.repairs[choice].does}]}
    # Its words may have moved to a new page, or be in a title that the repair gave.
    if finding.drawn_from != ANY_PAGE:
        finding.drawn_from = " ".join(dict.fromkeys([*finding.drawn_from.split(), *change_set.editors]))


def drop_stale(session: Session, finding: Finding) -> None:
    """What it was about has changed. If there is still a fault, it is found afresh."""
    if finding.by_model:
        progress.look_again(session, finding.body["page_ids"])
    session.delete(finding)


def _delete(session: Session, wiki_id: str, ids: Collection[str]) -> None:
    chosen = (col(Finding.wiki_id) == wiki_id, col(Finding.id).in_(ids), col(Finding.state).in_(OPEN))
    session.exec(delete(Finding).where(*chosen).execution_options(synchronize_session="fetch"))
